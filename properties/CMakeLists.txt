passproof_find_sources()

# A library of its own, so that passproof-recheck cannot link the search.
set(kernel_sources ${sources})
list(FILTER kernel_sources INCLUDE REGEX "/properties/((kernel|extensions|solver|certificate)/|contract)")
list(REMOVE_ITEM sources ${kernel_sources})
# clang's path-sensitive analyzer starts in an included source only if the including file has this name.
passproof_unite(kernel_sources extensions/UnifiedSource "((extensions|solver)/.*|contract)")
foreach(folder certificate kernel/lowering kernel)
  passproof_unite(kernel_sources ${folder}/UnifiedSource "${folder}/.*")
endforeach()
add_library(passproof_kernel STATIC ${kernel_sources})
passproof_configure(passproof_kernel)
target_link_libraries(passproof_kernel PUBLIC passproof_core mpfi PkgConfig::PASSPROOF_NUMBERS
                      PRIVATE PkgConfig::PASSPROOF_Z3)
block()
  set(sources ${kernel_sources})
  passproof_guide_fuzzer("/properties/certificate/")
endblock()

passproof_unite(sources search/a_to_m "search/[a-m].*")
foreach(folder search suites)
  passproof_unite(sources ${folder}/all "${folder}/.*")
endforeach()
passproof_unite(sources all ".*")
add_library(passproof_properties STATIC ${sources})
passproof_configure(passproof_properties)
target_link_libraries(passproof_properties PUBLIC passproof_generators passproof_kernel)

passproof_tests(properties passproof_properties passproof_attack)
