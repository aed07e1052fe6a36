# The attacks on the prover: see `./dev mutants` and `./dev forgeries`.
passproof_find_sources()
list(FILTER sources EXCLUDE REGEX "/(main|forgeries)\\.cpp$")
passproof_unite(sources all ".*")
add_library(passproof_attack STATIC ${sources})
passproof_configure(passproof_attack)
target_link_libraries(passproof_attack PUBLIC passproof_properties)

add_executable(mutants main.cpp)
passproof_configure(mutants)
target_link_libraries(mutants PRIVATE $<TARGET_NAME_IF_EXISTS:mimalloc> passproof_attack passproof_harness)
add_executable(forgeries forgeries.cpp)
passproof_configure(forgeries)
target_link_libraries(forgeries PRIVATE $<TARGET_NAME_IF_EXISTS:mimalloc> passproof_attack)

passproof_tests(attack passproof_attack)
