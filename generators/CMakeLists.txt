passproof_find_sources()
# Only the tests use RapidCheck.
if(NOT PASSPROOF_TESTS)
  list(FILTER sources EXCLUDE REGEX "/rapidcheck\\.cpp$")
endif()
passproof_unite(sources recipes/a_to_i "recipes/[a-i].*")
foreach(folder phrases recipes motifs mutate reduce)
  passproof_unite(sources ${folder}/all "${folder}/.*")
endforeach()
# RapidCheck's glue stays apart, so that a program that does not use it need not link RapidCheck.
passproof_unite(sources all "[^r].*")
add_library(passproof_generators STATIC ${sources})
passproof_configure(passproof_generators)
target_link_libraries(passproof_generators PUBLIC passproof_core $<BUILD_INTERFACE:$<TARGET_NAME_IF_EXISTS:rapidcheck>>)
passproof_guide_fuzzer("/generators/(recipes|motifs)/" -fno-sanitize-coverage=trace-cmp)

passproof_tests(generators passproof_generators)
