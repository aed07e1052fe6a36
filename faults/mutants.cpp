// `mutants COUNT SEED [FOLDER...]` attacks the prover until the interpreter has told COUNT mutants apart.
// Half of the pairs are generated; the others are the before.onnx and after.onnx found below the folders.

#include "properties/soundness/mutants.h"

#include <algorithm>

#include "core/io/graph_file.h"
#include "core/ir/error.h"
#include "core/support/subprocess.h"
#include "properties/oracles/interface.h"

namespace passproof {
namespace {

constexpr int kMutantsPerPair = 40;
constexpr int kExactMutantsPerPair = 2;

std::vector<GraphPair> pairs_below(std::span<char*> folders) {
  std::vector<Path> files;
  for (const char* folder : folders) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.path().filename() == "after.onnx") files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  std::vector<GraphPair> pairs;
  for (const Path& file : files) {
    try {
      GraphPair pair{load_graph(file.parent_path() / "before.onnx"), load_graph(file)};
      if (!compare_interfaces(pair.before, pair.after)) pairs.push_back(std::move(pair));
    } catch (const InvalidGraph&) {
      continue;  // It is no proved pair.
    }
  }
  return pairs;
}

int run_mutants(int64_t count, uint64_t seed, const std::vector<GraphPair>& pairs) {
  const Stopwatch stopwatch;
  MutantTally tally;
  for (int64_t number = 0; tally.told_apart < count; ++number) {
    Choices choices(seed, number);
    // A query on IEEE 754 takes as long as hundreds of others.
    const Floats floats = choices.chance(1) ? Floats::Exact : Floats::Real;
    const size_t known = tally.false_proofs.size();
    attack(number % 2 == 0 || pairs.empty() ? generate_pair(choices) : choices.one_of(pairs), floats,
           floats == Floats::Exact ? kExactMutantsPerPair : kMutantsPerPair, choices, tally);
    for (size_t i = known; i < tally.false_proofs.size(); ++i)
      fmt::print(stderr, "FALSE PROOF in pair {}: {}\n", number, tally.false_proofs[i]);
  }
  fmt::print(
      "{} pairs, of which {} were proved; {} mutants, of which the interpreter told {} apart; {} false "
      "proofs; {:.0f} s\n",
      tally.pairs, tally.pairs - tally.unproved_pairs, tally.mutants, tally.told_apart,
      tally.false_proofs.size(), stopwatch.seconds());
  return tally.false_proofs.empty() ? 0 : 1;
}

}  // namespace
}  // namespace passproof

int main(int argc, char** argv) try {
  if (argc < 3) throw passproof::InputError("usage: mutants COUNT SEED [FOLDER...]");
  return passproof::run_mutants(std::stoll(argv[1]), std::stoull(argv[2]),
                                passproof::pairs_below({argv + 3, argv + argc}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "mutants: %s\n", error.what());
  return 2;
}
