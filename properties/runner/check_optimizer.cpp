#include "properties/runner/check_optimizer.h"

#include "core/io/onnx.h"
#include "core/ir/validate.h"
#include "core/support/subprocess.h"
#include "properties/optimizers/change.h"
#include "properties/verify.h"

namespace passproof {
namespace {

const Property& property_broken_by(FailureKind kind) {
  switch (kind) {
    case FailureKind::Crash:
    case FailureKind::Timeout:
      return basic_properties()[0];
    case FailureKind::Invalid:
      return basic_properties()[1];
    case FailureKind::Interface:
      return basic_properties()[2];
    default:
      return optimizer_properties()[0];
  }
}

/// Fills in `after` if the optimizer gave a valid graph.
std::optional<Failure> read_result(const Attempt& attempt, std::optional<Graph>& after) {
  if (attempt.end != Attempt::End::Finished) {
    return Failure{attempt.end == Attempt::End::TimedOut ? FailureKind::Timeout : FailureKind::Crash,
                   "the optimizer " + attempt.message};
  }
  try {
    Graph graph = import_onnx(attempt.model);
    validate(graph);
    after = std::move(graph);
    return std::nullopt;
  } catch (const Unsupported&) {
    throw;
  } catch (const Error& error) {
    return Failure{FailureKind::Invalid, fmt::format("the result is invalid: {}", error.what())};
  }
}

class OptimizerStage {
 public:
  OptimizerStage(const Suite& suite, const Graph& graph, const CheckOptions& options, CaseResult& result)
      : suite_(suite), options_(options), result_(result) {
    const std::string model = export_onnx(graph);
    // Export may rename a value or add an Identity, for which the optimizer must not be blamed.
    before_ = import_onnx(model);
    attempt_ = options.recorded ? *options.recorded : suite.optimizer->optimize(model, options.call);
    is_untouched_ = attempt_.model == model;
  }

  std::optional<Graph> run() && {
    if (attempt_.end == Attempt::End::Declined) {
      result_.declined = true;
      result_.weaken(Verdict::Unsupported, fmt::format("{} {}", suite_.name, attempt_.message));
      return std::nullopt;
    }
    if (is_untouched_ && suite_.properties.empty() && is_plainly_kept(before_)) return std::move(before_);
    try {
      std::optional<Failure> failure = read_result(attempt_, after_);
      result_.changed = result_.changed || (failure && failure->kind == FailureKind::Invalid);
      if (!failure) failure = judge();
      if (!failure) failure = check_properties();
      if (!failure) return std::move(after_);
      refute(*std::move(failure));
    } catch (const InputError& error) {
      // BEFORE is never defined: the user's mistake in a model, and ours in a generated graph.
      if (options_.is_model) throw;
      result_.weaken(Verdict::Unsupported, error.what());
    }
    return std::nullopt;
  }

 private:
  /// Most generated graphs come back as they were, and need no run.
  bool is_plainly_kept(const Graph& after) const {
    Solver solver;
    return !options_.is_model && prove(before_, after, {}, solver).theorem.has_value();
  }

  std::optional<Failure> judge() {
    const Change change = change_between(before_, *after_);
    result_.changed = result_.changed || change.any;
    result_.traits.insert(result_.traits.end(), change.traits.begin(), change.traits.end());
    if (!change.any && is_plainly_kept(*after_)) return std::nullopt;
    VerifyOptions options{.contract = options_.contract};
    const int trials = options.sampling.trials;
    options.sampling = options_.sampling;
    options.sampling.trials = trials;
    options.prove = options_.selects("EQ", Engine::Z3);
    options.dump_smt = options_.dump_smt;
    options.dump_prefix = options_.dump_prefix;
    const Deadline deadline(options_.proof_seconds);
    Verification verification = verify(before_, *after_, options);
    if (!verification.failure) result_.weaken(verification.verdict, verification.blocker);
    return std::move(verification.failure);
  }

  /// Those that a user has added to a pass of their own.
  std::optional<Failure> check_properties() {
    if (suite_.properties.empty()) return std::nullopt;
    const Facts facts = infer(before_);
    Rewrite rewrite;
    Samples samples(before_, options_.sampling);
    Solver solver;
    Trial trial{before_, facts, *after_, rewrite, samples, solver};
    for (const Property& property : suite_.properties) {
      if (std::optional<Failure> failure = property.check(trial).failure) {
        broken_ = &property;
        return failure;
      }
    }
    return std::nullopt;
  }

  void refute(Failure failure) {
    // A crash counts only on a graph that has a meaning, and a reproducer needs inputs.
    if (!failure.witness) {
      Samples samples(before_, options_.sampling);
      require_defined(samples);
      if (samples.at(0) != nullptr) failure.witness = samples.at(0)->inputs;
    }
    result_.verdict = Verdict::Refuted;
    const Property& broken = broken_ != nullptr ? *broken_ : property_broken_by(failure.kind);
    const Symptom symptom{suite_.name, broken.name, failure.kind};
    result_.finding = {symptom, std::move(failure),  std::move(before_), std::move(after_),
                       &suite_, std::move(attempt_), options_.contract};
  }

  const Suite& suite_;
  const CheckOptions& options_;
  CaseResult& result_;
  Graph before_;
  Attempt attempt_;
  bool is_untouched_ = false;
  std::optional<Graph> after_;
  const Property* broken_ = nullptr;
};

}  // namespace

const std::vector<Property>& optimizer_properties() {
  static const std::vector<Property> properties{
      {"EQ", Engine::Z3, "The result means the same, as 'verify' decides it.", nullptr}};
  return properties;
}

std::optional<Graph> check_optimizer(const Suite& suite, const Graph& graph, const CheckOptions& options,
                                     CaseResult& result) {
  return OptimizerStage(suite, graph, options, result).run();
}

Graph run_optimizer(const Suite& suite, const Graph& graph, const Call& call) {
  const Attempt attempt = suite.optimizer->optimize(export_onnx(graph), call);
  if (attempt.end == Attempt::End::Declined) throw Unsupported("{} {}", suite.name, attempt.message);
  std::optional<Graph> after;
  if (const std::optional<Failure> failure = read_result(attempt, after))
    throw PassError("{}: {}", suite.name, failure->message);
  return *std::move(after);
}

}  // namespace passproof
