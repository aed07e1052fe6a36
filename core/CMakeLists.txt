passproof_find_sources()
list(FILTER sources EXCLUDE REGEX "/tools/signatures\\.cpp$")
# Files that have options of their own are left out, as are the passes, which planted faults displace one by one.
passproof_unite(sources prim/vectorized "prim/(arithmetic|element_loops)")
passproof_unite(sources prim/a_to_l "prim/([ac-l].*|blocks)")
passproof_unite(sources prim/m_to_q "prim/[m-q].*")
passproof_unite(sources prim/r_to_z "prim/[r-z].*")
passproof_unite(sources eval/all "eval/.*")
passproof_unite(sources ir/all "(support/.*|ir/([^t].*|type))")
passproof_unite(sources files/all "(files|text)/.*")
add_library(passproof_core STATIC ${sources})
passproof_configure(passproof_core)
target_link_libraries(passproof_core PUBLIC fmt::fmt PRIVATE PkgConfig::PASSPROOF_PROTOBUF PkgConfig::PASSPROOF_ZIP $<BUILD_INTERFACE:Eigen3::Eigen>
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The loops over elements only vectorize at this level.
set_property(SOURCE ir/tensor.cpp ${PASSPROOF_GENERATED}/core/prim/vectorized.cxx APPEND PROPERTY COMPILE_OPTIONS
             $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${PASSPROOF_SANITIZE}>>>:-O3>)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64" AND NOT PASSPROOF_SANITIZE AND NOT PASSPROOF_FUZZ_ENGINE)
  add_library(passproof_avx2_kernel OBJECT prim/blas_kernel.cpp)
  passproof_configure(passproof_avx2_kernel)
  target_compile_options(passproof_avx2_kernel PRIVATE -mavx2 -mfma)
  # Renaming Eigen keeps the linker from mixing up the two sets of templates.
  target_compile_definitions(passproof_avx2_kernel PRIVATE PASSPROOF_KERNEL_NAME=multiply_with_avx2 Eigen=EigenAvx2)
  target_link_libraries(passproof_avx2_kernel PRIVATE Eigen3::Eigen)
  target_sources(passproof_core PRIVATE $<TARGET_OBJECTS:passproof_avx2_kernel>)
  set_property(SOURCE prim/blas.cpp APPEND PROPERTY COMPILE_DEFINITIONS PASSPROOF_AVX2_KERNEL)
endif()

passproof_guide_fuzzer("/core/(files|text)/")
# Tracing comparisons helps to guess the words of a file, but not choices.
passproof_guide_fuzzer("/core/(passes|eval|prim)/" -fno-sanitize-coverage=trace-cmp)

passproof_tests(core passproof_core)
if(PASSPROOF_TESTS)
  add_executable(signatures tools/signatures.cpp)
  passproof_configure(signatures)
  target_link_libraries(signatures PRIVATE passproof_core nlohmann_json::nlohmann_json)
endif()
