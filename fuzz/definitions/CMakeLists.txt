# Our side of the test of the definitions: see `./dev definitions`.
add_executable(definitions-judge judge.cpp)
passproof_configure(definitions-judge)
target_link_libraries(definitions-judge PRIVATE $<TARGET_NAME_IF_EXISTS:mimalloc> passproof_harness)
