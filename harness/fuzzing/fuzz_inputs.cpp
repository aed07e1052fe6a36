#include "harness/fuzzing/fuzz_inputs.h"

#include <cstdlib>

#include "core/eval/validate.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "core/text/text.h"
#include "generators/generate.h"
#include "generators/mutate/mutate.h"
#include "harness/cases/finding_text.h"
#include "harness/passes/catalog.h"
#include "harness/reports/verification_report.h"
#include "properties/certificate/certificate.h"

namespace passproof {
namespace {

// Z3 would take most of the time, so only one input in this many is proved. Which ones depends on the
// bytes alone, so that a failure repeats.
constexpr uint64_t kInputsPerProof = 128;
constexpr int kLongestPipeline = 3;
constexpr double kSecondsForAPair = 0.2;
// libFuzzer drifts to the largest graphs that it may have. This many operators hold every planted fault.
constexpr int kFuzzedOperators = 6;

std::string_view as_text(FuzzBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class Read>
std::optional<Graph> read_valid(Read read) {
  try {
    Graph graph = read();
    validate(graph);
    return graph;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<std::string> text_round_trip(const Graph& graph) {
  const std::string text = to_text(graph);
  const Graph again = parse_graph(text);
  if (same_graph(graph, again) && to_text(again) == text) return std::nullopt;
  return "this graph changes when it is written and read back:\n" + text;
}

}  // namespace

FuzzCase decode_fuzz_case(std::string_view target, FuzzBytes bytes) {
  Choices choices(bytes);
  Pipeline pipeline = target == kPipelinesTarget ? Pipeline() : parse_pipeline(target);
  for (int count = pipeline.empty() ? choices.between(2, kLongestPipeline) : 0; count > 0; --count) {
    pipeline.push_back(parse_pipeline(choices.one_of(builtin_suites()).name).front());
  }
  const uint64_t hash = stable_hash(as_text(bytes));
  CheckOptions options{.sampling = {.seed = hash, .trials = 1}};
  if ((hash >> 32) % kInputsPerProof != 0) options.only = {"checker", "interpreter"};
  Profile profile{.nodes = kFuzzedOperators, .mix = choices.one_of(pipeline)->mix};
  profile.mix->large_rate = 0;
  Graph graph = generate_graph(choices, profile);
  return {std::move(pipeline), std::move(graph), std::move(options)};
}

std::optional<std::string> fuzz_passes(std::string_view target, FuzzBytes bytes) {
  const FuzzCase input = decode_fuzz_case(target, bytes);
  const CaseResult result = check_case(input.pipeline, input.graph, input.options);
  if (result.finding) return report(*result.finding);
  if (input.options.only.empty() && result.verdict != Verdict::Proved)
    return "not proved: " + result.blocker + "\n" + to_text(input.graph);
  return std::nullopt;
}

std::optional<std::string> fuzz_text_parser(FuzzBytes bytes) {
  const std::optional<Graph> graph = read_valid([&] { return parse_graph(as_text(bytes)); });
  return graph ? text_round_trip(*graph) : std::nullopt;
}

std::optional<std::string> fuzz_reader(const Dialect& dialect, std::string_view bytes) {
  const std::optional<Graph> graph = read_valid([&] { return dialect.read(bytes, {}); });
  if (!graph) return std::nullopt;
  try {
    // What we write, we must be able to read.
    if (dialect.written_extension == dialect.extension) validate(dialect.read(dialect.write(*graph, {}), {}));
  } catch (const Unsupported&) {
    return text_round_trip(*graph);
  }
  return text_round_trip(*graph);
}

std::optional<std::string> fuzz_certificate(FuzzBytes bytes) try {
  std::vector<std::string_view> parts = split(as_text(bytes), kPartSeparator);
  parts.resize(3);
  const std::optional<Graph> before = read_valid([&] { return parse_graph(parts[0]); });
  const std::optional<Graph> after = read_valid([&] { return parse_graph(parts[1]); });
  if (!before || !after) return std::nullopt;
  Solver solver;
  // A forger would mend the fingerprints and the checksum.
  const ProofSummary proof = replay_certificate(parts[2], *before, *after, solver, Seals::Ignored).summary();
  if (!proof.assumptions.empty() || proof.is_without_roundings || proof.folds > 0) return std::nullopt;
  VerifyOptions options{.contract = {proof.level}, .prove = false};
  options.sampling.trials = 2;
  const Verification result = verify(*before, *after, options);
  if (result.failure && result.failure->witness) return "a wrong pair is proved:\n" + report(result, *before);
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

std::optional<std::string> fuzz_verifier(FuzzBytes bytes) {
  const std::optional<Graph> graph = read_valid([&] { return usual_dialect().read(as_text(bytes), {}); });
  if (!graph) return std::nullopt;
  Choices choices(Random(stable_hash(as_text(bytes))));
  VerifyOptions options{.contract = {choices.chance(10) ? Floats::Exact : Floats::Real}, .explain = true};
  options.sampling.trials = 2;
  options.seconds = kSecondsForAPair;
  try {
    const std::optional<Graph> mutant = mutant_of(*graph, choices);
    const Verification result = verify(*graph, mutant.value_or(*graph), options);
    const std::string text = report(result, *graph);
    if (!mutant && result.failure) return "a graph differs from itself:\n" + text + to_text(*graph);
  } catch (const Error&) {
    // The graph is never defined, or passes a limit.
    return std::nullopt;
  }
  return std::nullopt;
}

int abort_on(const std::optional<std::string>& problem) {
  if (!problem) return 0;
  fmt::print(stderr, "{}\n", *problem);
  std::abort();
}

}  // namespace passproof
