set(engine -fsanitize=fuzzer)
if(PASSPROOF_FUZZ_ENGINE)
  set(engine ${PASSPROOF_FUZZ_ENGINE})
endif()

add_library(fuzz_limits OBJECT limits.cpp)
passproof_configure(fuzz_limits)

add_custom_target(fuzz-targets)
if(PASSPROOF_PROGRAM)
  # `passproof fuzz` runs a target, and reduces what it finds.
  add_dependencies(fuzz-targets passproof)
endif()
add_custom_target(coverage-targets)

function(passproof_fuzz_program program target source)
  add_executable(${program} ${ARGN} ${source})
  passproof_configure(${program})
  target_compile_definitions(${program} PRIVATE PASSPROOF_FUZZ_TARGET="${target}")
  target_link_libraries(${program} PRIVATE fuzz_limits passproof_harness passproof_attack ${engine})
endfunction()

function(passproof_fuzz_target target source)
  passproof_fuzz_program(fuzz-${target} ${target} ${source})
  add_dependencies(fuzz-targets fuzz-${target})
  if(PASSPROOF_TESTS)
    set(out ${CMAKE_CURRENT_BINARY_DIR}/${target})
    add_test(NAME fuzz.${target}.clear COMMAND ${CMAKE_COMMAND} -E rm -rf ${out})
    add_test(NAME fuzz.${target} COMMAND passproof fuzz --pass ${target} --runs $<IF:$<IN_LIST:${target},prover$<SEMICOLON>verifier$<SEMICOLON>certificate>,600,5000> --seed 1 --out ${out})
    set_tests_properties(fuzz.${target}.clear PROPERTIES FIXTURES_SETUP ${target})
    set_tests_properties(fuzz.${target} PROPERTIES FIXTURES_REQUIRED ${target})
  endif()
endfunction()

# For `./dev coverage`: a copy of the passes that counts lines. Linked first, it displaces the library's.
file(GLOB pass_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/passes/*.cpp)
list(FILTER pass_sources EXCLUDE REGEX "_test\\.cpp$")
add_library(counted_passes OBJECT EXCLUDE_FROM_ALL ${pass_sources})
passproof_configure(counted_passes)
target_compile_options(counted_passes PRIVATE -fsanitize=fuzzer-no-link -fprofile-instr-generate -fcoverage-mapping)
target_link_options(counted_passes INTERFACE -fprofile-instr-generate)
target_link_libraries(counted_passes PRIVATE fmt::fmt)
set_target_properties(counted_passes PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

foreach(pass partition const-migration shape-relevance rewrite linearize)
  passproof_fuzz_target(${pass} passes.cpp)
  passproof_fuzz_program(coverage-${pass} ${pass} passes.cpp EXCLUDE_FROM_ALL)
  target_link_libraries(coverage-${pass} PRIVATE counted_passes)
  add_dependencies(coverage-targets coverage-${pass})
  # The linter needs only one way to compile the file.
  set_target_properties(fuzz-${pass} coverage-${pass} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
passproof_fuzz_target(pipelines passes.cpp)
passproof_fuzz_target(prover prover.cpp)
passproof_fuzz_target(verifier verifier.cpp)
passproof_fuzz_target(text-parser text_parser.cpp)
passproof_fuzz_target(onnx-importer onnx_importer.cpp)
passproof_fuzz_target(pt2-importer pt2_importer.cpp)
passproof_fuzz_target(certificate certificate.cpp)

# Some targets start from files of the corpus, which `passproof fuzz` looks for beside them.
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/corpus ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/corpus SYMBOLIC)

# To test the way from a sanitizer's report to a case: both programs again, with a buffer overflow in one pass.
if(PASSPROOF_TESTS)
  set(original ${PROJECT_SOURCE_DIR}/core/passes/lifetimes.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  string(REPLACE "++holds_[output.value]"
                 "++holds_[graph.producer(output.value).is(prim::Tanh) ? graph.value_count() : output.value]" text "${text}")
  file(CONFIGURE OUTPUT overflowing.cpp CONTENT "@text@" @ONLY)
  add_library(overflowing OBJECT ${CMAKE_CURRENT_BINARY_DIR}/overflowing.cpp)
  passproof_configure(overflowing)

  add_executable(faulty-passproof)
  target_link_libraries(faulty-passproof PRIVATE passproof_cli overflowing)
  passproof_fuzz_program(faulty-fuzz-linearize linearize passes.cpp)
  target_link_libraries(faulty-fuzz-linearize PRIVATE overflowing)
  foreach(program passproof fuzz-linearize)
    set_target_properties(faulty-${program} PROPERTIES OUTPUT_NAME ${program} EXPORT_COMPILE_COMMANDS OFF
                                                       RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/faulty)
  endforeach()
endif()
