// Quantization, and the operators on quantized numbers.

#include "generators/recipes/forms.h"
#include "generators/recipes/window.h"

namespace passproof {
namespace {

using enum DType;

/// Powers of two, so that no rounding error decides which integer a number becomes.
ValueId scales(Draft& draft, const Shape& shape) {
  Tensor tensor(F32, shape);
  for (int64_t i = 0; i < tensor.size(); ++i)
    tensor.set(i, draft.choices.one_of({0x1p-3, 0x1p-5, 0x1p-7, 0x1p-1}));
  return draft.constant(std::move(tensor));
}

ValueId zero_points(Draft& draft, DType dtype, const Shape& shape) {
  const int zero =
      dtype == U8 ? draft.choices.one_of({0, 128, 3, 255}) : draft.choices.one_of({0, -128, 3, 127});
  return draft.indices(shape, zero, zero, dtype);
}

ValueId quantize(Draft& draft, std::string_view op, ValueId x) {
  const Node producer = draft.graph().producer(x);
  const bool reverses = producer.is(op == "QuantizeLinear" ? prim::DequantizeLinear : prim::QuantizeLinear);
  if (reverses && !draft.choices.chance(20)) {
    std::vector<ValueId> operands = producer.operands;
    operands[0] = x;
    return draft.add(op, std::move(operands), producer.attributes);
  }
  Attributes attributes;
  Shape shape;
  if (draft.opset() >= 13 && draft.rank(x) > 0 && draft.choices.chance(20)) {
    const int64_t axis = draft.axis(draft.rank(x));
    attributes["axis"] = axis;
    shape = {draft.size(x, axis)};
  }
  const DType stored = op == "QuantizeLinear" ? draft.choices.one_of({U8, I8}) : draft.dtype(x);
  const ValueId scale = scales(draft, shape);
  return draft.add(op, {x, scale, draft.choices.chance(12) ? kNone : zero_points(draft, stored, shape)},
                   std::move(attributes));
}

ValueId quantize_dynamically(Draft& draft, std::string_view op, ValueId x) {
  return draft.add(op, {x}, {}, 3);
}

ValueId integer_product(Draft& draft, std::string_view op, ValueId x) {
  const bool convolves = op == "ConvInteger" || op == "QLinearConv";
  const Filter filter = convolves ? random_filter(draft, x, false) : Filter{{}, {draft.size(x, -1), 2}, 2};
  const ValueId weights = draft.weights(U8, filter.shape);
  const ValueId x_zero = draft.indices({}, 0, 3, U8);
  const ValueId weights_zero = draft.indices({}, 0, 3, U8);
  if (op.ends_with("Integer")) return draft.add(op, {x, weights, x_zero, weights_zero}, filter.attributes);
  const ValueId scale = draft.number(F32, 0.5);
  return draft.add(
      op, {x, scale, x_zero, weights, scale, weights_zero, draft.number(F32, 0.25), draft.number(U8, 128)},
      filter.attributes);
}

bool has_usual_scale(const Form& form) {
  return form.type(1).dtype == F32 && (form.node.opset >= 13 || form.is_scalar(1)) &&
         (!form.has(2) ||
          (form.type(1).dims == form.type(2).dims && (only(form.type(2).dtype) & kBytes) != 0));
}

/// All but the two factors, and a bias.
bool has_scalar_parameters(const Form& form) {
  const size_t second = form.node.operands.size() > 4 ? 3 : 1;
  for (size_t slot = 1; slot < 8; ++slot) {
    if (slot != second && !form.is_scalar(slot)) return false;
  }
  return has_portable_window(form);
}

}  // namespace

Operators quantized_operators() {
  using enum Family;
  using enum Usage;
  return {
      {"QuantizeLinear", Other, Rare, quantize, {only(F32)}, has_usual_scale},
      {"DequantizeLinear", Other, Rare, quantize, {kBytes}, has_usual_scale},
      {"DynamicQuantizeLinear", Other, Rare, quantize_dynamically, {only(F32), 1}},
      {"MatMulInteger", Product, Rare, integer_product, {only(U8), 2}, has_scalar_parameters},
      {"QLinearMatMul", Product, Rare, integer_product, {only(U8), 2}, has_scalar_parameters},
      {"ConvInteger", Window, Rare, integer_product, {only(U8), 4, 4}, has_scalar_parameters},
      {"QLinearConv", Window, Rare, integer_product, {only(U8), 4, 4}, has_scalar_parameters},
  };
}

}  // namespace passproof
