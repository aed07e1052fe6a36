# What find_package(passproof) reads. The libraries are static, so a program links what they depend on.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(PkgConfig)
pkg_check_modules(PASSPROOF_PROTOBUF QUIET IMPORTED_TARGET protobuf)
pkg_check_modules(PASSPROOF_Z3 QUIET IMPORTED_TARGET z3)
pkg_check_modules(PASSPROOF_NUMBERS QUIET IMPORTED_TARGET gmpxx mpfr)
pkg_check_modules(PASSPROOF_ZIP QUIET IMPORTED_TARGET libzip)
if(NOT PASSPROOF_PROTOBUF_FOUND OR NOT PASSPROOF_Z3_FOUND OR NOT PASSPROOF_NUMBERS_FOUND OR NOT PASSPROOF_ZIP_FOUND)
  set(passproof_FOUND FALSE)
  set(passproof_NOT_FOUND_MESSAGE
      "passproof needs protobuf, Z3, GMP, MPFR and libzip, and pkg-config cannot find them all. On Debian, install libprotobuf-dev, libz3-dev, libmpfi-dev and libzip-dev.")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/passproofTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/passproofFuzzer.cmake")
