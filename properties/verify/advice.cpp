#include "properties/verify/advice.h"

#include <algorithm>

#include "core/eval/interface.h"
#include "core/eval/roundings.h"
#include "core/support/clock.h"
#include "properties/extensions/extensions.h"
#include "properties/refuter/mask_kinds.h"

namespace passproof {
namespace {

constexpr double kSecondsForAdvice = 10;

/// The dimensions that AFTER fixes.
void add_fixed_dims(const Graph& before, const Graph& after, Assumptions& assumptions) {
  const Facts old_inputs = arguments_for(before, after, input_facts(before));
  const Facts new_inputs = input_facts(after);
  for (size_t i = 0; i < new_inputs.size(); ++i) {
    const Dims old_dims = old_inputs[i].type.dims.value_or(Dims{});
    const Dims new_dims = new_inputs[i].type.dims.value_or(Dims{});
    for (size_t axis = 0; old_dims.size() == new_dims.size() && axis < old_dims.size(); ++axis) {
      if (new_dims[axis].is_constant() && !old_dims[axis].symbol_name().empty())
        assumptions.dims.emplace(old_dims[axis].symbol_name(), new_dims[axis]);
    }
  }
}

bool has_mask(const Graph& graph) {
  const std::optional<kernel::Opened> open =
      kernel::opened(graph, input_facts(graph), {.layers = true}, true);
  return open && std::ranges::any_of(open->graph.nodes,
                                     [](const Node& node) { return node.is(prim::MaskedSoftmax); });
}

void add_masks(const Graph& before, const Graph& after, Assumptions& assumptions) {
  if (!has_mask(before) && !has_mask(after)) return;
  assumptions.masks = true;
  for (const Input& input : before.inputs) {
    const Value& value = before.values[input.value];
    if (is_mask(value) && is_integer(value.declared.value_or(Type{}).dtype))
      assumptions.ranges.emplace(value.name, std::pair(0, 1));
  }
}

}  // namespace

std::string advice_on(const Verification& result, const BothGraphs& given, const BothGraphs& compared,
                      const VerifyOptions& options) try {
  const auto& [before, after] = compared;
  if (is_out_of_time() && !result.failure &&
      (result.verdict > Verdict::Approximates || !result.unmeasured.empty()))
    return "allow it more time";
  if (result.verdict <= Verdict::Approximates || is_out_of_time()) return "";
  if (result.failure && result.failure->kind == FailureKind::Interface && !result.failure->witness &&
      !result.failure->is_about_memory && !options.contract.is_lossy && !has_roundings(after))
    return std::string(kAdviceOnInterfaces);
  // Each piece of advice is tried out first.
  const auto holds_under = [&](const Contract& contract) {
    const Verification other = verify(given.before, given.after,
                                      {.contract = contract,
                                       .sampling = options.sampling,
                                       .seconds = kSecondsForAdvice,
                                       .matching = options.matching,
                                       .runtimes = options.runtimes,
                                       .written = options.written});
    return other.verdict <= Verdict::Approximates && other.unmeasured.empty();
  };
  const auto renamed = [&](std::string_view word) {
    Contract contract = options.contract;
    contract.set_name(word);
    return contract;
  };
  if (!options.contract.is_lossy && has_roundings(after) && holds_under(renamed("lossy")))
    return "the graphs differ only in where they round, so judge them with --floats lossy";
  if (result.failure && result.failure->kind == FailureKind::Hazard)
    return options.contract.hazards == Hazards::Refute && holds_under(renamed("real"))
               ? "if no such input can occur, prove it over the reals alone with --floats real"
               : "";
  // No assumption brings a weight back.
  if (result.failure && !result.changed_weight.empty()) return "";
  Contract narrower = options.contract;
  add_fixed_dims(before, after, narrower.assumptions);
  if (options.contract.floats == Floats::Real) add_masks(before, after, narrower.assumptions);
  const std::vector<std::string> flags = narrower.assumptions.flags();
  if (flags != options.contract.assumptions.flags() && holds_under(narrower))
    return "it is proved with" + Contract{.assumptions = narrower.assumptions}.flags();
  if (!result.unmeasured.empty()) return "";
  if (result.verdict == Verdict::Unsupported && options.contract.is_lossy && !result.errors.empty())
    return "the measured error is all that is known; for a proof, leave that operator out of the conversion";
  if (result.verdict == Verdict::Unsupported && crosses_dialects(given.before, given.after) &&
      options.runtimes[0] == nullptr)
    return "compare runs of the two in their own runtimes with --runtime required";
  if (result.verdict == Verdict::Bounded)
    return "pin the sizes that you ship with --dim, or accept this with --require bounded";
  return result.verdict == Verdict::Tested
             ? "try your own samples with --inputs, and accept this with --require tested"
             : "";
} catch (const InputError&) {
  return "";
}

}  // namespace passproof
