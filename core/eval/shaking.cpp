#include "core/eval/shaking.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/eval/evaluate.h"
#include "core/eval/signature.h"

namespace passproof {
namespace {

Tensor shaken(const Tensor& tensor, Random& random, bool spare_whole_numbers) {
  if (!is_float(tensor.dtype())) return tensor;
  Tensor result(tensor.dtype(), tensor.shape());
  const double largest = largest_finite(tensor.dtype());
  const double reach = 4 * unit_roundoff(tensor.dtype());
  std::array<double, 1024> block;
  for (int64_t start = 0; start < tensor.size(); start += std::ssize(block)) {
    const std::span values(block.data(), std::min(std::ssize(block), tensor.size() - start));
    tensor.load(start, 1, std::ssize(values), values.data());
    for (double& value : values) {
      if (!std::isfinite(value) || (spare_whole_numbers && value == std::trunc(value))) continue;
      // A mask at the end of the type's range must not turn into an infinity.
      value = std::clamp(value + value * reach * (2 * random.unit() - 1), -largest, largest);
    }
    result.store(start, std::ssize(values), values.data());
  }
  return result;
}

/// Small whole numbers, on which an elementwise operator has nothing to round.
bool is_countable(const Fact* fact) {
  for (int64_t at = 0; fact != nullptr && is_float(fact->type.dtype) && at < fact->value.size(); ++at) {
    const double value = fact->value.real(at);
    if (value != std::trunc(value) || std::abs(value) * unit_roundoff(fact->type.dtype) >= 1) return false;
  }
  return true;
}

}  // namespace

// Whole numbers are almost always exact, as an exponent or a size is. But even exact ones may be added in
// another order.
Tensor shaken_operand(OpCall& op, int slot) {
  const OpDef& def = *op.node().def;
  const bool may_be_added = slot == 0 && !def.has(kElementwise) && !def.parsed->operand(0).shape_relevant;
  return shaken(op.in(slot), *op.evaluation().jitter, !may_be_added);
}

void run_shaken(OpCall& op) {
  const std::vector<const Fact*> steady = op.operands();
  Facts operands(op.operand_count());
  for (int slot = 0; slot < op.operand_count(); ++slot) {
    if (op.has(slot)) op.operands()[slot] = &(operands[slot] = Fact::of(shaken_operand(op, slot)));
  }
  op.node().def->run(op);
  const bool is_exact = op.node().def->has(kElementwise) && op.operand_count() == 2 &&
                        std::ranges::all_of(op.operands(), is_countable) && is_countable(&op.result(0));
  for (int index = 0; !is_exact && index < op.result_count(); ++index)
    op.out(index) = shaken(op.out(index), *op.evaluation().jitter, false);
  op.operands() = steady;
}

void loosen(OpCall& op) {
  const std::vector<double> slack = op.node().def->slack(op);
  Tensor& result = op.out();
  const double largest = largest_finite(result.dtype());
  for (int64_t at = 0; at < result.size(); ++at) {
    const double moved = result.real(at) + slack[at] * (2 * op.evaluation().jitter->unit() - 1);
    if (std::isfinite(moved)) result.set(at, std::clamp(moved, -largest, largest));
  }
}

}  // namespace passproof
