// The changes that make a mutant of a program of PyTorch's operators.
#include <algorithm>
#include <numeric>

#include "core/ir/edit.h"
#include "generators/aten/arguments.h"
#include "generators/aten/programs.h"
#include "generators/mutate/edits.h"

namespace passproof {
namespace {

using aten::Kind;

const aten::Operator& entry_of(const EditSite& site) {
  const aten::Operator* entry = aten::operator_of(site.node());
  require(entry != nullptr && !site.node().results.empty());
  return *entry;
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

/// A Python number becomes a tensor, or an optional tensor comes or goes.
void give_or_drop_tensor(EditSite& site) {
  const aten::Parameter& parameter = site.choices.one_of(entry_of(site).parameters);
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

/// Another operator with the same parameters, or the same one in or out of place.
void change_aten_operator(EditSite& site) {
  const aten::Operator& own = entry_of(site);
  std::vector<std::string> kin;
  for (const aten::Operator& other : aten::all_operators()) {
    const bool is_twin =
        other.name == aten::in_place_name(own.name) || own.name == aten::in_place_name(other.name);
    const bool is_wanted = site.profile.ops.empty() || site.profile.ops.contains(aten::packet_of(other.name));
    if (is_twin || (&other != &own && other.notation == own.notation && other.storage == own.storage &&
                    is_wanted && aten::is_generated(other.name)))
      kin.push_back(other.name);
  }
  require(!kin.empty());
  const Node other = aten::make_aten(site.choices.one_of(kin));
  site.node().op = other.op;
  site.node().def = other.def;
}

/// A later operator overwrites a result or an operand, which shows whether something was a copy.
void write_afterwards(EditSite& site) {
  require(!site.node().results.empty());
  const ValueId value =
      site.choices.chance(50) ? site.node().results[0] : site.node().operands[site.any_slot()];
  const bool is_at_once = site.choices.chance(50);
  const NodeId write = site.graph.add(
      aten::make_aten(site.facts[value].type.dtype == DType::Bool ? "logical_not_" : "neg_", {value}));
  if (!is_at_once) return;
  // Sorting keeps this order, and the edge itself is no part of a program.
  site.graph.nodes[write].control = {site.id};
  for (NodeId later = site.id + 1; later < write; ++later) site.graph.nodes[later].control = {write};
  site.graph = compact(std::move(site.graph));
  for (Node& node : site.graph.nodes) node.control.clear();
}

void change_type_of_an_input(EditSite& site) {
  using enum DType;
  std::optional<Type>& declared = site.graph.values[site.node().results[0]].declared;
  require(declared.has_value());
  declared->dtype = site.choices.one_of({F32, I64, I32, U8, I8, Bool, F64, F16});
}

ValueId called_on(EditSite& site, std::string_view name, ValueId subject) {
  TypedGraph typed{site.graph, site.facts};
  const ValueId result = aten::add_call(typed, name, subject, site.choices, site.profile);
  site.graph = std::move(typed.graph);
  return result;
}

void graft_call(EditSite& site, std::string_view name, ValueId subject, ValueId old) {
  const NodeId count = site.graph.node_count();
  const ValueId result = called_on(site, name, subject);
  replace_reads(site.graph, old, result, count);
}

void redraw_call(EditSite& site) {
  const std::string name = entry_of(site).name;
  graft_call(site, name, site.node().operands[site.any_slot()], site.node().results[0]);
  std::vector<bool> removed(site.graph.nodes.size());
  removed[site.id] = site.node().results.size() == 1;
  site.graph = rebuilt(std::move(site.graph), {}, std::move(removed));
}

void insert_call(EditSite& site) {
  require(!site.node().results.empty());
  const ValueId value =
      site.choices.chance(50) ? site.node().results[0] : site.node().operands[site.any_slot()];
  graft_call(site, "", value, value);
}

void derive_argument(EditSite& site) {
  const size_t slot = site.any_slot();
  const ValueId result = called_on(site, "", site.node().operands[site.any_slot()]);
  site.node().operands[slot] = result;
}

}  // namespace

void change_argument(EditSite& site) {
  const aten::Parameter& parameter = site.choices.one_of(entry_of(site).parameters);
  Node& node = site.node();
  require(!parameter.is_list_of_tensors());
  const auto given = node.attributes.find(parameter.name);
  if (given != node.attributes.end() && parameter.is_optional && site.choices.chance(10)) {
    node.attributes.erase(given);
    return;
  }
  const Type subject = subject_of(site);
  if (aten::operand_named(node, parameter.name) != kNone) {
    // Only the four basic operators take a Python number for their second tensor.
    require(parameter.name == "other" &&
            std::string_view("add sub mul div").find(node.op.substr(0, 3)) != std::string_view::npos);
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
          : aten::any_argument(parameter, node, subject, site.choices, site.profile);
}

std::vector<Edit> aten_edits() {
  using enum Edit::Target;
  using enum Edit::Reach;
  constexpr auto kAten = Edit::Speaks::Aten;
  return {
      {change_argument, Operator, Inside, 30, kAten},
      {give_or_drop_tensor, Operator, Inside, 4, kAten},
      {change_aten_operator, Operator, Inside, 6, kAten},
      {write_afterwards, Operator, Inside, 5, kAten},
      {change_type_of_an_input, Input, Interface, 4, kAten},
      {redraw_call, Operator, Recipes, 16, kAten},
      {insert_call, Operator, Recipes, 10, kAten},
      {derive_argument, Operator, Recipes, 12, kAten},
  };
}

}  // namespace passproof
