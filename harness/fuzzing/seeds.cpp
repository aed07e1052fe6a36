#include "harness/fuzzing/seeds.h"

#include "core/files/graph_file.h"
#include "generators/generate.h"
#include "harness/fuzzing/fuzz_inputs.h"

namespace passproof {
namespace {

constexpr int kGeneratedSeeds = 400;
constexpr int kLongestGraph = 4096;
constexpr int kLongestOfSeveralFiles = 16384;

void write_generated(std::string_view extension, const Path& folder) {
  for (int number = 0; number < kGeneratedSeeds; ++number) {
    // The five passes' graphs have calls and effects, and the others have most kinds of operator.
    Profile profile{.nodes = 1 + number % 3};
    if (number % 8 == 0)
      profile.mix = extension != kTextExtension ? Mix{.large_rate = 0}.portable() : Mix{.large_rate = 0};
    Choices choices(0, number);
    save_graph(generate_graph(choices, profile), folder / fmt::format("seed-{}{}", number, extension));
  }
}

/// Whether the target reads a dialect that passproof cannot write. Its seeds are then in the corpus.
bool has_stored_seeds(const std::string& target) {
  const Path file = "seed." + target.substr(0, target.find("-importer"));
  return dialect_reading(file) != nullptr && dialect_writing(file) == nullptr;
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
  if (has_stored_seeds(target) || target == "certificate") return kLongestOfSeveralFiles;
  return target == "text-parser" || target.ends_with("-importer") || target == "verifier" ? kLongestGraph : 0;
}

void write_seeds(const std::string& target, const Path& examples, const Path& folder) {
  if (has_stored_seeds(target)) return std::filesystem::copy(examples / "seeds", folder);
  if (target == "certificate") return write_certified(examples / "rules", folder);
  write_generated(target == "text-parser" ? kTextExtension : usual_dialect().extension, folder);
}

}  // namespace passproof
