#include "harness/passes/optimizer.h"

#include <string>

#include "core/eval/validate.h"
#include "harness/passes/change.h"

namespace passproof {
namespace {

Outcome verify_rewrite(Trial& trial) {
  // Most generated graphs come back as they were, and need no run.
  if (!trial.rewrite.changed && !trial.is_model) {
    if (const auto theorem = prove(trial.before, trial.after, {}, trial.solver).theorem) {
      trial.shown = verdict_of(*theorem);
      return {};
    }
  }
  Verification verification = verify(trial.before, trial.after, trial.verify_options);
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
  } catch (const InputError& error) {
    throw InvalidGraph("{}", error.what());
  }
  // Python gets a buffer that is written to as an input like any other.
  for (size_t i = 0; !answer_tools->exchanges_files &&
                     i < std::min(rewrite.after.inputs.size(), subject.graph.inputs.size());
       ++i)
    rewrite.after.inputs[i].fallback = subject.graph.inputs[i].fallback;
  validate(rewrite.after);
  Change change = change_between(subject.graph, rewrite.after);
  rewrite.changed = change.any;
  rewrite.traits = std::move(change.traits);
  std::ranges::copy(attempt.reached, std::back_inserter(rewrite.traits));
  return rewrite;
}

}  // namespace passproof
