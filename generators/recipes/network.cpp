// Convolutions, pools and recurrent layers.

#include <algorithm>

#include "generators/recipes/forms.h"
#include "generators/recipes/window.h"

namespace passproof {
namespace {

/// A window that fits the spatial axes of `x`. Defaults are mostly left out.
Attributes random_window(Draft& draft, ValueId x) {
  Choices& choices = draft.choices;
  const Dims dims = draft.dims(x);
  const size_t count = dims.size() - 2;
  const bool automatic = choices.chance(15);
  const bool padded = !automatic && choices.chance(50);
  const bool strided = choices.chance(35);
  const bool dilated = !automatic && choices.chance(20);
  Ints kernel(count);
  Ints pads(2 * count);
  Ints strides(count, 1);
  Ints dilations(count, 1);
  for (size_t axis = 0; axis < count; ++axis) {
    kernel[axis] = choices.one_of({2, 1, 3, 2});
    if (padded) {
      pads[axis] = choices.pick(std::min<int64_t>(kernel[axis], 2));
      pads[count + axis] = choices.chance(35) ? choices.pick(kernel[axis]) : pads[axis];
    }
    const int64_t room = dims[axis + 2].least() + pads[axis] + pads[count + axis];
    kernel[axis] = std::min(kernel[axis], room);
    if (dilated && 2 * kernel[axis] - 1 <= room) dilations[axis] = 2;
    if (strided) strides[axis] = choices.one_of({2, 1, 2});
  }
  Attributes attributes{{"kernel_shape", kernel}};
  if (automatic) attributes["auto_pad"] = choices.one_of({"SAME_UPPER", "SAME_LOWER", "VALID"});
  if (padded || (!automatic && choices.chance(30))) attributes["pads"] = pads;
  if (strided || choices.chance(30)) attributes["strides"] = strides;
  if (dilated) attributes["dilations"] = dilations;
  return attributes;
}

ValueId convolution(Draft& draft, std::string_view op, ValueId x) {
  const DType dtype = draft.dtype(x);
  Filter filter = random_filter(draft, x, op == "ConvTranspose");
  const ValueId weights = draft.choices.chance(8)
                              ? draft.variable(dtype, {filter.shape.begin(), filter.shape.end()})
                              : draft.weights(dtype, filter.shape);
  ValueId bias = kNone;
  if (draft.choices.chance(55))
    bias = draft.choices.chance(25) ? draft.random_constant(dtype, {filter.channels})
                                    : draft.weights(dtype, {filter.channels});
  return draft.add(op, {x, weights, bias}, std::move(filter.attributes));
}

ValueId pool(Draft& draft, std::string_view op, ValueId x) {
  Attributes attributes = random_window(draft, x);
  draft.vary(attributes, "ceil_mode", {1}, 20);
  draft.vary(attributes, "count_include_pad", {1, 0});
  draft.vary(attributes, "p", {1, 2});
  return draft.add(op, {x}, std::move(attributes), op == "MaxPool" && draft.choices.chance(10) ? 2 : 1);
}

ValueId recurrent(Draft& draft, std::string_view op, ValueId x) {
  const int64_t hidden = draft.choices.between(1, 2);
  const int64_t rows = hidden * (op == "LSTM" ? 4 : op == "GRU" ? 3 : 1);
  const std::string direction = draft.choices.one_of({"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  Attributes attributes{{"hidden_size", hidden}, {"direction", direction}};
  draft.vary(attributes, "linear_before_reset", {1});
  std::vector<ValueId> operands{x, draft.weights(DType::F32, {directions, rows, draft.size(x, 2)}),
                                draft.weights(DType::F32, {directions, rows, hidden})};
  if (draft.choices.chance(50)) operands.push_back(draft.weights(DType::F32, {directions, 2 * rows}));
  return draft.add(op, std::move(operands), std::move(attributes), draft.choices.between(1, 2));
}

bool states_hidden_size(const Form& form) { return form.node.attributes.contains("hidden_size"); }

int64_t number_in(const Node& node, std::string_view list, size_t at, int64_t fallback) {
  const auto* numbers = node.attribute<Ints>(list);
  return numbers != nullptr && at < numbers->size() ? (*numbers)[at] : fallback;
}

}  // namespace

bool has_portable_window(const Form& form) {
  const Node& node = form.node;
  const auto* mode = node.attribute<std::string>("auto_pad");
  const bool automatic = mode != nullptr && *mode != "NOTSET";
  if (automatic && (node.attributes.contains("pads") || form.is_set("ceil_mode"))) return false;
  const auto* kernel = node.attribute<Ints>("kernel_shape");
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t size = number_in(node, "kernel_shape", axis, 1);
    const int64_t stride = number_in(node, "strides", axis, 1);
    const int64_t dilation = number_in(node, "dilations", axis, 1);
    // Runtimes disagree on automatic padding that is negative or dilated.
    if (automatic && *mode != "VALID" && (dilation > 1 || stride > size)) return false;
    if (!node.op.ends_with("Pool") || kernel == nullptr || axis >= kernel->size()) continue;
    const int64_t end_pad = number_in(node, "pads", kernel->size() + axis, 0);
    const int64_t widest_pad = std::max(number_in(node, "pads", axis, 0), end_pad);
    // Nothing says what a window that holds only padding gives, nor, before opset 22, whether it counts.
    if (widest_pad >= (dilation > 1 ? 1 : size) || (form.is_set("ceil_mode") && end_pad + stride > size))
      return false;
  }
  return true;
}

Filter random_filter(Draft& draft, ValueId x, bool transposed) {
  const int64_t inputs = draft.size(x, 1);
  const int64_t groups = !draft.choices.chance(30)                     ? 1
                         : inputs % 2 == 0 && draft.choices.chance(50) ? 2
                                                                       : inputs;
  const int64_t per_group = groups > 1 ? draft.choices.between(1, 2) : draft.choices.one_of({2, 3, 1, 2});
  Filter filter{random_window(draft, x),
                transposed ? Shape{inputs, per_group} : Shape{groups * per_group, inputs / groups},
                groups * per_group};
  Attributes& attributes = filter.attributes;
  std::ranges::copy(std::get<Ints>(attributes["kernel_shape"]), std::back_inserter(filter.shape));
  if (groups > 1) attributes["group"] = groups;
  if (!attributes.contains("auto_pad") && draft.choices.chance(25)) attributes.erase("kernel_shape");
  if (transposed && attributes.contains("strides") && !attributes.contains("auto_pad") &&
      draft.choices.chance(40)) {
    Ints extra = std::get<Ints>(attributes["strides"]);
    for (int64_t& amount : extra) --amount;
    attributes["output_padding"] = extra;
  }
  return filter;
}

Operators network_operators() {
  using enum Family;
  using enum Usage;
  constexpr Accepts kImage{kShortFloats, 3};
  constexpr Accepts kSeries{only(DType::F32), 3, 3};
  return {
      {"Conv", Window, Everywhere, convolution, kImage, has_portable_window},
      {"ConvTranspose", Window, Rare, convolution, kImage, has_portable_window},
      {"MaxPool", Window, Common, pool, kImage, has_portable_window},
      {"AveragePool", Window, Common, pool, kImage, has_portable_window},
      {"LpPool", Window, Rare, pool, kImage, has_portable_window},
      {"GlobalAveragePool", Window, Rare, apply_plainly, kImage},
      {"GlobalMaxPool", Window, Rare, apply_plainly, kImage},
      {"LSTM", Other, Rare, recurrent, kSeries, states_hidden_size},
      {"GRU", Other, Rare, recurrent, kSeries, states_hidden_size},
      {"RNN", Other, Rare, recurrent, kSeries, states_hidden_size},
  };
}

}  // namespace passproof
