#include "core/eval/least_sizes.h"

#include <algorithm>

#include "core/eval/infer.h"
#include "core/support/rejected.h"

namespace passproof {

bool fails_below(const Graph& graph, Assumptions assumptions, EmptyDims empty, const std::string& symbol,
                 int64_t least) try {
  int64_t& most = assumptions.most_sizes.try_emplace(symbol, kLargestDim).first->second;
  most = std::min(most, std::max<int64_t>(least, 0) - 1);
  const Facts facts = infer(graph, assumed_inputs(graph, assumptions, empty));
  return std::ranges::any_of(graph.outputs, [&](const Output& output) {
    return facts[output.value].undefined && !facts[output.value].undefined->unsupported;
  });
} catch (const Error&) {
  return false;
}

Facts inputs_from(const Sizes& least, const Graph& graph, const Assumptions& assumptions, EmptyDims empty) {
  Assumptions raised = assumptions;
  for (const auto& [symbol, size] : least) {
    kernel::demand(fails_below(graph, assumptions, empty, symbol, size),
                   "BEFORE need not fail where {} is below {}", symbol, size);
    raised.least_sizes[symbol] = std::max(raised.least_sizes[symbol], size);
  }
  return assumed_inputs(graph, raised, empty);
}

}  // namespace passproof
