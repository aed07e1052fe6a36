#include "properties/kernel/erasure.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ops/infer.h"
#include "core/ops/op_call.h"
#include "core/ops/registry.h"
#include "core/ops/signature.h"
#include "core/ops/typed_graph.h"
#include "core/ops/validate.h"
#include "properties/kernel/opening.h"
#include "properties/kernel/terms/term.h"

namespace passproof::kernel {
namespace {

// Scales that should cancel have been multiplied in f32.
constexpr double kScaleRounding = 1e-6;
constexpr int kMostMoves = 32;
constexpr int kMostFactors = 32;

/// f8e8m0 has no sign, so a cast to it does more than round.
bool is_narrow_float(DType type) {
  return is_float(type) && type != DType::F32 && type != DType::F64 && type != DType::F8E8M0;
}
DType widened(DType type) { return is_narrow_float(type) ? DType::F32 : type; }
bool is_code(DType type) { return is_integer(type) && bit_width(type) <= 8; }
bool quantizes(const Node& node) {
  return node.is("QuantizeLinear") || node.is("com.microsoft::QuantizeLinear");
}
bool dequantizes(const Node& node) {
  return node.is("DequantizeLinear") || node.is("com.microsoft::DequantizeLinear");
}
bool is_quantizer(const Node& node) { return quantizes(node) || node.is("DynamicQuantizeLinear"); }
bool is_integer_product(const Node& node) { return node.is("MatMulInteger") || node.is("ConvInteger"); }

/// Its tensors and the types that it names, in its bodies too.
void widen(Node& node) {
  for (auto& [name, attribute] : node.attributes) {
    auto* const tensor = std::get_if<Tensor>(&attribute);
    if (tensor != nullptr && is_narrow_float(tensor->dtype())) *tensor = tensor->converted(DType::F32);
    const bool names_a_type =
        name == "to" || name.ends_with("dtype") || name == "stash_type" || name.ends_with("precision");
    if (auto* const number = std::get_if<int64_t>(&attribute);
        number != nullptr && names_a_type && node.def != nullptr && *number > 0)
      *number = static_cast<int64_t>(widened(dtype_from_onnx(*number)));
  }
  edit_bodies(node, [](Graph& body) {
    std::ranges::for_each(body.nodes, widen);
    for (Value& value : body.values) {
      if (value.declared) value.declared->dtype = widened(value.declared->dtype);
    }
  });
}

Graph with_quantized_parts(Graph graph) {
  // It asks for the data to be rounded too, inside the operator.
  for (Node& node : graph.nodes) {
    if (node.is("com.microsoft::MatMulNBits")) node.attributes.erase("accuracy_level");
  }
  std::optional<Opened> open = opened(graph, input_facts(graph), {.quantized = true}, false);
  return open ? std::move(open->graph) : std::move(graph);
}

class Eraser {
 public:
  Eraser(const Graph& graph, const Erasing& erasing, const std::vector<Original>& originals)
      : source_(with_quantized_parts(graph)), erasing_(erasing), originals_(originals) {}

  Erased run() && {
    graph_.opset = source_.opset;
    for (const Input& input : source_.inputs) {
      const Value& value = source_.values[input.value];
      Type type = value.declared.value_or(Type{});
      type.dtype = widened(type.dtype);
      values_[input.value] = graph_.add_input(value.name, type);
      (graph_.inputs.back() = input).value = values_[input.value];
      if (is_narrow_float(input.fallback.dtype()))
        graph_.inputs.back().fallback = input.fallback.converted(DType::F32);
      note_type(input.value);
    }
    for (const Node& node : source_.nodes) {
      demand(node.control.empty() && node.scratch_count == 0, "roundings are only erased from ONNX graphs");
      if (!node.is_parameter()) add(node);
    }
    graph_.outputs = source_.outputs;
    for (Output& output : graph_.outputs) output.value = values_[output.value];
    drop_unread();
    validate(graph_);
    return std::move(result_);
  }

 private:
  /// How codes stand for numbers. The scale and the zero point are values of the source.
  struct Grid {
    ValueId scale;
    ValueId zero;
    Attributes layout;
  };

  static ValueId operand_of(const Node& node, size_t slot) {
    return slot < node.operands.size() ? node.operands[slot] : kNone;
  }

  static Grid grid_of(const Node& node) {
    if (node.is("DynamicQuantizeLinear")) return {node.results[1], node.results[2]};
    Attributes layout = node.attributes;
    std::erase_if(layout,
                  [](const auto& entry) { return entry.first != "axis" && entry.first != "block_size"; });
    return {node.operands[1], operand_of(node, 2), std::move(layout)};
  }

  /// Null unless it follows from constants alone.
  Tensor constant(ValueId value) {
    if (value == kNone) return {};
    if (!facts_[value].value && is_fixed_[value]) {
      const Node& node = source_.producer(value);
      for (const ValueId operand : node.operands) constant(operand);
      Evaluation run{.running = true};
      const Facts results = apply(source_, source_.values[value].producer, facts_, run);
      for (size_t i = 0; i < results.size(); ++i) facts_[node.results[i]] = results[i];
    }
    return facts_[value].value;
  }

  bool is_single(ValueId value) const {
    return value == kNone || (facts_[value].type.dims && product(*facts_[value].type.dims) == 1);
  }
  ValueId make(std::string_view op, std::vector<ValueId> operands, Attributes attributes = {}) {
    return graph_.add_value(make_node(op, std::move(operands), std::move(attributes), kNewestOpset));
  }
  ValueId number(double value) { return graph_.add_constant(Tensor::scalar(DType::F32, value)); }

  void note_type(ValueId value) {
    if (is_narrow_float(facts_[value].type.dtype))
      result_.roundings.push_back({values_[value], facts_[value].type.dtype});
  }

  /// On the erased operands, unless others are given.
  NodeId copy_of(const Node& node, const std::map<size_t, ValueId>& others = {}) {
    const NodeId id = graph_.add_copy(source_, static_cast<NodeId>(&node - source_.nodes.data()));
    Node& copy = graph_.nodes[id];
    for (size_t slot = 0; slot < copy.operands.size(); ++slot) {
      if (copy.operands[slot] != kNone)
        copy.operands[slot] = others.contains(slot) ? others.at(slot) : values_[copy.operands[slot]];
    }
    for (const ValueId result : copy.results) graph_.values[result].declared.reset();
    widen(copy);
    return id;
  }

  void add(const Node& node) {
    const bool is_fixed = !has_identity(node) && std::ranges::all_of(node.operands, [&](ValueId operand) {
      return operand == kNone || is_fixed_[operand];
    });
    for (const ValueId result : node.results) is_fixed_[result] = is_fixed;
    ValueId same = kNone;
    if (dequantizes(node)) same = dequantized(node.operands[0], grid_of(node));
    if (node.is("Mul")) same = scaled_product(node);
    if ((node.is("Cast") || node.is("CastLike")) &&
        widened(facts_[node.operands[0]].type.dtype) == widened(facts_[node.results[0]].type.dtype))
      same = values_[node.operands[0]];
    if (same != kNone) {
      values_[node.results[0]] = make("Identity", {same});
      graph_.nodes.back().name = node.name;
      graph_.values.back().name = source_.values[node.results[0]].name;
      return note_type(node.results[0]);
    }
    const NodeId id = copy_of(node);
    for (size_t i = 0; i < node.results.size(); ++i) values_[node.results[i]] = graph_.nodes[id].results[i];
    if (const auto* stored = node.def != nullptr ? node.attribute<Tensor>("value") : nullptr;
        stored != nullptr && is_narrow_float(stored->dtype())) {
      graph_.nodes[id].attributes["value"] =
          restored({describe_value(source_, node.results[0]), *stored, stored->converted(DType::F32)},
                   values_[node.results[0]]);
      return;
    }
    std::ranges::for_each(node.results, [&](ValueId result) { note_type(result); });
    if (is_quantizer(node) && is_float(facts_[node.operands[0]].type.dtype)) add_unquantized(node);
  }

  /// The numbers that `value` is to hold in the weight's place.
  Tensor restored(Weight found, ValueId value) {
    const int number = static_cast<int>(result_.weights.size());
    const Weight& weight = result_.weights.emplace_back(std::move(found));
    result_.roundings.push_back({value, weight.codes.dtype(), number});
    if (!erasing_.sources.contains(number)) return weight.numbers;
    const auto [position, is_transposed] = erasing_.sources.at(number);
    demand(position >= 0 && position < std::ssize(originals_), "there is no such original");
    const Original& original = originals_[position];
    demand(
        original.numbers.size() == weight.numbers.size() && (!is_transposed || original.numbers.rank() == 2),
        "'{}' does not have the shape of '{}'", weight.name, original.name);
    Tensor numbers = (is_transposed ? computed("Transpose", {original.numbers})[0] : original.numbers)
                         .reshaped(weight.numbers.shape());
    WeightCheck& check = result_.checks.emplace_back(WeightCheck{weight.name, original.name});
    for (int64_t at = 0; at < numbers.size(); ++at) check.add(weight, at, numbers.real(at));
    return numbers;
  }

  /// Beside a quantizer goes a value that holds what its codes stand for.
  void add_unquantized(const Node& node) {
    const Grid grid = grid_of(node);
    Rounding rounding{values_[node.operands[0]], facts_[node.results[0]].type.dtype, kNone,
                      node.is("DynamicQuantizeLinear")};
    if (!rounding.is_dynamic) {
      if (!constant(grid.scale) || (grid.zero != kNone && !constant(grid.zero))) return;
      rounding.scale = constant(grid.scale).converted(DType::F32);
      rounding.zero =
          grid.zero != kNone ? constant(grid.zero) : Tensor(rounding.type, rounding.scale.shape());
      rounding.layout = grid.layout;
    }
    if (const auto clip = erasing_.clips.find(static_cast<int>(result_.roundings.size()));
        clip != erasing_.clips.end()) {
      const auto [low, high] = clip->second;
      const std::optional<std::pair<double, double>> range = rounding.range();
      const double half_step = range ? rounding.scale.real(0) / 2 : 0;
      demand(range && low < range->first + half_step && high > range->second - half_step,
             "the quantizer does not saturate within these bounds");
      const auto bound = [&](double limit) { return std::isinf(limit) ? kNone : number(limit); };
      rounding.value = low == 0 && std::isinf(high) ? make("Relu", {rounding.value})
                                                    : make("Clip", {rounding.value, bound(low), bound(high)});
    }
    unquantized_[node.results[0]] = rounding.value = make("Identity", {rounding.value});
    graph_.nodes.back().name = node.name;
    graph_.values.back().name = source_.values[node.results[0]].name;
    result_.roundings.push_back(std::move(rounding));
  }

  /// It does to codes what it would do to their numbers. The code 0 that it may make up is not the number 0,
  /// and only a positive scale keeps the order.
  bool carries_codes(ValueId value, const Grid& grid) {
    const Node& node = source_.producer(value);
    if (!may_carry_codes(value)) return false;
    const auto is_set_to = [&](const char* name, std::string_view word) {
      return node.attribute<std::string>(name) != nullptr && *node.attribute<std::string>(name) == word;
    };
    const bool pads_with_zeros = node.is("Pad") && operand_of(node, 2) == kNone &&
                                 (!node.attributes.contains("mode") || is_set_to("mode", "constant"));
    if (is_set_to("coordinate_transformation_mode", "tf_crop_and_resize")) return false;
    if ((pads_with_zeros || node.is("Trilu") || node.is("Relu")) && !are_same(grid.zero, kNone)) return false;
    const Tensor scale = constant(grid.scale);
    return node.def->has(kMoves | kKeepsOrder) ||
           (scale ? scale.real(0) > 0 : source_.producer(grid.scale).is("DynamicQuantizeLinear"));
  }

  bool may_carry_codes(ValueId value) const {
    const Node& node = source_.producer(value);
    const bool picks = node.is("MaxPool") || node.is("Resize") || node.is("Relu") || node.is("Clip") ||
                       node.is("Max") || node.is("Min");
    return node.def != nullptr && !node.operands.empty() && shares_result_type(node, 0) &&
           node.bodies.empty() &&
           (node.def->has(kMoves | kKeepsOrder | kExtreme) || (picks && source_.values[value].index == 0));
  }

  /// The axis of a grid, counted from the last; 0 if it has one scale, and nothing if it has blocks or the
  /// rank is not known.
  std::optional<int64_t> axis_from_end(ValueId codes, const Grid& grid) const {
    const auto setting = [&](const char* name, int64_t otherwise) {
      return grid.layout.contains(name) ? std::get<int64_t>(grid.layout.at(name)) : otherwise;
    };
    const std::optional<Dims>& dims = facts_[codes].type.dims;
    if (is_single(grid.scale) && is_single(grid.zero)) return 0;
    if (!dims || setting("block_size", 0) != 0) return std::nullopt;
    return std::ssize(*dims) - normalize_axis(setting("axis", 1), std::ssize(*dims));
  }

  bool are_same(ValueId a, ValueId b) {
    const auto is_zero = [&](ValueId value) {
      return value == kNone ||
             (constant(value) && constant(value).bytes().find_first_not_of('\0') == std::string_view::npos);
    };
    return a == b || (is_zero(a) && is_zero(b)) ||
           (constant(a) && constant(b) && constant(a).dtype() == constant(b).dtype() &&
            constant(a).bytes() == constant(b).bytes());
  }

  ValueId weight_from(ValueId codes, const Tensor& scale, const Tensor& zero, const Attributes& layout) {
    const Tensor scales = scale.converted(DType::F32);
    Weight weight{describe_value(source_, root_of(codes, true)), constant(codes),
                  computed("DequantizeLinear", {constant(codes), scales, zero}, layout)[0], scales,
                  is_minifloat(scale.dtype()) ? DType::F32 : scale.dtype()};
    if (scales.size() > 1) {
      const Shape& shape = weight.codes.shape();
      weight.scales = computed(
          "DequantizeLinear",
          {Tensor::from_bytes(DType::U8, shape, std::string(element_count(shape), 1)), scales}, layout)[0];
    }
    const std::string name = weight.name;
    return graph_.add_constant(restored(std::move(weight), graph_.value_count()), name);
  }

  /// The numbers that these codes stand for; kNone if that cannot be told.
  ValueId dequantized(ValueId codes, const Grid& grid, int moves = 0) {
    const Node& node = source_.producer(codes);
    const bool is_per_tensor = is_single(grid.scale) && is_single(grid.zero);
    if (unquantized_.contains(codes)) {
      const Grid own = grid_of(node);
      const std::optional<int64_t> own_axis = axis_from_end(codes, own);
      const std::optional<int64_t> axis = axis_from_end(codes, grid);
      if (are_same(own.scale, grid.scale) && are_same(own.zero, grid.zero) &&
          (identical(own.layout, grid.layout) || (axis && own_axis == axis)))
        return unquantized_.at(codes);
      if (own_axis && axis) return misread(codes, own, grid);
    }
    if (is_per_tensor && carries_codes(codes, grid) && moves < kMostMoves) {
      std::map<size_t, ValueId> numbers;
      for (size_t slot = 0; slot < node.operands.size(); ++slot) {
        if (node.operands[slot] == kNone || !shares_result_type(node, static_cast<int>(slot))) continue;
        numbers[slot] = dequantized(node.operands[slot], grid, moves + 1);
        if (numbers[slot] == kNone) return kNone;
      }
      return graph_.nodes[copy_of(node, numbers)].results[source_.values[codes].index];
    }
    const bool is_weight =
        constant(codes) && constant(grid.scale) && (grid.zero == kNone || constant(grid.zero));
    return is_weight ? weight_from(codes, constant(grid.scale), constant(grid.zero), grid.layout) : kNone;
  }

  /// The numbers that a reader gets if its grid is not the one that the codes were written with.
  ValueId misread(ValueId codes, const Grid& written, const Grid& read) {
    const auto spread = [&](ValueId value, const Grid& grid) {
      if (value == kNone) return number(0);
      Ints shape(axis_from_end(codes, grid).value_or(0), 1);
      if (!shape.empty()) shape[0] = -1;
      const ValueId numbers = make("Cast", {values_[value]}, {{"to", static_cast<int64_t>(DType::F32)}});
      return make("Reshape", {numbers, graph_.add_constant(Tensor::list(shape))});
    };
    const bool is_rescaled = !are_same(written.scale, read.scale);
    const bool is_turned = !is_rescaled && are_same(written.zero, read.zero);
    const auto text = [&](const Grid& grid) {
      const ValueId value = is_rescaled ? grid.scale : grid.zero;
      return is_turned                     ? fmt::format("-{}", axis_from_end(codes, grid).value_or(0))
             : value == kNone              ? "0"
             : constant(value).size() == 1 ? element_text(constant(value), 0)
                                           : "'" + describe_value(source_, value) + "'";
    };
    if (result_.mismatch.empty())
      result_.mismatch =
          fmt::format("'{}' is written with the {} {}, and read with {}", describe_value(source_, codes),
                      is_turned     ? "axis"
                      : is_rescaled ? "scale"
                                    : "zero point",
                      text(written), text(read));
    const ValueId steps = make("Div", {unquantized_.at(codes), spread(written.scale, written)});
    const ValueId zero = spread(written.zero, written);
    const ValueId shifted = make("Add", {steps, make("Sub", {zero, spread(read.zero, read)})});
    return make("Mul", {shifted, spread(read.scale, read)});
  }

  /// What the codes were moved from, or also unpacked from.
  ValueId root_of(ValueId codes, bool unpacks = false) const {
    while (may_carry_codes(codes) || (unpacks && source_.producer(codes).is("Unpack")))
      codes = source_.producer(codes).operands[0];
    return codes;
  }

  /// Through further Muls, and through Casts to floats.
  std::vector<ValueId> factors_of(const Node& whole) const {
    std::vector<ValueId> factors = whole.operands;
    for (size_t i = 0; i < factors.size() && std::ssize(factors) < kMostFactors;) {
      const Node& node = source_.producer(factors[i]);
      if (node.is("Mul") && !erased_products_.contains(factors[i])) factors.push_back(node.operands[1]);
      const bool opens = (node.is("Mul") && !erased_products_.contains(factors[i])) ||
                         (node.is("Cast") && is_float(facts_[factors[i]].type.dtype) &&
                          (is_float(facts_[node.operands[0]].type.dtype) ||
                           is_integer_product(source_.producer(node.operands[0]))));
      factors[i] = opens ? node.operands[0] : factors[i];
      i += opens ? 0 : 1;
    }
    return factors;
  }

  /// kNone unless the node multiplies an integer product by the scales of both its operands.
  ValueId scaled_product(const Node& whole) {
    std::vector<ValueId> factors = factors_of(whole);
    const auto total = std::ranges::find_if(
        factors, [&](ValueId factor) { return is_integer_product(source_.producer(factor)); });
    if (total == factors.end() || !is_float(facts_[whole.results[0]].type.dtype)) return kNone;
    const Node& product = source_.producer(*total);
    factors.erase(total);

    // What is left of the factors, once the quantizers' scales are taken out, is the weight's scale.
    Tensor scale = Tensor::scalar(DType::F32, 1);
    std::array<ValueId, 2> own_scales{kNone, kNone};
    for (const size_t slot : {0, 1}) {
      const ValueId root = root_of(product.operands[slot]);
      if (!unquantized_.contains(root)) continue;
      own_scales[slot] = grid_of(source_.producer(root)).scale;
      const auto factor = std::ranges::find(factors, own_scales[slot]);
      if (factor != factors.end()) {
        factors.erase(factor);
      } else if (constant(own_scales[slot]).size() == 1) {
        scale = Tensor::scalar(DType::F32, scale.real(0) / constant(own_scales[slot]).real(0));
      } else {
        return kNone;
      }
    }
    const bool has_weight = own_scales[1] == kNone;
    if (own_scales[0] == kNone || (has_weight && (factors.empty() || !constant(product.operands[1]))))
      return kNone;
    for (const ValueId factor : factors) {
      if (!constant(factor)) return kNone;
      scale = computed("Mul", {scale, constant(factor).converted(DType::F32)})[0];
    }
    const std::optional<Dims>& dims = facts_[product.results[0]].type.dims;
    const bool is_conv = product.is("ConvInteger");
    // A vector has no columns, so the factors would belong to the rows of the product.
    if (scale.size() > 1 && constant(product.operands[1]).rank() < 2) return kNone;
    const int64_t channel_from_end = !dims ? 0 : is_conv ? std::ssize(*dims) - 1 : 1;
    if (!dims || scale.rank() > std::ssize(*dims) ||
        (scale.size() > 1 &&
         (scale.rank() < channel_from_end || scale.shape().end()[-channel_from_end] != scale.size())))
      return kNone;
    if (has_weight ? operand_of(product, 3) != kNone && !constant(product.operands[3])
                   : scale.size() > 1 || std::abs(scale.real(0) - 1) > kScaleRounding)
      return kNone;

    const ValueId left = dequantized(product.operands[0], {own_scales[0], operand_of(product, 2)});
    const ValueId right = has_weight
                              ? weight_from(product.operands[1], scale.reshaped({scale.size()}),
                                            constant(operand_of(product, 3)), {{"axis", is_conv ? 0 : -1}})
                              : dequantized(product.operands[1], {own_scales[1], operand_of(product, 3)});
    if (left == kNone || right == kNone) return kNone;
    erased_products_.insert(whole.results[0]);
    const ValueId result = make(is_conv ? "Conv" : "MatMul", {left, right}, product.attributes);
    graph_.nodes.back().name = product.name;
    graph_.values.back().name = source_.values[product.results[0]].name;
    return result;
  }

  void drop_unread() {
    std::vector<bool> removed = live_nodes(graph_);
    removed.flip();
    for (const Input& input : graph_.inputs) removed[graph_.values[input.value].producer] = false;
    // Nodes keep their order, and so do values.
    std::vector<ValueId> kept(graph_.values.size(), kNone);
    for (ValueId value = 0, next = 0; value < graph_.value_count(); ++value)
      kept[value] = removed[graph_.values[value].producer] ? kNone : next++;
    for (Rounding& rounding : result_.roundings) rounding.value = kept[rounding.value];
    graph_ = compact(std::move(graph_), removed);
    for (const Node& node : graph_.nodes) {
      const auto reads_codes = [&](ValueId operand) {
        return operand != kNone && is_quantizer(graph_.producer(operand)) &&
               graph_.values[operand].index == 0;
      };
      if (quantizes(node) || dequantizes(node) || is_integer_product(node) || !node.bodies.empty() ||
          std::ranges::any_of(node.operands, reads_codes))
        result_.is_whole = false;
    }
  }

  const Graph source_;
  const Erasing& erasing_;
  const std::vector<Original>& originals_;
  Facts facts_ = infer(source_);
  std::vector<bool> is_fixed_ = std::vector<bool>(facts_.size());
  std::vector<ValueId> values_ = std::vector(facts_.size(), kNone);
  std::map<ValueId, ValueId> unquantized_;
  std::set<ValueId> erased_products_;
  Erased result_;
  Graph& graph_ = result_.graph;
};

}  // namespace

double Original::element(int64_t at, bool is_transposed) const {
  return numbers.real(is_transposed ? at % numbers.shape()[0] * numbers.shape()[1] + at / numbers.shape()[0]
                                    : at);
}

std::optional<std::pair<double, double>> Rounding::range() const {
  if (scale.size() != 1 || zero.size() != 1 || !is_integer(type) || !(scale.real(0) > 0)) return std::nullopt;
  const auto number = [&](Wide code) { return static_cast<double>(code - zero.integer(0)) * scale.real(0); };
  return std::pair(number(lowest_integer(type)), number(highest_integer(type)));
}

namespace {

bool rounds_in_a_body(const Node& owner) {
  const auto rounds = [](const Node& node) {
    const DType type = node.is_constant() ? node.payload().dtype() : DType::F32;
    return is_quantizer(node) || is_narrow_float(type) || is_code(type) || rounds_in_a_body(node);
  };
  return std::ranges::any_of(
      owner.bodies, [&](const Body& body) { return std::ranges::any_of(body.graph->nodes, rounds); });
}

}  // namespace

bool has_roundings(const Graph& graph) {
  const Facts facts = infer(graph);
  const auto holds_codes = [&](ValueId value) { return value != kNone && is_code(facts[value].type.dtype); };
  return std::ranges::any_of(facts, [](const Fact& fact) { return is_narrow_float(fact.type.dtype); }) ||
         std::ranges::any_of(graph.nodes, [&](const Node& node) {
           return is_quantizer(node) || dequantizes(node) || is_integer_product(node) ||
                  (node.def != nullptr && node.def->has(kFused) &&
                   std::ranges::any_of(node.operands, holds_codes)) ||
                  rounds_in_a_body(node);
         });
}

Erased erased(const Graph& graph, const Erasing& erasing, const std::vector<Original>& originals) {
  return Eraser(graph, erasing, originals).run();
}

std::vector<Original> originals_in(const Graph& graph) {
  std::vector<Original> originals;
  const Facts facts = infer(graph);
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const auto* filler = graph.producer(value).attribute<Tensor>("value");
    for (const Tensor& numbers :
         {facts[value].value,
          filler != nullptr && !graph.producer(value).is_constant() ? *filler : Tensor()}) {
      if (numbers.dtype() == DType::F32) originals.push_back({describe_value(graph, value), numbers});
    }
  }
  return originals;
}

std::vector<Tensor> computed(std::string_view op, const std::vector<Tensor>& operands, Attributes attributes,
                             int results) {
  TypedGraph typed;
  std::vector<ValueId> values(operands.size());
  std::ranges::transform(operands, values.begin(), [&](const Tensor& operand) {
    return operand ? typed.add_constant(operand) : kNone;
  });
  Evaluation run{.running = true};
  std::vector<Tensor> tensors;
  for (const ValueId result :
       typed.graph
           .nodes[typed.add(make_node(op, std::move(values), std::move(attributes), kNewestOpset), results,
                            run)]
           .results) {
    if (typed.facts[result].undefined) throw_absence(typed.facts[result].undefined);
    tensors.push_back(typed.facts[result].value);
  }
  return tensors;
}

}  // namespace passproof::kernel
