// Operators that make a tensor from a few numbers.

#include <array>
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

void constant(OpCall& op) { op.set(0, op.node().payload()); }

Tensor filler(const OpCall& op) {
  const auto* value = op.given<Tensor>("value");
  check(value == nullptr || value->size() == 1, "attribute 'value' must have one element");
  return value != nullptr ? *value : Tensor(DType::F32, {});
}

void constant_of_shape_shape(OpCall& op) {
  op.result(0).type.dtype = filler(op).dtype();
  op.contest(is_narrow(op.result(0).type.dtype),
             "ConstantOfShape: the value is of a narrow type, which onnxruntime refuses"_contested);
  op.leave_open(op.rank(0) != 1, "Any: an operand that should be a list has another rank"_contested);
  op.set_dims(0, op.list(0, 0));
}

void constant_of_shape(OpCall& op) { copy_strided(op.out(), filler(op), 0, Shape(op.out().rank())); }

void uninitialized_shape(OpCall& op) {
  op.result(0).type.dtype = dtype_numbered(op.integer("dtype"));
  op.set_dims(0, op.list(0, 0));
}

void uninitialized(OpCall& op) {
  const std::optional<double> garbage = op.evaluation().garbage;
  if (!garbage) throw Unsupported("nothing has written its elements");
  op.evaluation().has_garbage = true;
  const DType type = op.result(0).type.dtype;
  // Two tensors need not hold the same.
  const double contents = (is_float(type) || !std::isnan(*garbage) ? *garbage : 7) *
                          static_cast<double>(1 + op.integer("number") % 16);
  copy_strided(op.out(), Tensor::scalar(type, contents), 0, Shape(op.out().rank()));
}

/// The exact length, which runtimes miss where they round the span or the quotient across a whole number.
int64_t length_of_float_range(const OpCall& op) {
  const auto [start, limit, step] = std::array{op.in(0).real(0), op.in(1).real(0), op.in(2).real(0)};
  const long double exact = std::ceil((static_cast<long double>(limit) - start) / step);
  op.require(std::abs(exact) < 0x1p62, "the number of elements is not finite");
  bool is_settled = true;
  for (const DType spans : {op.dtype(0), DType::F64}) {
    for (const DType divides : {op.dtype(0), DType::F64}) {
      const double count = std::ceil(round_to(divides, round_to(spans, limit - start) / step));
      is_settled = is_settled && std::max<long double>(count, 0) == std::max<long double>(exact, 0);
    }
  }
  op.contest_sizes(!is_settled,
                   "Range: the length hangs on how the span and the quotient are rounded"_contested);
  return static_cast<int64_t>(std::max<long double>(exact, 0));
}

void range_shape(OpCall& op) {
  op.set_rank(0, 1);
  for (int slot = 0; slot < 3; ++slot) op.require_scalar(slot);
  if (!is_integer(op.dtype(0))) return op.set_dims(0, {length_of_float_range(op)});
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
      {"Constant", "-> _", "value:tensor", constant, nullptr, kFinite, 1},
      {"ConstantOfShape", "i64! -> _", "value:tensor?", constant_of_shape_shape, constant_of_shape, kFinite,
       9},
      // Nodes of one number hold the same. Until it has a number, a node is like no other.
      {.name = "Uninitialized",
       .signature = "i64! -> _",
       .attributes = "dtype:int number:int=0",
       .shape = uninitialized_shape,
       .run = uninitialized,
       .traits = kNative | kOpaque,
       .since = 1,
       .draws = [](const Node& node) { return !node.attributes.contains("number"); }},
      with_slack({"Range", "T:float|i16|index!, T!, T! -> T", "stash_type:int=1@27+", range_shape, range,
                  kFinite, 11},
                 slack_of_range),
  };
}

}  // namespace passproof
