# A project of its own: copy the folder anywhere. docs/cpp.md walks through it.
cmake_minimum_required(VERSION 3.25)
project(passproof_examples LANGUAGES CXX)
enable_testing()
include(GoogleTest)

find_package(passproof REQUIRED)
find_package(GTest REQUIRED)

add_executable(passes_test fuse_transposes.cpp fuse_transposes_test.cpp)
target_link_libraries(passes_test PRIVATE passproof::gtest)
gtest_discover_tests(passes_test)

# The same tests, on the fusion as it was before its fix.
add_executable(wrong_test fuse_transposes.cpp fuse_transposes_test.cpp)
target_compile_definitions(wrong_test PRIVATE WRONG)
target_link_libraries(wrong_test PRIVATE passproof::gtest)

add_executable(library_test partition_test.cpp library_test.cpp)
target_link_libraries(library_test PRIVATE passproof::gtest)
gtest_discover_tests(library_test)

add_executable(wrong_backend_test partition_test.cpp)
target_compile_definitions(wrong_backend_test PRIVATE WRONG)
target_link_libraries(wrong_backend_test PRIVATE passproof::gtest)

find_package(rapidcheck QUIET)
if(rapidcheck_FOUND)
  add_executable(rapidcheck_test fuse_transposes.cpp rapidcheck_test.cpp)
  target_link_libraries(rapidcheck_test PRIVATE passproof::gtest rapidcheck)
  gtest_discover_tests(rapidcheck_test)
endif()

add_executable(own_operator_test own_operator_test.cpp)
target_link_libraries(own_operator_test PRIVATE passproof::gtest)
gtest_discover_tests(own_operator_test)

# This pass works on ONNX's own classes.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
add_executable(own_ir_test own_ir_test.cpp)
target_link_libraries(own_ir_test PRIVATE passproof::gtest onnx_proto)
gtest_discover_tests(own_ir_test)

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  passproof_add_fuzzer(fuzzer FuseTransposes fuse_transposes.cpp fuse_transposes_test.cpp)

  passproof_add_fuzzer(wrong_fuzzer FuseTransposes fuse_transposes.cpp fuse_transposes_test.cpp)
  target_compile_definitions(wrong_fuzzer PRIVATE WRONG)
endif()
