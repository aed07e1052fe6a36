#include "harness/cases/check.h"

#include <algorithm>

#include "core/ir/serialized.h"
#include "core/support/error.h"
#include "core/support/packing.h"
#include "harness/passes/change.h"
#include "harness/passes/runtimes.h"

namespace passproof {
namespace {

Failure failure_of(const Attempt& attempt) {
  return {attempt.end == Attempt::End::TimedOut ? FailureKind::Timeout : FailureKind::Crash,
          "the optimizer " + attempt.message()};
}

bool is_no_fault(const Attempt& attempt) {
  return attempt.end == Attempt::End::Declined || attempt.end == Attempt::End::Unjudged;
}

/// Whichever check meets them, these kinds break one of the basic properties.
const Property* broken_by(FailureKind kind, const Property* checked) {
  switch (kind) {
    case FailureKind::Crash:
    case FailureKind::Timeout:
      return &basic_properties()[0];
    case FailureKind::Invalid:
      return &basic_properties()[1];
    case FailureKind::Interface:
      return &basic_properties()[2];
    default:
      return checked;
  }
}

/// One pass on one graph.
class Stage {
 public:
  Stage(Pass& pass, Subject subject, const CheckOptions& options, Solver& solver, CaseResult& result)
      : pass_(pass), subject_(std::move(subject)), options_(options), solver_(solver), result_(result) {}

  /// The graph for the next pass; nothing if there is none to go on with.
  std::optional<Graph> run(bool is_last) && {
    if (is_model_) require_defined(samples_);
    std::optional<Graph> after;
    for (Call call = usual_call(); call.configuration < pass_.configurations; ++call.configuration) {
      std::optional<Rewrite> rewrite = apply(call);
      if (!rewrite || !check(*rewrite)) return std::nullopt;
      // Of a large graph, there had better not be one more copy.
      if (!is_last && !after) after = std::move(rewrite->after);
    }
    return after;
  }

 private:
  Call usual_call() const {
    Call call = options_.call;
    std::vector<std::vector<std::string>> samples;
    for (size_t i = 0; pass_.is_lossy && i < options_.sampling.hints.given.size(); ++i) {
      samples.emplace_back();
      for (size_t own = 0; const Tensor& tensor : options_.sampling.hints.given[i])
        samples[i].push_back(export_tensor(tensor, before_.values[before_.inputs.at(own++).value].name));
    }
    call.calibration = encode(samples);
    return call;
  }

  /// Of what the converter makes if it is told to leave these nodes alone.
  double error_if_kept(std::vector<std::string> nodes, VerifyOptions options) const {
    Call call = usual_call();
    call.off = std::move(nodes);
    call.recorded.reset();
    Attempt attempt;
    const std::optional<Rewrite> rewrite = pass_.apply(subject_, call, attempt);
    if (!rewrite) return HUGE_VAL;
    options.prove = false;
    options.written[1] = {.bytes = attempt.model};
    const Verification again = verify(before_, rewrite->after, options);
    const auto worst = std::ranges::max_element(again.errors, {}, &OutputError::relative);
    return again.failure ? HUGE_VAL : worst != again.errors.end() ? worst->relative : 0;
  }

  std::optional<Rewrite> apply(const Call& call) {
    std::optional<Rewrite> rewrite;
    guarded(basic_properties().front(), nullptr, [&]() -> Outcome {
      rewrite = pass_.apply(subject_, call, attempt_);
      if (rewrite || is_no_fault(attempt_)) return {};
      return {failure_of(attempt_)};
    });
    if (is_no_fault(attempt_)) {
      result_.declined = attempt_.end == Attempt::End::Declined && result_.verdict < Verdict::Unsupported;
      result_.weaken(Verdict::Unsupported, fmt::format("{} {}", pass_.name, attempt_.message()));
    }
    return rewrite;
  }

  Contract contract() const {
    Contract own = options_.contract;
    if (pass_.is_lossy) own.set_name("lossy");
    if (pass_.tools != nullptr && !is_model_)
      own.assumptions = with_sizes_from(pass_.tools->least_traced_size, std::move(own.assumptions), before_);
    return own.is_lossy && is_model_ && !std::isfinite(own.max_error) ? own.for_a_given_model() : own;
  }

  VerifyOptions verify_options(const Rewrite& rewrite) const {
    VerifyOptions options{.contract = contract(),
                          .sampling = options_.sampling,
                          .dump_smt = options_.dump_smt,
                          .dump_prefix = options_.dump_prefix,
                          .prove = options_.selects("EQ", Engine::Z3),
                          .counts_hazards = options_.counts_hazards,
                          .seconds = options_.proof_seconds};
    options.sampling.trials = VerifyOptions().sampling.trials;
    if (pass_.runtimes && attempt_.model != subject_.bytes && (rewrite.changed || is_model_)) {
      options.runtimes = pass_.runtimes->at(options_.call.lane);
      options.written = {{{.bytes = subject_.bytes}, {.bytes = attempt_.model}}};
    }
    if (pass_.is_lossy && is_model_ && options.contract.must_measure) {
      options.error_if_kept = [this, options](std::vector<std::string> nodes) {
        return error_if_kept(std::move(nodes), options);
      };
    }
    return options;
  }

  bool check(Rewrite& rewrite) {
    result_.changed = result_.changed || rewrite.changed;
    const Facts facts = infer(before_);
    Trial trial{before_,
                facts,
                rewrite.after,
                rewrite,
                samples_,
                solver_,
                {.empty_dims = options_.sampling.hints.empty_dims, .regroups = pass_.regroups},
                verify_options(rewrite),
                is_model_};
    const auto holds = [&](const Property& property) {
      return !property.check || guarded(property, &trial, [&] { return property.check(trial); });
    };
    if (!std::ranges::all_of(pass_.essentials, holds)) return false;
    if (options_.wants_traits && rewrite.changed && rewrite.traits.empty())
      rewrite.traits = change_between(before_, rewrite.after).traits;
    std::ranges::copy(rewrite.traits, std::back_inserter(result_.traits));
    if (result_.hazard.empty()) result_.hazard = trial.hazard;
    bool is_all_asked = true;
    for (const Property& property : pass_.properties) {
      if (!options_.selects(property.name, property.engine)) {
        is_all_asked = is_all_asked && property.engine != Engine::Z3;
      } else if (!holds(property)) {
        return false;
      }
    }
    result_.weaken(is_all_asked ? trial.shown : Verdict::Tested,
                   is_all_asked ? "" : "no proof was asked for");
    result_.measured = trial.measured;
    return true;
  }

  /// Some properties run the pass's code too, so any of them may meet its errors. False on a failure.
  template <class Check>
  bool guarded(const Property& property, const Trial* trial, Check check) {
    const Property* checked = &property;
    Outcome outcome;
    try {
      outcome = check();
    } catch (const PassError& error) {
      checked = &basic_properties().front();
      outcome.failure = {FailureKind::Property,
                         fmt::format("the pass rejects a valid graph: {}", error.what())};
    } catch (const InvalidGraph& error) {
      result_.changed = true;
      trial = nullptr;
      outcome.failure = {FailureKind::Invalid, fmt::format("the result is invalid: {}", error.what())};
    }
    if (outcome.failure) {
      const Property& broken = *broken_by(outcome.failure->kind, checked);
      refute(broken, *std::move(outcome.failure), trial != nullptr ? &trial->after : nullptr);
      return false;
    }
    if (outcome.unproved.empty()) return true;
    result_.unproved_property = property.name;
    if (pass_.has_postconditions) {
      result_.weaken(Verdict::Tested, fmt::format("{}: {}", property.name, outcome.unproved));
    } else {
      result_.weaken(trial->shown, outcome.unproved);
    }
    return true;
  }

  void refute(const Property& broken, Failure failure, const Graph* after) {
    if (pass_.has_postconditions && !options_.selects(broken.name, broken.engine)) {
      return result_.weaken(Verdict::Unsupported,
                            fmt::format("{} fails, so the chosen properties cannot be checked", broken.name));
    }
    // An optimizer's crash counts only on a graph that has a meaning, and its reproducer needs inputs.
    if (!failure.witness && pass_.tools != nullptr) {
      require_defined(samples_);
      if (samples_.at(0) != nullptr) failure.witness = samples_.at(0)->inputs;
    }
    result_.verdict = Verdict::Refuted;
    const FailureKind kind = failure.kind;
    result_.finding = {{pass_.name, broken.name, kind},
                       std::move(failure),
                       before_,
                       after != nullptr ? std::optional(*after) : std::nullopt,
                       &pass_,
                       std::move(attempt_),
                       contract()};
  }

  Pass& pass_;
  const Subject subject_;
  const Graph& before_ = subject_.graph;
  const CheckOptions& options_;
  const bool is_model_ = !options_.model_file.empty();
  Solver& solver_;
  CaseResult& result_;
  Samples samples_{before_, options_.sampling};
  Attempt attempt_;
};

}  // namespace

CaseResult check_case(const Pipeline& pipeline, Graph graph, const CheckOptions& options) {
  CaseResult result;
  Solver solver(options.dump_smt, options.dump_prefix);
  std::optional<Graph> current = std::move(graph);
  try {
    for (size_t i = 0; current && i < pipeline.size(); ++i) {
      Subject subject = pipeline[i]->receive(*std::move(current), !options.model_file.empty(),
                                             i == 0 ? options.model_file : "");
      current =
          Stage(*pipeline[i], std::move(subject), options, solver, result).run(i + 1 == pipeline.size());
    }
  } catch (const NeverDefined& error) {
    // It is the user's mistake in a model, and ours in a generated graph.
    if (!options.model_file.empty()) throw;
    result.weaken(Verdict::Unsupported, error.what());
  }
  return result;
}

Graph run_passes(const Pipeline& pipeline, Graph graph, const Call& call, Path file) {
  for (Pass* pass : pipeline) {
    Attempt attempt;
    std::optional<Rewrite> rewrite;
    try {
      rewrite = pass->apply(pass->receive(std::move(graph), false, std::exchange(file, {})), call, attempt);
    } catch (const InvalidGraph& error) {
      throw PassError("{}: the result is invalid: {}", pass->name, error.what());
    }
    if (is_no_fault(attempt)) throw Unsupported("{} {}", pass->name, attempt.message());
    if (!rewrite) throw PassError("{}: {}", pass->name, failure_of(attempt).message);
    graph = std::move(rewrite->after);
  }
  return graph;
}

}  // namespace passproof
