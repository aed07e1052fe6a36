cmake_minimum_required(VERSION 3.25)
project(passproof VERSION 0.1.0 LANGUAGES CXX)

option(PASSPROOF_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PASSPROOF_SANITIZE "Build with AddressSanitizer and UBSan, and build the libFuzzer targets" OFF)
option(PASSPROOF_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(generators)
add_subdirectory(properties)
add_subdirectory(cli)
if(PASSPROOF_SANITIZE)
  add_subdirectory(fuzz)
endif()
