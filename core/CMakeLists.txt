passproof_find_sources()
list(FILTER sources EXCLUDE REGEX "/tools/signatures\\.cpp$")
# Files that have options of their own are left out, as are the passes, which planted faults displace one by one.
passproof_unite(sources ops/vectorized "ops/(onnx/arithmetic|kernel)")
passproof_unite(sources ops/onnx/a_to_l "ops/onnx/([ac-l].*|blocks)")
passproof_unite(sources ops/onnx/m_to_q "ops/onnx/[m-q].*")
passproof_unite(sources ops/onnx/r_to_z "ops/onnx/[r-z].*")
passproof_unite(sources ops/onnxruntime "ops/onnxruntime/.*")
passproof_unite(sources ops/aten/meanings "ops/aten/(attention|creation|indexing|layers|pointwise|reductions|shapes|windows)")
passproof_unite(sources ops/aten/all "ops/aten/.*")
passproof_unite(sources ops/all "ops/[^/]*")
passproof_unite(sources ir/all "(support/.*|ir/([^t].*|type))")
passproof_unite(sources formats/onnx "formats/onnx/.*")
passproof_unite(sources formats/torch "formats/torch/.*")
passproof_unite(sources formats/all "formats/.*")
add_library(passproof_core STATIC ${sources})
passproof_configure(passproof_core)
target_link_libraries(passproof_core PUBLIC fmt::fmt PRIVATE PkgConfig::PASSPROOF_PROTOBUF PkgConfig::PASSPROOF_ZIP $<BUILD_INTERFACE:Eigen3::Eigen>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Generated while configuring, since the linter needs the header and builds nothing.
set(wire ${PROJECT_BINARY_DIR}/wire)
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/formats/onnx/wire.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema} ${PASSPROOF_PROTOC})
if(${schema} IS_NEWER_THAN ${wire}/wire.pb.h OR ${PASSPROOF_PROTOC} IS_NEWER_THAN ${wire}/wire.pb.h)
  file(MAKE_DIRECTORY ${wire})
  execute_process(COMMAND ${PASSPROOF_PROTOC} --cpp_out=${wire} wire.proto
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/formats/onnx COMMAND_ERROR_IS_FATAL ANY)
endif()
add_library(passproof_wire OBJECT ${wire}/wire.pb.cc)
set_target_properties(passproof_wire PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_features(passproof_wire PRIVATE cxx_std_20)
target_link_libraries(passproof_wire PRIVATE PkgConfig::PASSPROOF_PROTOBUF)
target_sources(passproof_core PRIVATE $<TARGET_OBJECTS:passproof_wire>)
target_include_directories(passproof_core SYSTEM PRIVATE ${wire})

# The loops over elements only vectorize at this level.
set_property(SOURCE ir/tensor.cpp ${PASSPROOF_GENERATED}/core/ops/vectorized.cxx APPEND PROPERTY COMPILE_OPTIONS
             $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${PASSPROOF_SANITIZE}>>>:-O3>)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64" AND NOT PASSPROOF_SANITIZE AND NOT PASSPROOF_FUZZ_ENGINE)
  add_library(passproof_avx2_kernel OBJECT ops/onnx/blas_kernel.cpp)
  passproof_configure(passproof_avx2_kernel)
  target_compile_options(passproof_avx2_kernel PRIVATE -mavx2 -mfma)
  # Renaming Eigen keeps the linker from mixing up the two sets of templates.
  target_compile_definitions(passproof_avx2_kernel PRIVATE PASSPROOF_KERNEL_NAME=multiply_with_avx2 Eigen=EigenAvx2)
  target_link_libraries(passproof_avx2_kernel PRIVATE Eigen3::Eigen)
  target_sources(passproof_core PRIVATE $<TARGET_OBJECTS:passproof_avx2_kernel>)
  set_property(SOURCE ops/onnx/blas.cpp APPEND PROPERTY COMPILE_DEFINITIONS PASSPROOF_AVX2_KERNEL)
endif()

passproof_guide_fuzzer("/core/formats/")
# Tracing comparisons helps to guess the words of a file, but not choices.
passproof_guide_fuzzer("/core/(passes|ops)/" -fno-sanitize-coverage=trace-cmp)

passproof_tests(core passproof_core)
if(PASSPROOF_TESTS)
  add_executable(signatures tools/signatures.cpp)
  passproof_configure(signatures)
  target_link_libraries(signatures PRIVATE passproof_core nlohmann_json::nlohmann_json)
endif()
