#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/eval/parts.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "generators/mutate/edits.h"
#include "generators/recipes/forms.h"
#include "generators/reduce/global_edits.h"

namespace passproof {
namespace {

/// A longer tensor has this many of its elements tried, spread from the first to the last.
constexpr int64_t kMostPlacesTried = 6;

double nudged(double number, DType type, Choices& choices) {
  const double last_place = 2 * unit_roundoff(type);
  return choices.one_of({number + 1, -number, 0.0, number / 2, number * (1 + last_place), number + 1e-6,
                         number * (1 + 64 * last_place), number * (1 + 4096 * last_place),
                         number > 0 ? HUGE_VAL : -HUGE_VAL});
}

/// An axis may also be counted from the other end.
int64_t nudged(int64_t number, int64_t rank, Choices& choices) {
  const Wide wide = number;
  return static_cast<int64_t>(choices.one_of<Wide>(
      {wide + 1, wide - 1, 0, 1, -1, number < 0 ? wide + rank : wide - rank, -wide, wide + 2, wide - 2}));
}

Tensor nudged(const Tensor& tensor, int64_t rank, Choices& choices) {
  require(tensor.size() > 0 && is_computable(tensor.dtype()));
  Tensor copy = tensor.clone();
  const int64_t last = tensor.size() - 1;
  const int64_t at = choices.is_exhaustive() && last >= kMostPlacesTried
                         ? last * choices.pick(kMostPlacesTried) / (kMostPlacesTried - 1)
                         : choices.pick(tensor.size());
  if (last > 0 && choices.chance(20)) {
    copy.copy(at, tensor, (at + 1) % tensor.size());
    copy.copy((at + 1) % tensor.size(), tensor, at);
  } else if (last > 0 && tensor.dtype() == DType::I64 && choices.chance(15)) {
    // The sum stays, as that of a Split's lengths must.
    const int64_t next = (at + 1) % tensor.size();
    require(tensor.index(at) > 0 && tensor.index(next) < INT64_MAX);
    copy.set(at, tensor.index(at) - 1);
    copy.set(next, tensor.index(next) + 1);
  } else if (is_float(tensor.dtype())) {
    copy.set(at, nudged(tensor.real(at), tensor.dtype(), choices));
  } else {
    copy.set(at,
             tensor.dtype() == DType::Bool ? 1 - tensor.index(at) : nudged(tensor.index(at), rank, choices));
  }
  return copy;
}

/// For axes, a permutation, or the strides or pads of a window.
Ints new_list(int64_t rank, Choices& choices) {
  const auto length = choices.one_of<int64_t>({1, rank - 2, 2 * (rank - 2), rank});
  require(length > 0);
  const int way = choices.pick(4);
  Ints list = way == 0 ? axes_between(0, length) : Ints(length, way == 3 ? 0 : way);
  if (way == 3) list.back() = 1;
  return list;
}

Attribute other_value(const Parameter& spec, const Attribute* now, int64_t rank, Choices& choices) {
  if (spec.stored_as() == "int" && (spec.name == "to" || spec.name == "dtype")) {
    using enum DType;
    return static_cast<int64_t>(choices.one_of({F32, F16, F64, I64, I32, I8, U8, Bool}));
  }
  if (spec.stored_as() == "int") return nudged(now != nullptr ? std::get<int64_t>(*now) : 0, rank, choices);
  if (spec.stored_as() == "float")
    return static_cast<float>(nudged(now != nullptr ? std::get<float>(*now) : 1.0, DType::F32, choices));
  if (spec.stored_as() == "string") {
    return std::string(choices.one_of(
        {"constant", "reflect", "edge", "wrap",       "SAME_UPPER",    "SAME_LOWER", "VALID",  "DCR",
         "CRD",      "tanh",    "none", "add",        "mul",           "max",        "linear", "nearest",
         "floor",    "trunc",   "ceil", "asymmetric", "align_corners", "LEFT",       "RIGHT"}));
  }
  require(spec.stored_as() == "ints" || (spec.stored_as() == "tensor" && now != nullptr));
  if (spec.stored_as() == "tensor") return nudged(std::get<Tensor>(*now), rank, choices);
  if (now == nullptr || choices.chance(20)) return new_list(rank, choices);
  return nudged(Tensor::list(std::get<Ints>(*now)), rank, choices).indices();
}

/// The shape of the largest operand of the constant's first reader, with 1 for what is no number.
Shape shape_beside(const EditSite& site) {
  const ValueId constant = site.node().results[0];
  Dims dims;
  for (const Node& reader : site.graph.nodes) {
    if (std::ranges::count(reader.operands, constant) == 0) continue;
    for (const ValueId other : reader.operands) {
      if (other != kNone && other != constant && site.dims(other).size() > dims.size())
        dims = site.dims(other);
    }
    break;
  }
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.is_constant() ? dim.constant() : 1);
  return shape;
}

void change_element(EditSite& site) {
  site.node().attributes["value"] =
      nudged(site.node().payload(), std::ssize(shape_beside(site)), site.choices);
}

double telling_number(EditSite& site) {
  const std::vector<double>& own = site.profile.numbers;
  return !own.empty() && site.choices.chance(75) ? site.choices.one_of(own)
                                                 : site.choices.one_of({0.0, 1.0, -1.0, 2.0, -2.0, 0.5, 3.0});
}

/// An operand that is computed, or an input, becomes a scalar or a vector along the last axis.
void read_a_new_constant(EditSite& site) {
  const size_t slot = site.any_slot();
  const ValueId operand = site.node().operands[slot];
  const DType type = site.facts[operand].type.dtype;
  require(site.node().operands.size() > 1 && !site.graph.producer(operand).is_constant() &&
          (is_float(type) || is_signed(type)));
  const Dims dims = site.dims(operand);
  const Shape shape = !dims.empty() && site.choices.chance(25) ? Shape{dims.back().least()} : Shape{};
  std::vector<double> elements(element_count(shape));
  std::iota(elements.begin(), elements.end(), telling_number(site));
  const ValueId constant = site.graph.add_constant(Tensor::of(type, shape, elements));
  site.node().operands[slot] = constant;
}

void fill_constant(EditSite& site) {
  const Tensor& old = site.node().payload();
  const double value = telling_number(site);
  require(is_float(old.dtype()) || (is_computable(old.dtype()) && (value >= 0 || is_signed(old.dtype()))));
  site.node().attributes["value"] = Tensor::of(old.dtype(), old.shape(), std::vector(old.size(), value));
}

/// It gains or loses an axis, or lies along another axis of the operand beside it, or along all.
void reshape_constant(EditSite& site) {
  const Tensor old = site.node().payload();
  require(old.size() > 0 && is_computable(old.dtype()));
  const Shape beside = shape_beside(site);
  Shape shape = old.shape();
  const int way = site.choices.pick(7 + std::ssize(beside));
  if (way == 0) shape.insert(shape.begin(), std::max<int64_t>(std::ssize(beside) + 1 - old.rank(), 1), 1);
  if (way == 1) shape.push_back(1);
  if (way == 2) shape = {};
  if (way == 3) shape = beside;
  if (way == 4) std::ranges::replace(shape = beside, 1, 2);
  if (way == 5 && !shape.empty()) ++shape.back();
  if (way == 6 && !shape.empty()) --shape.back();
  if (way >= 7) (shape = Shape(beside.size() - (way - 7), 1))[0] = beside[way - 7];
  Tensor tensor = cropped(old.reshaped({old.size()}), {element_count(shape)}).reshaped(shape);
  // A rewrite may look at the first element alone.
  if (tensor.size() > old.size() && site.choices.chance(50))
    tensor.set(tensor.size() - 1, tensor.dtype() == DType::Bool ? 1 - old.real(0) : old.real(0) + 1);
  site.node().attributes["value"] = tensor;
}

/// One more axis, bound or size, at either end of a list.
Ints longer(Ints list, Choices& choices) {
  const auto place = choices.chance(50) ? list.begin() : list.end();
  list.insert(place, choices.one_of({0, 1, -1, 2, -2}));
  return list;
}

/// The lists of one node grow together, as the bounds and the axes of a Slice must.
void lengthen_lists(EditSite& site) {
  const size_t slots = site.node().operands.size();
  for (auto& [name, attribute] : site.node().attributes) {
    if (auto* const list = std::get_if<Ints>(&attribute); list != nullptr && name == "axes")
      *list = longer(*list, site.choices);
  }
  for (size_t slot = 1; slot < slots; ++slot) {
    const ValueId operand = site.node().operands[slot];
    const Tensor list = operand != kNone ? site.facts[operand].value : Tensor();
    if (list.rank() != 1 || list.dtype() != DType::I64 || list.size() == 0) continue;
    Ints numbers = list.indices();
    numbers.push_back(numbers.back());
    const bool is_free = slots == 2 || site.node().def->parsed->operand(slot).holds_axes;
    const ValueId constant =
        site.graph.add_constant(Tensor::list(is_free ? longer(list.indices(), site.choices) : numbers));
    site.node().operands[slot] = constant;
  }
}

void make_input(EditSite& site) {
  const Tensor payload = site.node().payload();
  const ValueId constant = site.node().results[0];
  std::vector<ValueId> target(site.graph.values.size(), kNone);
  target[constant] =
      site.graph.add_input(fmt::format("was_k{}", site.graph.inputs.size()), Type::of(payload));
  // With random axes or sizes, a model seldom runs.
  if (site.choices.chance(50) || (is_integer(payload.dtype()) && !site.choices.is_exhaustive()))
    site.graph.inputs.back().fallback = payload;
  redirect(site.graph, target);
}

Dims& input_dims(Graph& graph, const Input& input) {
  std::optional<Dims>& dims = graph.values[input.value].declared->dims;
  require(dims && !input.fallback);
  return *dims;
}

void change_dimension(EditSite& site) {
  Dims& dims = input_dims(site.graph, site.graph.inputs[parent_slot(site.graph, site.id)]);
  require(!dims.empty());
  const int axis = site.choices.pick(std::ssize(dims));
  // Runtimes differ on empty tensors, which would fill a hunt with their quarrels.
  const Dim least = site.choices.is_exhaustive() ? 0 : 2;
  const Dim next = dims[(axis + 1) % dims.size()];
  dims[axis] = site.choices.one_of<Dim>({1, dims[axis].is_constant() ? dims[axis] + 1 : 3, next, least,
                                         Dim::symbol("N"), Dim::symbol(fmt::format("D{}", axis))});
}

/// The number of elements stays, so a Reshape that follows is still valid.
void swap_dimensions(EditSite& site) {
  Dims& dims = input_dims(site.graph, site.graph.inputs[parent_slot(site.graph, site.id)]);
  require(dims.size() > 1);
  const int axis = site.choices.pick(std::ssize(dims) - 1);
  std::swap(dims[axis], dims[axis + 1]);
}

void change_rank(Dims& dims, int way) {
  if (way < 2) dims.insert(dims.begin(), way + 1);
  if (way == 2) dims.insert(dims.begin(), dims.empty() ? 3 : dims.back());
  if (way == 3) dims.emplace_back(dims.empty() ? 1 : dims.back());
  if (way == 4 && !dims.empty()) dims.erase(dims.begin());
}

void change_one_rank(EditSite& site) {
  Dims& dims = input_dims(site.graph, site.graph.inputs[parent_slot(site.graph, site.id)]);
  change_rank(dims, site.choices.pick(5));
}

void change_all_ranks(EditSite& site) {
  const int way = site.choices.pick(5);
  for (const Input& input : site.graph.inputs) change_rank(input_dims(site.graph, input), way);
}

/// Permutations that are equal, or undo each other, stay so. A swap is its own inverse, which hides mistakes,
/// so the rank may rise.
void permute_anew(EditSite& site) {
  const auto first = std::ranges::find_if(site.graph.nodes, [](const Node& node) {
    return node.def != nullptr && node.attribute<Ints>("perm") != nullptr;
  });
  require(first != site.graph.nodes.end());
  const Ints old = *first->attribute<Ints>("perm");
  const bool rises = old.size() < 4 && site.choices.chance(50);
  require(old.size() <= 4 && std::ranges::is_permutation(old, axes_between(0, std::ssize(old))));
  for (const Input& input : site.graph.inputs) {
    if (rises && input_dims(site.graph, input).size() == old.size())
      change_rank(input_dims(site.graph, input), site.choices.is_exhaustive() ? 2 : 1);
  }
  Ints order = axes_between(0, std::ssize(old) + (rises ? 1 : 0));
  for (size_t axis = 0; axis < order.size(); ++axis)
    std::swap(order[axis], order[axis + site.choices.pick(static_cast<int64_t>(order.size() - axis))]);
  const bool prefers_inverse = site.choices.chance(50);
  for (Node& node : std::ranges::subrange(first, site.graph.nodes.end())) {
    const Ints* own = node.attribute<Ints>("perm");
    const bool undoes =
        own != nullptr && &node != &*first && *own == inverse_of(old) && (prefers_inverse || *own != old);
    if (undoes || (own != nullptr && *own == old))
      node.attributes["perm"] = undoes ? inverse_of(order) : order;
  }
}

/// Dimensions that must agree stay in step.
void change_a_size(EditSite& site) {
  const std::vector<int64_t> sizes = sizes_in(site.graph);
  require(!sizes.empty());
  const int64_t from = site.choices.one_of(sizes);
  const auto to = site.choices.one_of<int64_t>({1, 2, from + 1, sizes.front(), sizes.back()});
  site.graph = with_size_replaced(std::move(site.graph), from, to, site.choices.chance(50));
}

/// Each size becomes a symbol, or else each axis does, counted from the last.
void make_sizes_symbolic(EditSite& site) {
  // Such a graph runs only at certain sizes, which a model that is written out does not record.
  require(site.choices.is_exhaustive());
  const bool by_axis = site.choices.chance(50);
  for (const Input& input : site.graph.inputs) {
    Dims& dims = input_dims(site.graph, input);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] != 1)
        dims[axis] =
            Dim::symbol(by_axis ? fmt::format("A{}", dims.size() - axis) : "S" + to_string(dims[axis]));
    }
  }
}

/// A fixed shape becomes that of a new input, whose sizes may be symbols, and may be in another order.
void read_a_shape(EditSite& site) {
  const size_t slot = site.any_slot();
  require(!site.node().results.empty() && site.node().def->parsed->operand(slot).shape_relevant &&
          !site.node().def->parsed->operand(slot).holds_axes);
  Dims dims = site.facts[site.node().results[0]].type.declarable().dims.value_or(Dims{});
  require(site.dims(site.node().operands[slot]) == Dims{std::ssize(dims)});
  if (dims.size() > 1 && site.choices.chance(50)) std::swap(dims.back(), dims.end()[-2]);
  const ValueId like =
      site.graph.add_input(fmt::format("other{}", site.graph.inputs.size()), {DType::F32, dims});
  const ValueId shape = site.graph.add_value(make_node("Shape", {like}, {}, site.graph.opset));
  site.node().operands[slot] = shape;
  if (site.choices.chance(60)) make_sizes_symbolic(site);
}

void change_element_type(EditSite& site) {
  using enum DType;
  require(!site.graph.inputs.empty());
  const DType from = site.facts[site.choices.one_of(site.graph.inputs).value].type.dtype;
  site.graph = with_dtype_replaced(std::move(site.graph), from,
                                   site.choices.one_of({F32, I32, I64, F64, F16, U8, I8}));
}

void change_opset(EditSite& site) {
  Graph& graph = site.graph;
  graph.opset = site.choices.one_of({11, 12, 13, 17, 18, 21, kLastGeneratedOpset});
  require(site.profile.opset == 0 || site.profile.opset == graph.opset);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    Node node = graph.nodes[id];
    require(node.def != nullptr && node.bodies.empty() && node.domain.empty());
    for (const char* list : {"axes", "split"}) {
      const auto* numbers = node.attribute<Ints>(list);
      if (numbers == nullptr || node.def->parsed->parameter(list, graph.opset) != nullptr) continue;
      node.operands.push_back(graph.add_constant(Tensor::list(*numbers)));
    }
    graph.nodes[id] = in_opset_form(std::move(node), graph);
  }
}

}  // namespace

void change_attribute(EditSite& site) {
  Node& node = site.node();
  require(!node.def->parsed->parameters.empty());
  const Parameter& spec = site.choices.one_of(node.def->parsed->parameters);
  require(spec.opsets.contains(node.opset));
  const auto given = node.attributes.find(spec.name);
  if (given != node.attributes.end() && site.choices.chance(10)) {
    node.attributes.erase(given);
    return;
  }
  const Attribute* now = given != node.attributes.end() ? &given->second
                         : spec.fallback                ? &*spec.fallback
                                                        : nullptr;
  const int64_t rank =
      node.operands.empty() || node.operands[0] == kNone ? 0 : std::ssize(site.dims(node.operands[0]));
  node.attributes[std::string(spec.name)] = other_value(spec, now, rank, site.choices);
}

std::vector<Edit> value_edits() {
  using enum Edit::Target;
  using enum Edit::Reach;
  constexpr auto kPrim = Edit::Needs::Prim;
  return {
      {change_attribute, Operator, Inside, 20, kPrim},
      {change_element, Constant, Inside, 14},
      {fill_constant, Constant, Inside, 8},
      {reshape_constant, Constant, Inside, 5},
      {make_input, Constant, Interface, 2},
      {change_dimension, Input, Interface, 6},
      {change_one_rank, Input, Interface, 2},
      {change_all_ranks, Whole, Interface, 1},
      {change_a_size, Whole, Interface, 2},
      {make_sizes_symbolic, Whole, Interface, 1, kPrim},
      {change_element_type, Whole, Interface, 3},
      {change_opset, Whole, Interface, 1, kPrim},
      {read_a_new_constant, Operator, Interface, 5},
      {lengthen_lists, Operator, Interface, 2, kPrim},
      {read_a_shape, Operator, Interface, 1, kPrim},
      {permute_anew, Whole, Interface, 1, kPrim},
      {swap_dimensions, Input, Interface, 1},
  };
}

}  // namespace passproof
