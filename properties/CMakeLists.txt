passproof_find_sources()
add_library(passproof_properties STATIC ${sources})
passproof_configure(passproof_properties)
target_link_libraries(passproof_properties PUBLIC passproof_generators PRIVATE PkgConfig::Z3 nlohmann_json::nlohmann_json)

passproof_tests(properties passproof_properties nlohmann_json::nlohmann_json)
