# `pip install` and FetchContent get here without ./dev, so the error has to say what to install.
function(passproof_require found name)
  if(NOT ${found})
    file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/debian-packages.txt packages)
    message(FATAL_ERROR "passproof cannot find ${name}. On Debian and Ubuntu, this installs all that it needs:\n"
                        " sudo apt-get install ${packages}")
  endif()
endfunction()

set(packages fmt Eigen3 nlohmann_json PkgConfig)
if(PASSPROOF_PROGRAM)
  list(APPEND packages CLI11)
endif()
foreach(package ${packages})
  find_package(${package})
  passproof_require(${package}_FOUND ${package})
endforeach()

# Newer releases need Abseil, which pkg-config knows and CMake's own module does not.
pkg_check_modules(PASSPROOF_PROTOBUF IMPORTED_TARGET protobuf)
passproof_require(PASSPROOF_PROTOBUF_FOUND protobuf)
find_program(PASSPROOF_PROTOC protoc)
passproof_require(PASSPROOF_PROTOC protoc)

# Debian's Z3 has no CMake package.
pkg_check_modules(PASSPROOF_Z3 IMPORTED_TARGET z3)
passproof_require(PASSPROOF_Z3_FOUND Z3)

pkg_check_modules(PASSPROOF_ZIP IMPORTED_TARGET libzip)
passproof_require(PASSPROOF_ZIP_FOUND libzip)

# Exact rationals, and intervals that round outwards. MPFI has no pkg-config file.
pkg_check_modules(PASSPROOF_NUMBERS IMPORTED_TARGET gmpxx mpfr)
passproof_require(PASSPROOF_NUMBERS_FOUND "GMP and MPFR")
find_library(PASSPROOF_MPFI mpfi)
passproof_require(PASSPROOF_MPFI MPFI)

# Checking allocates small objects all the time, so this saves a quarter of its time. The programs work without it.
if(PASSPROOF_PROGRAM AND NOT PASSPROOF_SANITIZE)
  find_package(mimalloc QUIET)
endif()

if(PASSPROOF_TESTS)
  find_package(rapidcheck REQUIRED)
  find_package(GTest REQUIRED)
  find_package(benchmark REQUIRED)
  include(GoogleTest)
  enable_testing()
endif()
