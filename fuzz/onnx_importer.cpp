#include "dialects/onnx/files/onnx.h"
#include "harness/fuzzing/fuzz_inputs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return passproof::abort_on(
      passproof::fuzz_reader(passproof::onnx_dialect(), {reinterpret_cast<const char*>(data), size}));
}
