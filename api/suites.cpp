// The suites that PASSPROOF_SUITE declares, and the libFuzzer target that can be made of each.

#include <algorithm>
#include <cstdlib>

#include "api/graph_state.h"
#include "api/judge.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "generators/mutate/mutate.h"
#include "harness/fuzzing/fuzz_inputs.h"
#include "harness/triage/diagnosis.h"

namespace passproof::v1::detail {
namespace {

// The solver finds what random inputs miss, but takes many times as long. Which inputs get it depends on
// their bytes alone, so that a failure repeats.
constexpr uint64_t kInputsPerProof = 16;
constexpr uint64_t kInputsPerSeededGraph = 2;
constexpr int kBadUsage = 2;

std::map<std::string, Suite (*)()>& suites() {
  static std::map<std::string, Suite (*)()> by_name;
  return by_name;
}

/// The report, if the pass falls short.
std::optional<std::string> fuzz_once(const Judge& judge, FuzzBytes bytes) {
  const CampaignOptions& options = judge.campaign();
  Choices choices(bytes);
  const uint64_t hash = stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  // Short inputs make small graphs, and libFuzzer's start short. So some only seed the graphs that `check`
  // would make.
  if (hash % kInputsPerSeededGraph == 0) choices = Choices(hash, 0);
  own::Graph graph = !options.models.empty() && choices.chance(50) ? *choices.one_of(options.models).graph
                                                                   : generate_graph(choices, options.profile);
  while (!choices.exhausted() && choices.chance(40)) graph = mutate_graph(graph, choices, options.profile);
  own::CheckOptions check = options.check;
  check.sampling.seed = hash;
  const bool proves = (check.sampling.seed >> 32) % kInputsPerProof == 0;
  if (!proves) check.only = {"checker", "interpreter"};
  CaseResult outcome = check_case(judge.pipeline(), graph, check);
  if (!outcome.finding && !(proves && judge.falls_short(outcome))) return std::nullopt;
  const double seconds = options.triage.reduce_seconds;
  Diagnosed shrunk =
      outcome.finding
          ? diagnose_unless([](const Cause&) { return false; }, *std::move(outcome.finding), check, seconds)
          : Diagnosed{.finding = diagnose_shortfall(judge.pipeline(), graph, options.required.value(), check,
                                                    seconds)};
  if (shrunk.standing != Diagnosed::Standing::Confirmed) return std::nullopt;
  return judge.keep({std::move(shrunk.finding), operator_count(graph)});
}

std::optional<Judge> fuzzed;

}  // namespace

Suite make_suite(const char* name, const char* folder, Pass pass, CheckOptions options) {
  options.corpus = folder / (options.corpus.empty() ? Path("corpus") / name : options.corpus);
  return {name, std::move(pass), std::move(options)};
}

bool register_suite(const char* name, Suite (*make)()) { return suites().emplace(name, make).second; }

void start_fuzzing(const char* name, int argc, char** argv) {
  try {
    if (!suites().contains(name)) {
      throw InputError("this program has no PASSPROOF_SUITE named {}; it has: {}", name,
                       join(suites(), ", ", [](const auto& entry) { return entry.first; }));
    }
    Suite suite = suites().at(name)();
    // libFuzzer sees only the coverage of its own process. But it dies of a crash, so shrinking one takes
    // others.
    suite.options.isolate = std::count(argv, argv + argc, std::string_view("--shrink")) > 0;
    // A runtime would take most of the time.
    if (suite.options.runtime == Runtime::Auto) suite.options.runtime = Runtime::None;
    fuzzed.emplace(suite.name, suite.pass, suite.options);
  } catch (const std::exception& error) {
    fmt::print(stderr, "passproof: {}\n", error.what());
    std::exit(kBadUsage);
  }
}

void fuzz(const uint8_t* data, size_t size) { abort_on(fuzz_once(fuzzed.value(), {data, size})); }

}  // namespace passproof::v1::detail
