passproof_find_sources()
add_library(passproof_core STATIC ${sources})
passproof_configure(passproof_core)
target_link_libraries(passproof_core PUBLIC fmt::fmt PRIVATE onnx_proto Eigen3::Eigen)
passproof_guide_fuzzer("/core/io/")
# Tracing comparisons helps to guess the words of a file, but not choices.
passproof_guide_fuzzer("/core/(passes/|ops/|ir/(validate|edit))" -fno-sanitize-coverage=trace-cmp)

passproof_tests(core passproof_core onnx_proto)
