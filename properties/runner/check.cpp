#include "properties/runner/check.h"

#include "core/ir/error.h"
#include "properties/kernel/flatten.h"
#include "properties/runner/check_optimizer.h"
#include "properties/verify.h"

namespace passproof {
namespace {

/// One pass on one graph.
class Stage {
 public:
  Stage(const Suite& suite, Graph graph, const CheckOptions& options, Solver& solver, CaseResult& result)
      : suite_(suite),
        before_(with_origins(std::move(graph))),
        options_(options),
        solver_(solver),
        result_(result) {}

  /// The graph for the next pass; nothing if there is none to go on with.
  std::optional<Graph> run(bool is_last) && {
    if (options_.is_model) require_defined(samples_);
    std::optional<Rewrite> rewrite = check(suite_.apply);
    if (!rewrite) return std::nullopt;
    // Of a large graph, there had better not be one more copy.
    std::optional<Graph> after = is_last ? std::nullopt : std::optional(std::move(rewrite->after));
    rewrite.reset();
    if (suite_.apply_otherwise && !check(suite_.apply_otherwise)) return std::nullopt;
    return after;
  }

 private:
  /// Nothing on a failure.
  std::optional<Rewrite> check(const std::function<Rewrite(const Graph&)>& apply) {
    Rewrite rewrite;
    const bool applied = guarded(basic_properties().front(), nullptr, [&] {
      rewrite = apply(before_);
      return Outcome{};
    });
    if (!applied) return std::nullopt;
    result_.changed = result_.changed || rewrite.changed;
    Trial trial{before_,
                facts_,
                rewrite.after,
                rewrite,
                samples_,
                solver_,
                {.empty_dims = options_.sampling.hints.empty_dims, .regroups = suite_.regroups}};
    return check_properties(trial) ? std::optional(std::move(rewrite)) : std::nullopt;
  }

  bool check_properties(Trial& trial) {
    for (const Property& property : basic_properties()) {
      if (property.check && !guarded(property, &trial.after, [&] { return property.check(trial); }))
        return false;
    }
    bool is_all_asked = true;
    for (const Property& property : suite_.properties) {
      if (!options_.selects(property.name, property.engine)) {
        is_all_asked = is_all_asked && property.engine != Engine::Z3;
      } else if (!guarded(property, &trial.after, [&] { return property.check(trial); })) {
        return false;
      }
    }
    const bool has_theorem = is_all_asked && trial.proof && trial.proof->theorem;
    result_.weaken(has_theorem ? verdict_of(*trial.proof->theorem) : Verdict::Tested,
                   "no proof was asked for");
    return true;
  }

  /// Some properties run the pass's code too, so any of them may meet its errors. False on a failure.
  template <class Check>
  bool guarded(const Property& property, const Graph* after, Check check) {
    const Property* broken = &property;
    Outcome outcome;
    try {
      outcome = check();
    } catch (const PassError& error) {
      broken = &basic_properties()[0];
      outcome.failure = {FailureKind::Property,
                         fmt::format("the pass rejects a valid graph: {}", error.what())};
    } catch (const InvalidGraph& error) {
      broken = &basic_properties()[1];
      outcome.failure = {FailureKind::Invalid, fmt::format("the result is invalid: {}", error.what())};
    }
    if (!outcome.unproved.empty())
      result_.weaken(Verdict::Tested, fmt::format("{}: {}", property.name, outcome.unproved));
    if (!outcome.failure) return true;
    if (!options_.selects(broken->name, broken->engine)) {
      result_.weaken(Verdict::Unsupported,
                     fmt::format("{} fails, so the chosen properties cannot be checked", broken->name));
      return false;
    }
    result_.verdict = Verdict::Refuted;
    result_.finding = {{suite_.name, broken->name, outcome.failure->kind},
                       *std::move(outcome.failure),
                       before_,
                       std::nullopt,
                       &suite_};
    if (after != nullptr && broken->name != "WF") result_.finding->after = *after;
    return false;
  }

  const Suite& suite_;
  const Graph before_;
  const CheckOptions& options_;
  Solver& solver_;
  CaseResult& result_;
  const Facts facts_ = infer(before_);
  Samples samples_{before_, options_.sampling};
};

}  // namespace

CaseResult check_case(const Pipeline& pipeline, Graph graph, const CheckOptions& options) {
  CaseResult result;
  Solver solver(options.dump_smt, options.dump_prefix);
  std::optional<Graph> current = std::move(graph);
  for (const Suite* const& suite : pipeline) {
    if (!current) break;
    if (options.is_model && suite->prepare) current = suite->prepare(*std::move(current));
    current =
        suite->optimizer
            ? check_optimizer(*suite, *current, options, result)
            : Stage(*suite, *std::move(current), options, solver, result).run(&suite == &pipeline.back());
  }
  return result;
}

Graph run_passes(const Pipeline& pipeline, Graph graph, const Call& call) {
  for (const Suite* suite : pipeline) {
    graph = suite->optimizer ? run_optimizer(*suite, graph, call)
                             : suite->apply(with_origins(std::move(graph))).after;
  }
  return graph;
}

}  // namespace passproof
