// `mutants COUNT SEED [--against PROGRAM] [--runtime PYTHON] [FOLDER...]` attacks the prover until the judge
// has told COUNT mutants apart. Most pairs are hostile ones; the others are generated, or are the before.onnx
// and after.onnx found below the folders. With --against, the prover is `PROGRAM verify`, such as an earlier
// release. With --runtime, that Python's runtime judges the mutants that are proved, and that the judge
// cannot tell apart.

#include "fuzz/attack/mutants.h"

#include <algorithm>

#include "core/files/graph_file.h"
#include "core/support/clock.h"
#include "core/support/error.h"
#include "core/support/scratch_folder.h"
#include "harness/passes/runtimes.h"
#include "properties/refuter/interface.h"
#include "properties/verify/verify.h"

namespace passproof {
namespace {

using namespace soundness;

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

Prover prover_of(const std::string& program) {
  return [=](const Graph& before, const Graph& after, const Contract& question, const Inputs&) {
    const ScratchFolder folder;
    save_graph(before, folder.path() / "before.ppg");
    save_graph(after, folder.path() / "after.ppg");
    const std::string command =
        fmt::format("{0} verify {1}/before.ppg {1}/after.ppg {2} >/dev/null 2>&1", shell_word(program),
                    shell_word(folder.path().string()),
                    (question.name().empty() ? "--floats real" : "") + question.flags());
    return std::system(command.c_str()) == 0;
  };
}

Referee referee_in(const std::string& python) {
  const auto runtimes = std::make_shared<std::map<const Dialect*, std::unique_ptr<PythonRuntime>>>();
  return [=](const GraphPair& pair, const Graph& after) -> std::string {
    const Dialect* dialect = dialect_of(pair.before).holds(pair.before) ? &dialect_of(pair.before) : nullptr;
    if (!runtimes->contains(dialect))
      (*runtimes)[dialect] = runtime_for(pair.before, {.python = python, .runtime = RuntimeUse::Required});
    VerifyOptions options{.contract = {.floats = pair.question.floats,
                                       .assumptions = pair.question.assumptions,
                                       .is_lossy = pair.question.is_lossy,
                                       .hazards = Hazards::AreMentioned},
                          .sampling = {.trials = 3},
                          .prove = false,
                          .runtimes = {runtimes->at(dialect).get(), runtimes->at(dialect).get()}};
    options.sampling.hints.given = pair.telling_inputs;
    try {
      const std::optional<Failure> failure = verify(pair.before, after, options).failure;
      return failure ? failure->message + ": " + failure->detail : "";
    } catch (const NeverDefined&) {
      return "";
    }
  };
}

int run_mutants(int64_t count, uint64_t seed, const std::vector<GraphPair>& pairs, const Prover& prover,
                const Referee& referee) {
  const Stopwatch stopwatch;
  MutantTally tally;
  std::map<std::string, std::pair<int64_t, size_t>> by_context;
  for (int64_t number = 0; tally.told_apart < count; ++number) {
    Choices choices(seed, number);
    // A query on IEEE 754 takes as long as hundreds of others.
    const Floats floats = choices.chance(1) ? Floats::Exact : Floats::Real;
    const size_t known = tally.false_proofs.size();
    GraphPair pair = number % 4 == 1                     ? generate_pair_in_a_context(choices)
                     : number % 8 == 7 && !pairs.empty() ? choices.one_of(pairs)
                     : number % 8 == 3                   ? generate_pair(choices)
                                                         : generate_hostile_pair(choices);
    const int64_t told_apart = tally.told_apart;
    if (number % 4 != 1) pair.question.floats = floats;
    attack(pair, pair.question.floats == Floats::Exact ? kExactMutantsPerPair : kMutantsPerPair, choices,
           tally, prover, referee);
    by_context[pair.context].first += tally.told_apart - told_apart;
    by_context[pair.context].second += tally.false_proofs.size() - known;
    for (size_t i = known; i < tally.false_proofs.size(); ++i)
      fmt::print(stderr, "FALSE PROOF in pair {}: {}\n", number, tally.false_proofs[i]);
  }
  for (const auto& [context, counts] : by_context)
    fmt::print("{:18} {:7} wrong mutants, {} proved\n", context, counts.first, counts.second);
  fmt::print(
      "{} pairs, of which {} were proved; {} mutants, of which the judge told {} apart; {} false "
      "proofs; {:.0f} s\n",
      tally.pairs, tally.pairs - tally.unproved_pairs, tally.mutants, tally.told_apart,
      tally.false_proofs.size(), stopwatch.seconds());
  if (referee) fmt::print("the runtime judged {} more that were proved\n", tally.refereed);
  return tally.false_proofs.empty() ? 0 : 1;
}

}  // namespace
}  // namespace passproof

int main(int argc, char** argv) try {
  using namespace passproof;
  if (argc < 3)
    throw InputError("usage: mutants COUNT SEED [--against PROGRAM] [--runtime PYTHON] [FOLDER...]");
  std::vector<char*> words(argv + 3, argv + argc);
  Prover prover = is_proved;
  if (const auto flag = std::ranges::find(words, std::string_view("--against")); words.end() - flag >= 2) {
    prover = prover_of(flag[1]);
    words.erase(flag, flag + 2);
  }
  Referee referee;
  if (const auto flag = std::ranges::find(words, std::string_view("--runtime")); words.end() - flag >= 2) {
    referee = referee_in(flag[1]);
    words.erase(flag, flag + 2);
  }
  return run_mutants(std::stoll(argv[1]), std::stoull(argv[2]), pairs_below(words), prover, referee);
} catch (const std::exception& error) {
  std::fprintf(stderr, "mutants: %s\n", error.what());
  return 2;
}
