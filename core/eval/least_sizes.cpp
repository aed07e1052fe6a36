#include "core/eval/least_sizes.h"
#include <algorithm>
#include "core/eval/infer.h"
#include "core/support/rejected.h"

namespace passproof {
namespace {

/// An input's dimension is narrowed only if that leaves it a size.
Facts narrowed(Facts inputs, const std::string& symbol, int64_t least, int64_t most) {
  for (Fact& input : inputs) {
    for (Dim& dim : input.type.dims ? std::span(*input.type.dims) : std::span<Dim>()) {
      if (dim.symbol_name() != symbol || symbol.empty() || least > dim.most() || most < dim.least()) continue;
      dim = Dim::symbol(symbol, std::max(least, dim.least()), dim.as_atom()->inputs,
                        std::min(most, dim.most()));
    }
  }
  return inputs;
}

}  // namespace

bool fails_below(const Graph& graph, const Facts& inputs, const std::string& symbol, int64_t least) try {
  const Facts facts = infer(graph, narrowed(inputs, symbol, 0, std::max<int64_t>(least, 0) - 1));
  return std::ranges::any_of(graph.outputs, [&](const Output& output) {
    return facts[output.value].undefined && !facts[output.value].undefined->unsupported;
  });
} catch (const InvalidGraph&) {
  return false;
}

Facts with_least_sizes(const Graph& graph, const Facts& inputs, const Sizes& least) {
  Facts raised = inputs;
  for (const auto& [symbol, size] : least) {
    kernel::demand(fails_below(graph, inputs, symbol, size), "BEFORE need not fail where {} is below {}",
                   symbol, size);
    raised = narrowed(std::move(raised), symbol, size, kLargestDim);
  }
  return raised;
}

}  // namespace passproof
