#include "core/files/zip.h"
#include "core/support/strings.h"
#include "dialects/aten/files/torch.h"
#include "harness/fuzzing/fuzz_inputs.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace passproof;
  // The parts are the JSON files of an archive, since a zip's checksums would reject nearly every mutant.
  std::vector<std::string_view> parts = split({reinterpret_cast<const char*>(data), size}, kPartSeparator);
  parts.resize(3, R"({"config": {}})");
  constexpr std::string_view kElements = "0123456789abcdef";
  const std::string archive = zipped({{"a/archive_format", "pt2"},
                                      {"a/archive_version", "0"},
                                      {"a/models/model.json", parts[0]},
                                      {"a/data/weights/model_weights_config.json", parts[1]},
                                      {"a/data/weights/weight_0", kElements},
                                      {"a/data/weights/weight_1", kElements},
                                      {"a/data/constants/model_constants_config.json", parts[2]},
                                      {"a/data/constants/tensor_0", kElements}});
  return abort_on(fuzz_reader(aten_dialect(), archive));
}
