passproof_find_sources()
list(FILTER sources EXCLUDE REGEX "/cli/recheck/")
passproof_unite(sources all_but_main "([^m].*|merge)")
# Objects, so that the programs with planted faults can share them.
add_library(passproof_cli OBJECT ${sources})
passproof_configure(passproof_cli)
target_compile_definitions(passproof_cli PRIVATE PASSPROOF_VERSION="${PROJECT_VERSION}")
target_link_libraries(passproof_cli PUBLIC $<TARGET_NAME_IF_EXISTS:mimalloc> passproof_harness PRIVATE CLI11::CLI11)

add_executable(passproof)
target_link_libraries(passproof PRIVATE passproof_cli)

add_executable(passproof-recheck recheck/main.cpp)
passproof_configure(passproof-recheck)
target_link_libraries(passproof-recheck PRIVATE passproof_kernel CLI11::CLI11)
add_dependencies(passproof passproof-recheck)

install(TARGETS passproof passproof-recheck COMPONENT program)
