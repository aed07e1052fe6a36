// Erasure. Each node is copied with its floats widened, and one that has a second meaning gets a twin on
// reals. What still reads codes reads the copy, which also stays wherever it may fail.
#include <algorithm>

#include "core/eval/constants.h"
#include "core/eval/infer.h"
#include "core/eval/rebuilder.h"
#include "core/eval/roundings.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/rejected.h"
#include "properties/extensions/extensions.h"

namespace passproof::kernel {
namespace {

/// Its tensors and the types that it names, in its bodies too.
void widen(Node& node) {
  for (auto& [name, attribute] : node.attributes) {
    auto* const tensor = std::get_if<Tensor>(&attribute);
    if (tensor != nullptr && is_rounded_float(tensor->dtype())) *tensor = tensor->converted(DType::F32);
    const bool names_a_type =
        name == "to" || name.ends_with("dtype") || name == "stash_type" || name.ends_with("precision");
    if (auto* const number = std::get_if<int64_t>(&attribute);
        number != nullptr && names_a_type && node.def != nullptr && *number > 0)
      *number = static_cast<int64_t>(unrounded_type(dtype_numbered(*number)));
  }
  edit_bodies(node, [](Graph& body) {
    std::ranges::for_each(body.nodes, widen);
    for (Value& value : body.values) {
      if (value.declared) value.declared->dtype = unrounded_type(value.declared->dtype);
    }
  });
}

class Eraser : Rebuilder {
 public:
  Eraser(const Graph& graph, const Erasing& erasing, const std::vector<Original>& originals)
      : source_(with_quantized_parts(graph)), erasing_(erasing), originals_(originals) {}

  Erased run() && {
    Facts arguments = input_facts(source_);
    for (Fact& argument : arguments) argument.type.dtype = unrounded_type(argument.type.dtype);
    for (const ValueId input : add_inputs(source_, arguments)) widen_input(input);
    for (const Node& node : source_.nodes) {
      demand(node.control.empty() && node.scratch_count == 0, "roundings are only erased from ONNX graphs");
      if (!node.is_parameter()) add(node);
    }
    for (const auto& [result, copy] : copies_) {
      if (constants_.facts[result].value) replaced_.insert(copy);
    }
    auto [graph, numbers] = finish(source_, values_);
    for (Rounding& rounding : result_.roundings) rounding.value = numbers[rounding.value];
    result_.graph = std::move(graph);
    return std::move(result_);
  }

 private:
  DType type_of(ValueId value) const { return constants_.facts[value].type.dtype; }

  /// An initializer that may be overridden is a weight too, whose original has its name.
  void widen_input(ValueId input) {
    Value& value = typed_.graph.values[input];
    Tensor& stored = typed_.graph.inputs[input].fallback;
    take(source_.inputs[input].value, input);
    if (value.declared) value.declared->dtype = unrounded_type(value.declared->dtype);
    if (!is_rounded_float(stored.dtype())) return;
    const Weight weight{value.name, stored, stored.converted(DType::F32)};
    const auto original = std::ranges::find(originals_, value.name, &Original::name);
    const bool has_original = !bears_on_form_[source_.inputs[input].value] && original != originals_.end() &&
                              original->numbers.shape() == stored.shape();
    if (has_original) result_.checks.push_back(weight.compare(*original));
    stored = has_original ? original->numbers : weight.numbers;
  }

  void take(ValueId value, ValueId erased) {
    values_[value] = erased;
    if (!is_rounded_float(type_of(value))) return;
    if (!bears_on_form_[value]) return result_.roundings.push_back({erased, type_of(value)});
    values_[value] = as_f32(make(prim::Cast, {erased}, {{"to", static_cast<int64_t>(type_of(value))}}));
  }

  ValueId named_like(const Node& original, ValueId value) {
    typed_.graph.nodes[producer(value)].name = original.name;
    name(value, source_.values[original.results[0]].name);
    return value;
  }

  /// It serves others, and has no failures of its own to keep.
  ValueId spare(ValueId value) { return replaced_.insert(producer(value)), value; }

  void add(const Node& original) {
    const ValueId result = original.results.empty() ? kNone : original.results[0];
    const bool is_cast = original.is(prim::Cast) || original.is(prim::CastLike);
    if (is_cast && unrounded_type(type_of(original.operands[0])) == unrounded_type(type_of(result)))
      return take(result, named_like(original, make(prim::Identity, {values_[original.operands[0]]})));
    Node copy = original;
    if (copy.def != nullptr) copy.attributes.erase(std::string(kOpenedMark));
    if (original.bodies.empty() || result == kNone || !bears_on_form_[result]) widen(copy);
    const auto* stored = original.def != nullptr ? original.attribute<Tensor>("value") : nullptr;
    const bool is_weight = stored != nullptr && is_rounded_float(stored->dtype());
    if (is_weight && !bears_on_form_[result])
      copy.attributes["value"] =
          restored({describe_value(source_, result), *stored, stored->converted(DType::F32)});
    // Codes that are floats have been widened, so only the twin can write or read them.
    const bool has_float_codes = quantizes(original)
                                     ? is_float(type_of(result))
                                     : dequantizes(original) && is_float(type_of(original.operands[0]));
    const NodeId id = has_float_codes ? kNone : add_copy(copy, values_);
    for (size_t i = 0; id != kNone && i < original.results.size(); ++i) {
      name(values_[original.results[i]] = node(id).results[i], source_.values[original.results[i]].name);
      if (!is_weight && !dequantizes(original)) take(original.results[i], node(id).results[i]);
    }
    if (result == kNone || original.def == nullptr) return;
    if (id != kNone) copies_[result] = id;
    const Fact& own = constants_.facts[result];
    const ValueId twin = own.contested || own.undefined || bears_on_form_[result]
                             ? kNone
                             : second_meaning(original, std::move(copy));
    demand(!has_float_codes || (twin != kNone && !own.conditional), "'{}' may fail",
           describe_value(source_, result));
    if (twin == kNone) return;
    (is_float(type_of(result)) ? values_[result] : reals_[result]) = twin;
    if (dequantizes(original)) take(result, twin);
    if (id != kNone && (!own.conditional || node(producer(twin)).op == original.op)) replaced_.insert(id);
  }

  /// The first result of the twin; kNone if the node has none.
  ValueId second_meaning(const Node& original, Node twin) {
    const ValueId result = original.results[0];
    const bool reads_reals = std::ranges::any_of(original.operands, [&](ValueId operand) {
      return reals_.contains(operand) || erasing_.grids.contains(operand);
    });
    if (quantizes(original) || original.is(prim::DynamicQuantizeLinear)) return quantized(original);
    if (dequantizes(original)) return dequantized(original);
    if (!reads_reals) return kNone;
    if (is_integer_product(original)) {
      const auto centred = [&](size_t slot) {
        return make(prim::DequantizeExactly,
                    {reals_of(original.operands[slot]), kNone, parameter(original, slot + 2)},
                    {{"axis", -1}});
      };
      const ValueId left = centred(0);
      return named_like(original, make(original.is(prim::ConvInteger) ? prim::Conv : prim::MatMul,
                                       {left, centred(1)}, original.attributes));
    }
    const bool reads_any_type =
        (original.is(prim::Cast) && is_float(type_of(result))) || original.is(prim::Shape);
    if (!reads_any_type && !carries_codes(original)) return kNone;
    const Node writer =
        graph().producer(reals_.contains(original.operands[0]) ? reals_.at(original.operands[0]) : 0);
    const bool commutes = writer.is(prim::QuantizeExactly) && ignores_scale(original) &&
                          contents(writer.operands[1]).size() == 1 &&
                          contents(writer.operands[1]).real(0) > 0;
    std::vector<ValueId> operands;
    for (int slot = 0; slot < std::ssize(twin.operands); ++slot) {
      ValueId& operand = twin.operands[slot];
      if (operand == kNone) continue;
      operands.push_back(commutes && slot == 0                                  ? writer.operands[0]
                         : reads_any_type || shares_result_type(original, slot) ? reals_of(operand)
                                                                                : values_[operand]);
      operand = static_cast<ValueId>(operands.size()) - 1;
    }
    const ValueId reals = named_like(original, node(add_copy(std::move(twin), operands)).results[0]);
    if (commutes) {
      replaced_.insert(copies_.at(result));
      return spare(
          make(prim::QuantizeExactly, {reals, writer.operands[1], writer.operands[2]}, {{"axis", 0}}));
    }
    if (original.is(prim::Shape))
      return replaced_.insert(producer(std::exchange(values_[result], reals))), kNone;
    for (size_t i = 1; original.def->has(kMoves) && i < original.results.size(); ++i)
      reals_[original.results[i]] = node(producer(reals)).results[i];
    return reals;
  }

  /// The scale or the zero point in this slot, as f32; kNone for a zero point of 0.
  ValueId parameter(const Node& original, size_t slot) {
    const bool is_dynamic = original.is(prim::DynamicQuantizeLinear);
    const ValueId value = is_dynamic                        ? original.results[slot]
                          : slot < original.operands.size() ? original.operands[slot]
                                                            : kNone;
    if (value == kNone) return kNone;
    const Tensor known = constants_.of(value);
    if (slot > 1 && known && known == Tensor(known.dtype(), known.shape())) return kNone;
    if (!parameters_.contains(value))
      parameters_[value] = spare(known ? constant(known.converted(DType::F32)) : as_f32(values_[value]));
    return parameters_[value];
  }

  ValueId as_f32(ValueId value) {
    return make(prim::Cast, {value}, {{"to", static_cast<int64_t>(DType::F32)}});
  }
  Tensor contents(ValueId value) const { return value == kNone ? Tensor() : fact(value).value; }

  ValueId reals_of(ValueId codes) {
    if (!reals_.contains(codes) && erasing_.grids.contains(codes) && constants_.of(codes)) {
      const Grid& grid = erasing_.grids.at(codes);
      // Within these limits, f32 gives the codes back.
      demand(peak(grid.scale) < 1e30 && peak(computed(prim::Reciprocal, {grid.scale})[0]) < 1e30 &&
                 (!grid.zero || peak(grid.zero) <= 0x1p16),
             "the grid is out of range");
      const ValueId numbers = weight(codes, grid, DType::F32);
      const ValueId scale = constant(grid.scale);
      reals_[codes] =
          make(prim::QuantizeExactly, {numbers, scale, grid.zero ? constant(grid.zero) : kNone}, grid.layout);
    }
    return reals_.contains(codes) ? reals_.at(codes) : as_f32(values_[codes]);
  }

  ValueId quantized(const Node& original) {
    const ValueId codes = original.results[0];
    // What it makes of a constant is a weight, like one that is stored.
    if (constants_.of(codes))
      return is_float(type_of(codes)) ? spare(constant(constants_.of(codes).converted(DType::F32))) : kNone;
    ValueId numbers = values_[original.operands[0]];
    if (fact(numbers).type.dtype != DType::F32) return kNone;
    const ValueId scale = parameter(original, 1);
    const ValueId zero = parameter(original, 2);
    Rounding rounding{kNone, type_of(codes), kNone, original.results.size() > 1};
    if (zero == kNone || contents(zero))
      rounding.grid = {contents(scale), contents(zero), layout_of(original)};
    if (const auto clip = erasing_.clips.find(static_cast<int>(result_.roundings.size()));
        clip != erasing_.clips.end()) {
      const auto [low, high] = clip->second;
      const std::optional<std::pair<double, double>> range = rounding.range();
      const double half_step = range ? rounding.grid.scale.real(0) / 2 : 0;
      demand(range && low < range->first + half_step && high > range->second - half_step,
             "the quantizer does not saturate within these bounds");
      const auto bound = [&](double limit) {
        return std::isinf(limit) ? kNone : constant(Tensor::scalar(DType::F32, limit));
      };
      numbers = low == 0 && std::isinf(high) ? make(prim::Relu, {numbers})
                                             : make(prim::Clip, {numbers, bound(low), bound(high)});
    }
    rounding.value = spare(named_like(original, make(prim::Identity, {numbers})));
    result_.roundings.push_back(rounding);
    return spare(make(prim::QuantizeExactly, {rounding.value, scale, zero}, layout_of(original)));
  }

  ValueId dequantized(const Node& original) {
    const ValueId codes = original.operands[0];
    if (unrounded_type(type_of(original.results[0])) != DType::F32) return kNone;
    const ValueId scale = parameter(original, 1);
    const ValueId zero = parameter(original, 2);
    const Grid grid{contents(scale), contents(zero), layout_of(original)};
    if (constants_.of(codes) && grid.scale && (zero == kNone || grid.zero))
      return named_like(original, make(prim::Identity, {weight(codes, grid, type_of(original.operands[1]))}));
    if (!reals_.contains(codes) && !is_float(type_of(codes))) return kNone;
    const ValueId reals = reals_.contains(codes) ? reals_.at(codes) : values_[codes];
    const Node writer = graph().producer(reals);
    const auto is_same = [&](ValueId a, ValueId b) {
      return a == b || (contents(a) && contents(a) == contents(b));
    };
    const bool undoes = writer.is(prim::QuantizeExactly) && is_same(writer.operands[1], scale) &&
                        is_same(writer.operands[2], zero) &&
                        (identical(writer.attributes, grid.layout) || fact(scale).type.dims == Dims{} ||
                         grid.scale.size() == 1) &&
                        (!grid.scale || is_finite(computed(prim::Reciprocal, {grid.scale})[0]));
    return named_like(original, undoes ? make(prim::Identity, {writer.operands[0]})
                                       : make(prim::DequantizeExactly, {reals, scale, zero}, grid.layout));
  }

  ValueId weight(ValueId codes, const Grid& grid, DType scale_type) {
    const Tensor stored = constants_.of(codes);
    const auto scaled = [&](const Tensor& steps, const Tensor& zero) {
      return computed(prim::DequantizeExactly, {steps, grid.scale, zero}, grid.layout)[0];
    };
    Weight found{"", stored, scaled(stored.converted(DType::F32), grid.zero), grid.scale,
                 is_minifloat(scale_type) ? DType::F32 : scale_type};
    if (grid.scale.size() > 1)
      found.scales = scaled(
          Tensor::from_bytes(DType::U8, stored.shape(), std::string(stored.size(), 1)).converted(DType::F32),
          {});
    for (; !source_.producer(codes).operands.empty(); codes = source_.producer(codes).operands[0]) {
      if (const auto* bits = source_.producer(codes).attribute<int64_t>("bits")) found.bits = *bits;
    }
    const std::string text = found.name = describe_value(source_, codes);
    return typed_.add_constant(restored(std::move(found)), text);
  }

  /// The numbers that the next value is to hold in the weight's place.
  Tensor restored(Weight found) {
    const int number = static_cast<int>(result_.weights.size());
    const Weight& weight = result_.weights.emplace_back(std::move(found));
    result_.roundings.push_back({graph().value_count(), weight.codes.dtype(), number});
    if (!erasing_.sources.contains(number)) return weight.numbers;
    const auto [position, is_transposed] = erasing_.sources.at(number);
    demand(position >= 0 && position < std::ssize(originals_), "there is no such original");
    Original original = originals_[position];
    demand(original.numbers.size() == weight.numbers.size(), "'{}' does not have the size of '{}'",
           weight.name, original.name);
    if (is_transposed) original.numbers = computed(prim::Transpose, {original.numbers})[0];
    result_.checks.push_back(weight.compare(original));
    return original.numbers.reshaped(weight.numbers.shape());
  }

  const Graph source_;
  const Erasing& erasing_;
  const std::vector<Original>& originals_;
  Constants constants_{source_};
  const std::vector<bool> bears_on_form_ = bears_on_form(source_, constants_.facts);
  std::vector<ValueId> values_ = std::vector(source_.values.size(), kNone);
  std::map<ValueId, ValueId> reals_;  ///< What codes are under the second meanings.
  std::map<ValueId, ValueId> parameters_;
  std::map<ValueId, NodeId> copies_;  ///< By the first result of the source's node.
  Erased result_;
};

}  // namespace

std::optional<std::pair<double, double>> Rounding::range() const {
  if (grid.scale.size() != 1 || !is_integer(type) || !(grid.scale.real(0) > 0)) return std::nullopt;
  const auto number = [&](Wide code) {
    return (static_cast<double>(code) - (grid.zero ? grid.zero.real(0) : 0)) * grid.scale.real(0);
  };
  return std::pair(number(lowest_integer(type)), number(highest_integer(type)));
}

Graph with_quantized_parts(Graph graph) {
  for (Node& node : graph.nodes) {
    if (node.def != nullptr) node.attributes.erase(std::string(node.def->rounding_switch));
  }
  std::optional<Opened> open = opened(graph, input_facts(graph), {.quantized = true}, false);
  return open ? std::move(open->graph) : std::move(graph);
}

Erased erased(const Graph& graph, const Erasing& erasing, const std::vector<Original>& originals) {
  return Eraser(graph, erasing, originals).run();
}

std::vector<Original> originals_in(const Graph& graph) {
  std::vector<Original> originals;
  const auto add = [&](ValueId value, const Tensor& numbers) {
    if (numbers.dtype() == DType::F32) originals.push_back({describe_value(graph, value), numbers});
  };
  const Facts facts = infer(graph);
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    add(value, facts[value].value);
    if (const auto* filler = graph.producer(value).attribute<Tensor>("value");
        filler != nullptr && !graph.producer(value).is_constant())
      add(value, *filler);
  }
  for (const Input& input : graph.inputs) add(input.value, input.fallback);
  return originals;
}

}  // namespace passproof::kernel
