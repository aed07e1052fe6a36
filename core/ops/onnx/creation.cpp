// Operators that make a tensor from a few numbers.

#include "core/ops/families.h"
#include "core/ops/kernel.h"

namespace passproof {
namespace {

void constant(OpCall& op) { op.set(0, op.node().payload()); }

Tensor filler(const OpCall& op) {
  const auto* value = op.node().attribute<Tensor>("value");
  check(value == nullptr || value->size() == 1, "attribute 'value' must have one element");
  return value != nullptr ? *value : Tensor(DType::F32, {});
}

void constant_of_shape_shape(OpCall& op) {
  op.result(0).type.dtype = filler(op).dtype();
  op.set_dims(0, op.list(0, 0));
}

void constant_of_shape(OpCall& op) { copy_strided(op.out(), filler(op), 0, Shape(op.out().rank())); }

void range_shape(OpCall& op) {
  op.set_rank(0, 1);
  for (int slot = 0; slot < 3; ++slot) op.require_single(slot);
  if (!is_integer(op.dtype(0))) {
    const DType precision = op.in(0).dtype() == DType::F64 ? DType::F64 : DType::F32;
    const double span = round_to(precision, op.in(1).real(0) - op.in(0).real(0));
    const double count = std::ceil(round_to(precision, span / op.in(2).real(0)));
    op.require(std::abs(count) < 0x1p62, "the number of elements is not finite");
    return op.set_dims(0, {static_cast<int64_t>(std::max(count, 0.0))});
  }
  const Dim span = op.scalar(1) - op.scalar(0);
  const Dim step = op.scalar(2);
  op.require(step != 0, "the step is 0");
  op.set_dims(0, {max(fixed(step) > 0 ? ceil_div(span, step) : ceil_div(-span, -step), 0)});
}

void range(OpCall& op) {
  Tensor& out = op.out();
  with_lane(out.dtype(), [&]<class Lane>(Lane) {
    const auto start = op.in(0).get<Lane>(0);
    const auto step = op.in(2).get<Lane>(0);
    for (int64_t i = 0; i < out.size(); ++i) out.set(i, start + static_cast<Lane>(i) * step);
  });
}

// A runtime may add the step again and again.
std::vector<double> slack_of_range(OpCall& op) {
  const Tensor& out = op.out();
  std::vector<double> slack(out.size());
  for (int64_t i = 1; i < out.size(); ++i)
    slack[i] = slack[i - 1] + unit_roundoff(out.dtype()) * std::abs(out.real(i));
  return slack;
}

}  // namespace

OpList creation_ops() {
  return {
      {"Constant", "-> _", "value:tensor!", constant, nullptr, kFinite, 1},
      {"ConstantOfShape", "i64! -> _", "value:tensor", constant_of_shape_shape, constant_of_shape, kFinite,
       9},
      with_slack({"Range", "T:float|i16|index!, T!, T! -> T", "stash_type:int=1@27+", range_shape, range,
                  kFinite, 11},
                 slack_of_range),
  };
}

}  // namespace passproof
