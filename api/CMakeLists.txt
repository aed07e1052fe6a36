passproof_find_sources()
passproof_unite(sources all ".*")
add_library(passproof_api STATIC ${sources})
passproof_configure(passproof_api)
target_link_libraries(passproof_api PRIVATE passproof_harness)
target_include_directories(passproof_api PRIVATE include)
# Users see the public headers and no others.
set_target_properties(
  passproof_api PROPERTIES EXPORT_NAME passproof
  INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
add_library(passproof::passproof ALIAS passproof_api)

# GoogleTest is only named here. A project that uses this target brings its own.
add_library(passproof_gtest INTERFACE)
target_compile_definitions(passproof_gtest INTERFACE PASSPROOF_DETAIL_FOLDER="$<TARGET_PROPERTY:SOURCE_DIR>")
set_target_properties(passproof_gtest PROPERTIES EXPORT_NAME gtest)
target_link_libraries(passproof_gtest INTERFACE passproof_api)
if(PROJECT_IS_TOP_LEVEL)
  target_link_libraries(passproof_gtest INTERFACE GTest::gmock_main)
else()
  # The project that fetches passproof may get its GoogleTest later, so this waits for its end.
  function(passproof_link_googletest)
    if(NOT TARGET GTest::gmock_main)
      find_package(GTest QUIET)
    endif()
    if(TARGET GTest::gmock_main)
      target_link_libraries(passproof_gtest INTERFACE GTest::gmock_main)
    endif()
  endfunction()
  cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL passproof_link_googletest)
endif()
add_library(passproof::gtest ALIAS passproof_gtest)

passproof_tests(api passproof::passproof)

if(PASSPROOF_TESTS)
  # Users compile these. This target is never built, and only tells the linter how.
  file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
  add_library(linted_examples OBJECT EXCLUDE_FROM_ALL ${examples} ${PROJECT_SOURCE_DIR}/fuzz/user_suite.cpp)
  passproof_configure(linted_examples)
  target_compile_definitions(linted_examples PRIVATE PASSPROOF_FUZZ_TARGET="" ONNX_ML=1 ONNX_NAMESPACE=onnx)
  target_link_libraries(linted_examples PRIVATE passproof::gtest rapidcheck)
endif()
