# Each folder is one target, made of every source below it; files named *_test.cpp are its tests.

function(passproof_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  # A fused multiply-add would make results depend on the processor.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                                           $<$<BOOL:${PASSPROOF_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # g++ 12 raises these inside the standard library's own string and optional code.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
    # It takes a united source file for a header.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
    # Later releases have other false alarms of that kind, which must not stop a user's build.
    if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
      target_compile_options(${target} PRIVATE -Wno-error)
    endif()
  else()
    # libstdc++ 12's stable_sort calls a function that the same library deprecates.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
  if(PASSPROOF_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
endfunction()

# libFuzzer steers by the coverage of these files. Instrumenting the checkers too would only slow it down.
function(passproof_guide_fuzzer pattern)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TARGET_DIRECTORY "")
  if(arg_TARGET_DIRECTORY)
    set(scope TARGET_DIRECTORY ${arg_TARGET_DIRECTORY})
  endif()
  if(PASSPROOF_SANITIZE)
    list(FILTER sources INCLUDE REGEX ${pattern})
    set_property(SOURCE ${sources} ${scope} APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link ${arg_UNPARSED_ARGUMENTS})
  endif()
endfunction()

# Sets `sources` and `tests` to the files below the current folder.
macro(passproof_find_sources)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
endmacro()

# Replaces the files of a list that match `pattern` by one file, `name`, that includes them. Most of the time of
# the compiler and the linter goes into the same headers and templates for each file. The price is that two such
# files cannot give one name to different things. CMake's own unity files cannot be given options.
function(passproof_unite list name pattern)
  set(members ${${list}})
  list(FILTER members INCLUDE REGEX "^${CMAKE_CURRENT_SOURCE_DIR}/${pattern}\\.cpp$")
  list(REMOVE_ITEM ${list} ${members})
  list(TRANSFORM members REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" text ${members})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  file(CONFIGURE OUTPUT ${PASSPROOF_GENERATED}/${folder}/${name}.cxx CONTENT "@text@" @ONLY)
  set(${list} ${${list}} ${PASSPROOF_GENERATED}/${folder}/${name}.cxx PARENT_SCOPE)
endfunction()

function(passproof_tests folder)
  if(NOT PASSPROOF_TESTS OR NOT tests)
    return()
  endif()
  passproof_unite(tests all_tests ".*")
  add_executable(${folder}_tests ${tests})
  passproof_configure(${folder}_tests)
  # Optimizing the tests' own code would cost more time than it saves.
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_compile_definitions(${folder}_tests PRIVATE PASSPROOF_CORPUS="${PROJECT_SOURCE_DIR}/corpus")
  target_link_libraries(${folder}_tests PRIVATE ${ARGN} GTest::gmock_main)
  gtest_discover_tests(${folder}_tests DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()
