// The edits of operators whose arguments have names, and may be tensors or numbers.
#include <algorithm>
#include <numeric>

#include "core/ir/edit.h"
#include "generators/mutate/edits.h"
#include "generators/reduce/global_edits.h"

namespace passproof {
namespace {

using Kind = ParameterKind;

const Parameter& any_parameter(const EditSite& site) {
  const std::vector<Parameter>& parameters = site.node().def->parsed->parameters;
  require(!parameters.empty() && !site.node().results.empty());
  const Parameter& parameter = site.choices.one_of(parameters);
  require(parameter.kind != Kind::Strings);
  return parameter;
}

Type subject_of(const EditSite& site) {
  const std::vector<ValueId>& operands = site.node().operands;
  return site.facts[operands.empty() || operands[0] == kNone ? site.node().results[0] : operands[0]].type;
}

/// One change to a list, since drawing a new one could not be done in every way.
Ints nudged_list(Ints list, int64_t rank, Choices& choices) {
  const int way = choices.pick(list.empty() ? 1 : 7);
  if (way == 0) list.push_back(choices.between(-1, 2));
  if (way == 1) list.clear();
  if (way == 2) std::ranges::reverse(list);
  if (way <= 2) return list;
  const auto place = list.begin() + choices.pick(std::ssize(list));
  if (way == 3) *place += *place < 0 ? rank : -rank;
  if (way == 4 && *place != INT64_MAX) *place = choices.one_of<int64_t>({*place + 1, *place - 1, 0, -1});
  if (way == 5) std::swap(*place, list.front());
  if (way == 6) list.erase(place);
  return list;
}

/// A number becomes a tensor, or an optional tensor comes or goes.
void give_or_drop_tensor(EditSite& site) {
  const Parameter& parameter = any_parameter(site);
  const bool was_number = site.node().attributes.erase(parameter.name) > 0;
  require(parameter.kind == Kind::Tensor && (parameter.is_optional || was_number));
  std::vector<ValueId> operands = site.node().operands;
  operands.resize(std::max<size_t>(operands.size(), parameter.slot + 1), kNone);
  if (std::exchange(operands[parameter.slot], kNone) == kNone) {
    const Dims sizes = site.dims(site.node().results[0]);
    const size_t way = site.choices.pick(std::ssize(sizes) + 1);
    const Shape shape = way < sizes.size() ? Shape{sizes[way].least()} : Shape{};
    std::vector<double> elements(element_count(shape));
    std::iota(elements.begin(), elements.end(), 2);
    operands[parameter.slot] = site.graph.add_constant(Tensor::of(subject_of(site).dtype, shape, elements));
  }
  while (!operands.empty() && operands.back() == kNone) operands.pop_back();
  site.node().operands = std::move(operands);
}

void change_type_of_an_input(EditSite& site) {
  using enum DType;
  std::optional<Type>& declared = site.graph.values[site.node().results[0]].declared;
  require(declared.has_value());
  declared->dtype = site.choices.one_of({F32, I64, I32, U8, I8, I16, Bool, F64, F16});
}

/// An input that the node broadcasts comes to lie along one other axis, or along all but one.
void broadcast_another_way(EditSite& site) {
  const ValueId operand = site.node().operands[site.any_slot()];
  require(site.node().def->has(kElementwise) && site.node().operands.size() > 1 &&
          site.graph.producer(operand).is(prim::Input));
  Dims dims = site.facts[site.node().results[0]].type.declarable().dims.value_or(Dims{});
  require(!dims.empty());
  const auto axis = dims.begin() + site.choices.pick(std::ssize(dims));
  if (site.choices.chance(50)) {
    *axis = 1;
  } else {
    std::fill(axis + 1, dims.end(), 1);
    dims.erase(dims.begin(), axis);
  }
  site.graph.values[operand].declared.value().dims = dims;
}

/// In g(f(x), y), f moves to y, or to the result.
void move_operator(EditSite& site) {
  const size_t slot = site.any_slot();
  Node moved = site.graph.producer(site.node().operands[slot]);
  require(moved.is_operator() && moved.results.size() == 1 && !moved.operands.empty() &&
          moved.operands[0] != kNone && !site.node().results.empty());
  moved.results.clear();
  const size_t sibling = site.any_slot();
  const ValueId old = sibling == slot ? site.node().results[0] : site.node().operands[sibling];
  site.node().operands[slot] = std::exchange(moved.operands[0], old);
  const NodeId count = site.graph.node_count();
  const ValueId made = site.graph.add_value(std::move(moved), "moved");
  if (sibling == slot) return replace_reads(site.graph, old, made, count);
  site.node().operands[sibling] = made;
}

/// Two pieces of one tensor change places, for all their readers.
void exchange_pieces(EditSite& site) {
  require(!site.node().results.empty() && !site.node().operands.empty());
  const ValueId first = site.choices.one_of(site.node().results);
  std::vector<ValueId> others;
  for (ValueId value = first + 1; value < site.graph.value_count(); ++value) {
    const Node& source = site.graph.producer(value);
    if (source.def == site.node().def && source.operands[0] == site.node().operands[0])
      others.push_back(value);
  }
  require(!others.empty());
  std::vector<ValueId> target(site.graph.values.size(), kNone);
  target[target[first] = site.choices.one_of(others)] = first;
  redirect(site.graph, target);
}

}  // namespace

void change_argument(EditSite& site) {
  const Parameter& parameter = any_parameter(site);
  Node& node = site.node();
  require(!parameter.is_list_of_tensors());
  const auto given = node.attributes.find(parameter.name);
  if (given != node.attributes.end() && parameter.is_optional && site.choices.chance(10)) {
    node.attributes.erase(given);
    return;
  }
  const Type subject = subject_of(site);
  if (operand_named(node, parameter.name) != kNone) {
    require(site.recipes.takes_a_number(node, parameter));
    node.operands.pop_back();
  } else {
    require(parameter.kind != Kind::Tensor || given != node.attributes.end());
  }
  const std::optional<Attribute> now = given != node.attributes.end() ? given->second : parameter.fallback;
  const bool is_list = parameter.kind == Kind::Ints || parameter.kind == Kind::Sizes;
  node.attributes[parameter.name] =
      is_list && (site.choices.is_exhaustive() || site.choices.chance(50))
          ? nudged_list(std::get<Ints>(now.value_or(Ints())), std::ssize(subject.dims.value_or(Dims{})),
                        site.choices)
          : site.recipes.any_argument(parameter, node, subject, site.choices, site.profile);
}

namespace {

/// Operators that agree in an argument often have to, as a split and the join after it do.
void change_shared_argument(EditSite& site) {
  const Attributes old = site.node().attributes;
  change_argument(site);
  bool is_shared = false;
  for (const auto& [name, value] : old) {
    const auto changed = site.node().attributes.find(name);
    if (changed == site.node().attributes.end() || changed->second == value) continue;
    for (Node& other : site.graph.nodes) {
      const auto same = other.attributes.find(name);
      if (same == other.attributes.end() || same->second != value) continue;
      same->second = changed->second;
      is_shared = true;
    }
  }
  require(is_shared);
}

/// Between two types of a byte, neither holds the other's values.
void convert_between_bytes(EditSite& site) {
  require(site.node().attributes.contains("dtype") && !site.graph.inputs.empty());
  const bool is_signed = site.choices.chance(50);
  site.node().attributes["dtype"] = static_cast<int64_t>(is_signed ? DType::I8 : DType::U8);
  const DType from = site.facts[site.choices.one_of(site.graph.inputs).value].type.dtype;
  site.graph = with_dtype_replaced(std::move(site.graph), from, is_signed ? DType::U8 : DType::I8);
}

}  // namespace

std::vector<Edit> argument_edits() {
  using enum Edit::Target;
  using enum Edit::Reach;
  constexpr auto kNames = Edit::Needs::Names;
  return {{change_argument, Operator, Inside, 30, kNames},
          {change_shared_argument, Operator, Inside, 6, kNames},
          {convert_between_bytes, Operator, Interface, 2, kNames},
          {give_or_drop_tensor, Operator, Inside, 4, kNames},
          {broadcast_another_way, Operator, Interface, 4, kNames},
          {move_operator, Operator, Inside, 4, kNames},
          {exchange_pieces, Operator, Inside, 3, kNames},
          {change_type_of_an_input, Input, Interface, 4, kNames}};
}

}  // namespace passproof
