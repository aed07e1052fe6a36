#include "properties/runner/fuzz_inputs.h"
#include "properties/soundness/mutants.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return passproof::abort_on(passproof::soundness::fuzz_prover({data, size}));
}
