#include "harness/fuzzing/seeds.h"

#include "core/formats/graph_file.h"
#include "generators/generate.h"
#include "harness/fuzzing/fuzz_inputs.h"

namespace passproof {
namespace {

constexpr int kGeneratedSeeds = 400;
constexpr int kLongestGraph = 4096;
constexpr int kLongestOfSeveralFiles = 16384;

void write_generated(bool onnx, const Path& folder) {
  for (int number = 0; number < kGeneratedSeeds; ++number) {
    // The five passes' graphs have calls and effects, and the others have most kinds of operator.
    Profile profile{.nodes = 1 + number % 3};
    if (number % 8 == 0) profile.mix = onnx ? Mix{.large_rate = 0}.onnx_only() : Mix{.large_rate = 0};
    Choices choices(0, number);
    save_graph(generate_graph(choices, profile),
               folder / fmt::format("seed-{}.{}", number, onnx ? "onnx" : "ppg"));
  }
}

void write_certified(const Path& rules, const Path& folder) {
  for (const Path& rule : std::filesystem::directory_iterator(rules)) {
    const Path before = rule / "before.ppg";
    const Path after = rule / "after.ppg";
    if (!std::filesystem::exists(before)) continue;
    const Verification result = verify(load_graph(before), load_graph(after), {.wants_certificate = true});
    write_file(folder / rule.filename(),
               read_file(before) + kPartSeparator + read_file(after) + kPartSeparator + result.certificate);
  }
}

}  // namespace

int longest_file_for(const std::string& target) {
  if (target == "pt2-importer" || target == "certificate") return kLongestOfSeveralFiles;
  return target == "text-parser" || target == "onnx-importer" || target == "verifier" ? kLongestGraph : 0;
}

void write_seeds(const std::string& target, const Path& examples, const Path& folder) {
  if (target == "pt2-importer") return std::filesystem::copy(examples / "seeds", folder);
  if (target == "certificate") return write_certified(examples / "rules", folder);
  write_generated(target != "text-parser", folder);
}

}  // namespace passproof
