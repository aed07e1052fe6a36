passproof_find_sources()
passproof_unite(sources runner/all_a_to_h "runner/[a-h].*")
foreach(folder optimizers oracles passes prover reports runner sweep terms)
  passproof_unite(sources ${folder}/all "${folder}/.*")
endforeach()
passproof_unite(sources all ".*")
add_library(passproof_properties STATIC ${sources})
passproof_configure(passproof_properties)
target_link_libraries(passproof_properties PUBLIC passproof_generators
                      PRIVATE PkgConfig::PASSPROOF_Z3 mpfi PkgConfig::PASSPROOF_NUMBERS
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The Python scripts become the entries of a table in optimizers/scripts.cpp.
file(GLOB scripts CONFIGURE_DEPENDS optimizers/scripts/*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
set(entries "")
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  file(READ ${script} text)
  string(APPEND entries "{\"${name}\", R\"script(${text})script\"},\n")
endforeach()
file(CONFIGURE OUTPUT script_sources.inc CONTENT "@entries@" @ONLY)
target_include_directories(passproof_properties PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

passproof_tests(properties passproof_properties nlohmann_json::nlohmann_json)
