// Built once for each pass, and once for random pipelines of them.

#include "harness/fuzzing/fuzz_inputs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return passproof::abort_on(passproof::fuzz_passes(PASSPROOF_FUZZ_TARGET, {data, size}));
}
