#include "properties/verify/consultation.h"

#include <algorithm>

#include "core/eval/interface.h"
#include "core/ir/queries.h"
#include "core/support/packing.h"
#include "properties/verify/departure.h"

namespace passproof {
namespace {

/// Trials of the InputFinder: of several sizes, and with numbers that no runtime treats specially.
constexpr std::array kGuessedTrials{0, 1, 3, 4, 6};
constexpr size_t kMostFoundSamples = 3;
constexpr double kSecondsForMoreSamples = 0.1;
constexpr int64_t kBytesOfALargeGraph = 4 << 20;
/// With more, it takes long to load the graph once for each step of a bisection.
constexpr int64_t kMostBytesToBisect = 200 << 20;
/// A run that is out of time still waits this long for a runtime that is about to answer.
constexpr double kSecondsOfGrace = 1;

/// Why none of the trials has an answer.
std::string silence_in(const std::vector<RuntimeTrial>& trials) {
  if (trials.empty()) return "has no opinion, since no inputs could be made";
  const auto taken =
      std::ranges::find_if(trials, [](const RuntimeTrial& trial) { return trial.before.ran(); });
  return taken != trials.end()
             ? "has no opinion, since it cannot run AFTER: " + taken->after.message
             : "has no opinion, since it cannot run BEFORE: " + trials.front().before.message;
}

}  // namespace

/// They differ in nothing that a runtime is given or gives back, apart from the types of floats.
bool Consultation::can_be_paired() const {
  if (sides_[1].wiring != nullptr) return true;
  const std::vector<std::string> names = input_names(sides_[0].graph);
  const std::vector<std::string> kept = input_names(sides_[1].graph);
  return sides_[0].graph.outputs.size() == sides_[1].graph.outputs.size() &&
         std::ranges::all_of(kept,
                             [&](const std::string& name) { return std::ranges::count(names, name) > 0; });
}

void Consultation::stop_runtimes() const {
  for (const RuntimeSide& side : sides_) {
    if (side.runtime != nullptr) side.runtime->stop();
  }
}

Consultation::Consultation(std::array<RuntimeSide, 2> sides, const VerifyOptions& options)
    : sides_(std::move(sides)), options_(options) {
  const bool is_large = stored_bytes(sides_[0].graph) > kBytesOfALargeGraph;
  // A conversion needs the runtime for its measurements meanwhile.
  if (!is_large || options.contract.is_lossy || leading_runtime(sides_) == nullptr || !can_be_paired())
    return;
  const auto count_calm = [&](const Channel& channel) {
    const RuntimePair both = pair();
    int calm = 0;
    for (const RuntimeTrial& trial : run_samples(both)) {
      if (trial.has_answer() && both.looks_different(trial)) return channel.send(bytes_of(0));
      calm += trial.has_answer() ? 1 : 0;
    }
    channel.send(bytes_of(calm));
  };
  ahead_.emplace(count_calm, Worker::Noise::Hidden);
}

Consultation::~Consultation() {
  if (ahead_) stop_runtimes();
}

RuntimePair Consultation::pair() const { return {sides_, options_.contract}; }

std::vector<RuntimeTrial> Consultation::run_samples(const RuntimePair& both) const try {
  const Graph& before = sides_[0].functional;
  Sampling sampling = options_.sampling;
  sampling.hints.special_floats = false;
  std::vector<std::vector<Tensor>> inputs;
  const auto add = [&](std::vector<Tensor> sample) {
    if (input_mismatch(before, sample).empty() &&
        meets_assumptions(before, sample, sampling.hints.assumptions) &&
        std::ranges::count(inputs, sample) == 0)
      inputs.push_back(std::move(sample));
  };
  if (sampling.first) add(*sampling.first);
  if (!sampling.hints.given.empty()) {
    std::ranges::for_each(sampling.hints.given, add);
    return both.run(inputs);
  }
  // Guesses are not sifted by our definitions, which are what is in doubt.
  InputFinder guesser(before, sampling.hints, sampling.seed);
  for (const int trial : kGuessedTrials) add(guesser.guess(trial));
  std::vector<RuntimeTrial> trials = both.run(inputs, kSecondsForMoreSamples);
  if (!trials.empty() && (!trials.front().before.is_loaded ||
                          std::ranges::any_of(trials, &RuntimeRun::ran, &RuntimeTrial::before)))
    return trials;
  inputs.clear();
  Samples samples(before, sampling);
  for (size_t i = 0; i < kMostFoundSamples && samples.at(i) != nullptr; ++i) add(samples.at(i)->inputs);
  if (inputs.empty()) add(samples.finder().guess());
  return both.run(inputs, kSecondsForMoreSamples);
} catch (const Error&) {
  return {};
}

/// How many samples the process that went ahead has found alike; 0 if they need a closer look.
std::optional<int> Consultation::calm_samples() {
  if (!ahead_) return 0;
  const std::optional<std::string> answer =
      ahead_->receive(std::max(options_.seconds - stopwatch_.seconds(), kSecondsOfGrace));
  ahead_.reset();
  if (!answer) stop_runtimes();
  return answer ? std::optional(from_bytes<int>(*answer)) : std::nullopt;
}

Measurement Consultation::measure(Samples& samples) {
  if (leading_runtime(sides_) == nullptr) return {};
  std::vector<std::vector<Tensor>> inputs;
  for (size_t i = 0; is_measured(samples, i); ++i) inputs.push_back(samples.at(i)->inputs);
  std::vector<OutputPair> outputs;
  for (const RuntimeTrial& trial : pair().run(inputs)) {
    if (!trial.after.ran()) return {};
    outputs.push_back({trial.before.outputs, trial.after.outputs});
  }
  Measurement measured = errors_between(sides_[0].functional, outputs);
  if (!measured.errors.empty()) measured_samples_ = static_cast<int>(outputs.size());
  return measured;
}

std::string Consultation::departure_on(const std::vector<Tensor>& inputs) const {
  if (!options_.explain || stored_bytes(sides_[0].graph) > kMostBytesToBisect) return "";
  for (const int side : {1, 0}) {
    const Graph& graph = sides_[side].functional;
    if (!sides_[side].has_runtime()) continue;
    const std::string found =
        first_departure(*sides_[side].runtime, graph, inputs_for(graph, sides_[0].functional, inputs));
    if (!found.empty()) return fmt::format("in {}, {}", side == 0 ? "BEFORE" : "AFTER", found);
  }
  return "";
}

void Consultation::review_refutation(const Failure& failure, RuntimeOpinion& opinion) const {
  const RuntimePair both = pair();
  const std::vector<RuntimeTrial> trials = failure.witness ? both.run({*failure.witness}) : run_samples(both);
  opinion.samples = static_cast<int>(std::ranges::count_if(trials, &RuntimeTrial::has_answer));
  if (opinion.samples == 0) {
    opinion.remark = silence_in(trials);
    return;
  }
  opinion.agrees = std::ranges::any_of(trials, [&](const RuntimeTrial& trial) {
    return trial.has_answer() && (!trial.after.ran() || trial.before.outputs != trial.after.outputs);
  });
  // The refutation stands: a runtime may leave out a cast, or compute what is undefined.
  if (!*opinion.agrees && !failure.output.empty() && failure.witness) {
    opinion.contradiction = failure.witness;
    opinion.departure = departure_on(*failure.witness);
  }
  opinion.remark = *opinion.agrees ? "shows the fault too" : "DISAGREES: it shows no difference";
}

void Consultation::search_samples(Verification& result, RuntimeOpinion& opinion) const {
  const RuntimePair both = pair();
  const std::vector<RuntimeTrial> trials = run_samples(both);
  for (const RuntimeTrial& trial : trials) {
    if (!trial.has_answer()) continue;
    ++opinion.samples;
    std::optional<Failure> failure = both.difference(trial);
    if (!failure) continue;
    opinion.agrees = false;
    opinion.remark =
        fmt::format("refutes the pair, which passproof alone would call '{}'", to_string(result.verdict));
    if (result.verdict < Verdict::Unsupported) opinion.contradiction = trial.inputs;
    opinion.departure = departure_on(trial.inputs);
    result = {.verdict = Verdict::Refuted,
              .failure = std::move(failure),
              .warnings = result.warnings,
              .assumptions = result.assumptions};
    return;
  }
  if (opinion.samples == 0) opinion.remark = silence_in(trials);
  if (opinion.samples > 0) opinion.agrees = true;
}

void Consultation::conclude(Verification& result) {
  const std::optional<int> calm = calm_samples();
  Runtime* leader = leading_runtime(sides_);
  if (leader == nullptr) return;
  RuntimeOpinion opinion{leader->name(), leader->version().value_or("")};
  for (const int side : {0, 1}) {
    Runtime* runtime = sides_[side].runtime;
    if (runtime == leader) continue;
    opinion.partner = fmt::format("{} in {}", side == 0 ? "BEFORE" : "AFTER",
                                  sides_[side].has_runtime()
                                      ? fmt::format("{} {}", runtime->name(), runtime->version().value_or(""))
                                      : "passproof's interpreter");
  }
  const FailureKind kind = result.failure ? result.failure->kind : FailureKind::Value;
  if (!calm || is_out_of_time()) {
    opinion.was_stopped = true;
  } else if (kind == FailureKind::Interface || kind == FailureKind::Multiplicity || !can_be_paired()) {
    opinion.remark = "has no opinion, since no run shows a fault of this kind";
  } else if (result.failure) {
    review_refutation(*result.failure, opinion);
  } else if (*calm + measured_samples_ > 0) {
    opinion.samples = *calm + measured_samples_;
    opinion.agrees = true;
  } else {
    search_samples(result, opinion);
  }
  opinion.was_stopped = opinion.was_stopped || (!opinion.agrees && is_out_of_time());
  if (opinion.was_stopped) opinion.remark = "was stopped before it had an opinion";
  if (measured_samples_ > 0 && !result.measured_on.empty()) result.measured_on += ", in " + opinion.name;
  result.runtime = std::move(opinion);
}

}  // namespace passproof
