#include "harness/passes/optimizer.h"

#include <string>

#include "core/eval/validate.h"
#include "harness/passes/change.h"

namespace passproof {
namespace {

/// The pass has made the tracer fix a size, or guard on one.
bool narrows_sizes(const Graph& sent, const Graph& given) {
  const auto has_its_sizes = [&](const Input& own, const Input& traced) {
    const auto dims_in = [](const Graph& graph, const Input& input) {
      return graph.values[input.value].declared.value_or(Type{}).dims.value_or(Dims{});
    };
    return std::ranges::equal(dims_in(sent, own), dims_in(given, traced), {}, &Dim::is_constant,
                              &Dim::is_constant);
  };
  return given.assumed != sent.assumed || !std::ranges::equal(sent.inputs, given.inputs, has_its_sizes);
}

Verification verify_as_given(const Trial& trial) {
  const Graph& given = trial.rewrite.given ? *trial.rewrite.given : trial.before;
  const Meanings& meanings = trial.verify_options.contract.meanings;
  if (!meanings.concern(given, trial.after)) return verify(given, trial.after, trial.verify_options);
  Graph before = given;
  Graph after = trial.after;
  assume_definitions(before, after, meanings.definitions);
  if (meanings.world > 0) dialect_of(before, after).spread(before, after, meanings.world);
  Verification verification = verify(before, after, trial.verify_options);
  // That of several ranks is no input of the graph itself.
  if (verification.failure && before.inputs.size() != given.inputs.size())
    verification.failure->witness.reset();
  return verification;
}

Outcome verify_rewrite(Trial& trial) {
  // Most generated graphs come back as they were, and need no run.
  if (!trial.rewrite.changed && !trial.is_model) {
    if (const auto theorem =
            prove(trial.rewrite.given ? *trial.rewrite.given : trial.before, trial.after, {}, trial.solver)
                .theorem) {
      trial.shown = verdict_of(*theorem);
      return {};
    }
  }
  Verification verification = verify_as_given(trial);
  if (trial.is_model && verification.verdict < Verdict::Bounded && trial.rewrite.given &&
      narrows_sizes(trial.before, *trial.rewrite.given)) {
    verification.verdict = Verdict::Bounded;
    verification.blocker =
        "the pass or its form guards on the sizes, so the proof is only for those that pass";
  }
  trial.shown = verification.verdict;
  if (const auto worst = std::ranges::max_element(verification.errors, {}, &OutputError::relative);
      worst != verification.errors.end() && !verification.measured_on.empty())
    trial.measured = fmt::format("the error of '{}' is {:.2g} on {}", worst->name, worst->relative,
                                 verification.measured_on);
  if (verification.failure) verification.failure->remedy = to_string(verification.accuracy);
  if (!verification.failure && !verification.hazards.empty())
    trial.hazard = verification.hazards.front().message;
  if (!verification.failure && !verification.unmeasured.empty() && trial.is_model) {
    trial.shown = Verdict::Unsupported;
    return {.unproved = verification.unmeasured};
  }
  return {std::move(verification.failure), trial.shown <= Verdict::Approximates ? "" : verification.blocker};
}

}  // namespace

const Property& same_meaning() {
  static const Property property{"EQ", Engine::Z3, "The result means the same, as 'verify' decides it.",
                                 verify_rewrite};
  return property;
}

Optimizer::Optimizer(const Tools& spoken) {
  tools = answer_tools = &spoken;
  essentials = {same_meaning()};
}

Subject Optimizer::receive(Graph graph, bool /*is_model*/, const Path& file) const {
  if (std::optional<std::string> bytes = tools->whole_file(file))
    return {std::move(graph), *std::move(bytes)};
  std::string bytes = tools->hand_over(graph);
  if (!tools->exchanges_files) return {std::move(graph), std::move(bytes)};
  // Writing may rename a value or add an Identity, for which the optimizer must not be blamed.
  return {tools->take_back(bytes), std::move(bytes)};
}

std::optional<Rewrite> Optimizer::apply(const Subject& subject, const Call& call, Attempt& attempt) {
  attempt = call.recorded ? *call.recorded : optimize(subject.bytes, call);
  if (attempt.end == Attempt::End::Invalid) throw InvalidGraph("{}", attempt.message());
  if (attempt.end != Attempt::End::Finished) return std::nullopt;
  if (attempt.model == subject.bytes) return Rewrite{.after = subject.graph, .traits = attempt.reached};
  Rewrite rewrite;
  try {
    rewrite.after = answer_tools->take_back(attempt.model);
    if (!attempt.given.empty()) rewrite.given = tools->dialect.read(attempt.given, {});
  } catch (const InputError& error) {
    throw InvalidGraph("{}", error.what());
  }
  // Python gets a buffer that is written to as an input like any other.
  const auto take_initializers = [&](Graph& graph) {
    for (size_t i = 0; i < std::min(graph.inputs.size(), subject.graph.inputs.size()); ++i)
      graph.inputs[i].fallback = subject.graph.inputs[i].fallback;
  };
  if (!answer_tools->exchanges_files) take_initializers(rewrite.after);
  if (rewrite.given) {
    take_initializers(*rewrite.given);
    std::ranges::copy(subject.graph.assumed, std::back_inserter(rewrite.given->assumed));
    std::ranges::copy(subject.graph.definitions, std::back_inserter(rewrite.given->definitions));
  }
  validate(rewrite.after);
  Change change = change_between(rewrite.given ? *rewrite.given : subject.graph, rewrite.after);
  rewrite.changed = change.any;
  rewrite.traits = std::move(change.traits);
  std::ranges::copy(attempt.reached, std::back_inserter(rewrite.traits));
  return rewrite;
}

}  // namespace passproof
