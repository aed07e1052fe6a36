passproof_find_sources()
foreach(folder campaign cases fuzzing passes triage worker)
  passproof_unite(sources ${folder}/all "${folder}/.*")
endforeach()
passproof_unite(sources reports/json "reports/(json.*|verification_report|ledger_text)")
passproof_unite(sources reports/all ".*")
add_library(passproof_harness STATIC ${sources})
passproof_configure(passproof_harness)
target_link_libraries(passproof_harness PUBLIC passproof_properties
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The worker's package becomes the entries of a table in worker/sources.cpp.
set(package ${PROJECT_SOURCE_DIR}/python/passproof/_worker)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${package} ${package}/*.py)
set(entries "")
foreach(module ${modules})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${package}/${module})
  file(READ ${package}/${module} text)
  string(APPEND entries "{\"passproof_worker/${module}\", R\"script(${text})script\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PASSPROOF_GENERATED}/python_sources.inc CONTENT "@entries@" @ONLY)
target_include_directories(passproof_harness PRIVATE ${PASSPROOF_GENERATED})

passproof_tests(harness passproof_harness nlohmann_json::nlohmann_json)
