passproof_find_sources()

# A library of its own, so that passproof-recheck cannot link the search.
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX "/properties/(kernel|certificate)/")
list(REMOVE_ITEM sources ${kernel_sources})
foreach(folder certificate kernel/lowering kernel)
  passproof_unite(kernel_sources ${folder}/all "${folder}/.*")
endforeach()
add_library(passproof_kernel STATIC ${kernel_sources})
passproof_configure(passproof_kernel)
target_link_libraries(passproof_kernel PUBLIC passproof_core mpfi PkgConfig::PASSPROOF_NUMBERS
                      PRIVATE PkgConfig::PASSPROOF_Z3)

passproof_unite(sources runner/all_a_to_h "runner/[a-h].*")
foreach(folder optimizers oracles passes reports runner search soundness)
  passproof_unite(sources ${folder}/all "${folder}/.*")
endforeach()
passproof_unite(sources all ".*")
add_library(passproof_properties STATIC ${sources})
passproof_configure(passproof_properties)
target_link_libraries(passproof_properties PUBLIC passproof_generators passproof_kernel
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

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
