// Operators that the interpreter runs for the judge, on stand-ins for their floats.
//
// One that only moves elements runs on their positions, and one that sorts or searches runs on their ranks.
// Any other runs on the floats themselves, if they are exact, and its results get a wide margin.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/eval/op_call.h"
#include "core/eval/signature.h"
#include "core/eval/typed_graph.h"
#include "fuzz/attack/wide_ops.h"

namespace passproof::soundness {
namespace {

/// In last places of the largest number that the operator reads or writes.
constexpr double kEstimateMargin = 64;

bool is_any_of(const Node& node, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, node.op) > 0;
}

bool has_text(const Node& node, std::string_view attribute, std::string_view standard) {
  const auto* text = node.attribute<std::string>(attribute);
  return text == nullptr || *text == standard;
}

bool is_scatter(const Node& node) { return node.op.starts_with("Scatter"); }

bool only_moves(const Node& node) {
  return node.def->has(kMoves) || is_any_of(node, {"Compress", "OneHot"}) ||
         (is_scatter(node) && has_text(node, "reduction", "none")) ||
         (is_any_of(node, {"Resize", "Upsample"}) && has_text(node, "mode", "nearest"));
}

bool only_orders(const Node& node) {
  return is_any_of(node, {"ArgMax", "ArgMin", "TopK", "NonZero", "Unique", "MaxPool"});
}

bool ignores_elements(const Node& node) { return node.op.ends_with("Like"); }

/// Where an operator takes a float as a size or a scale, it gets a number of that type, with no tolerance.
Tensor nominal(const WideValue& value) {
  if (!value.fact.value) throw Unsupported("the judge does not know a float that decides a shape");
  return value.fact.value;
}

Tensor exactly(const WideValue& value) {
  Tensor tensor(value.dtype(), value.shape());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Interval& element = (*value.reals)[i];
    tensor.set(i, element.lower());
    if (!element.is_finite() || element.valueless || tensor.real(i) != element.upper() ||
        tensor.real(i) != element.lower())
      throw Unsupported("the judge knows this operator only on exact operands");
  }
  return tensor;
}

/// What stand-ins stand for. Zero stands for zero, which is what operators fill with.
class StandIns {
 public:
  explicit StandIns(double filler) : meanings_{Interval(filler)} {}

  Tensor positions(const WideValue& value) {
    Tensor tensor(DType::F64, value.shape());
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, static_cast<double>(std::ssize(meanings_) + i));
    meanings_.insert(meanings_.end(), value.reals->begin(), value.reals->end());
    return tensor;
  }

  Tensor ranks(const WideValue& value) {
    Intervals all = *value.reals;
    all.emplace_back();
    std::vector<size_t> sorted(all.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    std::ranges::sort(sorted, [&](size_t a, size_t b) { return a != b && order(all[a], all[b]) < 0; });
    std::vector<double> rank(all.size());
    meanings_ = {all[sorted[0]]};
    for (size_t i = 1; i < sorted.size(); ++i) {
      if (order(meanings_.back(), all[sorted[i]]) != 0) meanings_.push_back(all[sorted[i]]);
      rank[sorted[i]] = static_cast<double>(meanings_.size() - 1);
    }
    zero_ = static_cast<int64_t>(rank.back());
    rank.pop_back();
    for (double& number : rank) number -= static_cast<double>(zero_);
    return Tensor::of(DType::F64, value.shape(), rank);
  }

  WideValue restored(const Tensor& tensor, DType dtype) const {
    Intervals elements;
    elements.reserve(tensor.size());
    for (int64_t i = 0; i < tensor.size(); ++i)
      elements.push_back(meanings_.at(static_cast<int64_t>(tensor.real(i)) + zero_));
    return WideValue::of(dtype, tensor.shape(), std::move(elements));
  }

 private:
  Intervals meanings_;
  int64_t zero_ = 0;
};

/// Takes the number that the node fills with out of its attributes.
double take_filler(Node& node) {
  for (const char* name : {"value", "extrapolation_value"}) {
    if (const auto* filler = node.attribute<float>(name)) {
      const double number = *filler;
      node.attributes.erase(name);
      return number;
    }
  }
  return 0;
}

std::vector<Tensor> run_node(Node node, const std::vector<Tensor>& operands) {
  TypedGraph graph;
  for (size_t slot = 0; slot < operands.size(); ++slot)
    node.operands[slot] = operands[slot] ? graph.add_input("", Fact::of(operands[slot])) : kNone;
  // Two updates of one place clash as positions, even where they are equal as numbers.
  const bool may_clash = is_scatter(node);
  const int count = node.data_result_count();
  node.results.clear();
  node.control.clear();
  node.scratch_count = 0;
  Evaluation evaluation{.running = true, .draws = Draws::Shared};
  std::vector<Tensor> results;
  for (const ValueId result : graph.graph.nodes[graph.add(std::move(node), count, evaluation)].results) {
    const Fact& fact = graph.facts[result];
    if (fact.undefined && !may_clash) throw_absence(fact.undefined);
    if (!fact.value) throw Unsupported("the judge has no result for this operator");
    results.push_back(fact.value);
  }
  return results;
}

WideValue estimated(const Tensor& result, const std::vector<Tensor>& operands) {
  if (!is_finite(result)) throw Unsupported("the judge cannot tell an overflow from a pole here");
  double largest = 0;
  const auto include = [&](const Tensor& tensor) {
    for (int64_t i = 0; is_float(tensor.dtype()) && i < tensor.size(); ++i)
      largest = std::max(largest, std::abs(tensor.real(i)));
  };
  include(result);
  std::ranges::for_each(operands, include);
  const Interval margin(largest * 2 * unit_roundoff(result.dtype()) * kEstimateMargin +
                        smallest_subnormal(result.dtype()));
  Intervals elements = *WideValue::of(result).reals;
  for (Interval& element : elements) element = element + hull(-margin, margin);
  return WideValue::of(result.dtype(), result.shape(), std::move(elements));
}

}  // namespace

WideValue WideValue::of(const Tensor& tensor) {
  if (!is_computable(tensor.dtype()))
    throw Unsupported("the judge cannot read {}", to_string(tensor.dtype()));
  if (!is_float(tensor.dtype())) return {Fact::of(tensor)};
  Intervals elements;
  elements.reserve(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) elements.emplace_back(tensor.real(i));
  return {Fact::of(tensor), std::make_shared<const Intervals>(std::move(elements))};
}

WideValue WideValue::of(DType dtype, const Shape& shape, Intervals elements) {
  if (is_float(dtype))
    return {{{dtype, Dims(shape.begin(), shape.end())}},
            std::make_shared<const Intervals>(std::move(elements))};
  Tensor tensor(dtype, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double number = elements[i].lower();
    if (elements[i].valueless || number != elements[i].upper() ||
        !(number >= static_cast<double>(lowest_integer(dtype)) &&
          number < static_cast<double>(highest_integer(dtype) + 1)))
      throw Unsupported("an integer is undecided or unspecified");
    tensor.set(i, number);
  }
  return {Fact::of(tensor)};
}

Shape WideValue::shape() const {
  std::optional<Shape> known = fact.type.static_shape();
  if (!known) throw Unsupported("the judge does not know a shape");
  return *std::move(known);
}

Interval perhaps_rounded(const Interval& number, DType dtype) {
  if (dtype == DType::Unknown || !number.is_finite()) return number;
  const double largest = largest_finite(dtype);
  if (number.lower() < -largest || number.upper() > largest) return number;
  const Interval nearest = rounded(number, dtype);
  const bool is_exact = number.is_point() && nearest.is_point() && !are_apart(number, nearest);
  return is_exact ? number : widened(number, dtype, 1);
}

WideValues by_interpreter(const WideCall& call) {
  Node node = call.node;
  const bool moves = only_moves(node);
  const bool orders = only_orders(node);
  StandIns stand_ins(moves ? take_filler(node) : 0);
  std::vector<Tensor> operands(call.operands.size());
  for (int slot = 0; slot < std::ssize(operands); ++slot) {
    const WideValue* operand = call.operands[slot];
    if (operand == nullptr) continue;
    if (!operand->reals) {
      operands[slot] = operand->fact.value;
    } else if (moves) {
      operands[slot] = shares_result_type(node, slot) ? stand_ins.positions(*operand) : nominal(*operand);
    } else if (orders) {
      operands[slot] = stand_ins.ranks(*operand);
    } else {
      operands[slot] =
          ignores_elements(node) ? Tensor(operand->dtype(), operand->shape()) : exactly(*operand);
    }
  }
  const bool is_estimate = node.def->has(kRounds) || node.def->draws != nullptr;
  WideValues results;
  for (const Tensor& result : run_node(std::move(node), operands)) {
    if (!is_float(result.dtype()) || (!moves && !orders && !is_estimate)) {
      results.push_back(WideValue::of(result));
    } else {
      results.push_back(moves || orders ? stand_ins.restored(result, call.inferred[results.size()].type.dtype)
                                        : estimated(result, operands));
    }
  }
  return results;
}

}  // namespace passproof::soundness
