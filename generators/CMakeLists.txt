passproof_find_sources()
add_library(passproof_generators STATIC ${sources})
passproof_configure(passproof_generators)
target_link_libraries(passproof_generators PUBLIC passproof_core rapidcheck)
passproof_guide_fuzzer("_recipes" -fno-sanitize-coverage=trace-cmp)

passproof_tests(generators passproof_generators)
