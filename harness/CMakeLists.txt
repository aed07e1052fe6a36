passproof_find_sources()
foreach(folder adapters campaign cases fuzzing process triage)
  passproof_unite(sources ${folder}/all "${folder}/.*")
endforeach()
passproof_unite(sources reports/json "reports/(json.*|verification_report|tally_text)")
passproof_unite(sources reports/all ".*")
add_library(passproof_harness STATIC ${sources})
passproof_configure(passproof_harness)
target_link_libraries(passproof_harness PUBLIC passproof_properties
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The Python scripts become the entries of a table in process/scripts.cpp.
file(GLOB scripts CONFIGURE_DEPENDS process/scripts/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
set(entries "")
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  file(READ ${script} text)
  string(APPEND entries "{\"${name}\", R\"script(${text})script\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PASSPROOF_GENERATED}/script_sources.inc CONTENT "@entries@" @ONLY)
target_include_directories(passproof_harness PRIVATE ${PASSPROOF_GENERATED})

passproof_tests(harness passproof_harness nlohmann_json::nlohmann_json)
