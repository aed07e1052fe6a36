#include <algorithm>

#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "generators/mutate/edits.h"
#include "generators/recipes/table.h"

namespace passproof {
namespace {

void add_named_output(Graph& graph, ValueId value) {
  require(std::ranges::count(graph.outputs, value, &Output::value) == 0 && !graph.values[value].omitted);
  std::string name = "seen";
  while (std::ranges::count(graph.values, name, &Value::name) > 0) name += '_';
  graph.values[value].name = name;
  graph.add_output(value);
}

/// Another operator that takes as many operands, and the same attributes.
void change_operator(EditSite& site) {
  Node& node = site.node();
  std::vector<const OpDef*> kin;
  for (const OpDef& def : all_ops()) {
    const std::vector<Slot>& slots = def.parsed->operands;
    const bool is_alike = def.has(kElementwise) && node.def->has(kElementwise)
                              ? !slots.empty() && (slots.size() == node.operands.size() ||
                                                   (slots.back().repeated && node.operands.size() > 1))
                              : !node.attributes.empty() && find_operator(def.name) != nullptr &&
                                    std::ranges::all_of(node.attributes, [&](const auto& given) {
                                      return def.parsed->parameter(given.first, node.opset) != nullptr;
                                    });
    if (is_alike && &def != node.def && !def.has(kNative) &&
        find_op(node.domain, def.name, node.opset) == &def &&
        (site.profile.ops.empty() || site.profile.ops.contains(def.name)))
      kin.push_back(&def);
  }
  require(!kin.empty());
  node.def = site.choices.one_of(kin);
  node.op = node.def->name;
}

void swap_or_share_operands(EditSite& site) {
  const size_t first = site.any_slot();
  const size_t second = site.any_slot();
  std::vector<ValueId>& operands = site.node().operands;
  if (site.choices.chance(40)) operands[first] = operands[second];
  std::swap(operands[first], operands[second]);
}

void read_another_value(EditSite& site) {
  ValueId& operand = site.node().operands[site.any_slot()];
  const DType type = site.facts[operand].type.dtype;
  operand = site.choices.pick(site.graph.value_count());
  require(site.graph.values[operand].producer < site.id && site.facts[operand].type.dtype == type);
}

void read_a_new_input(EditSite& site) {
  const size_t slot = site.any_slot();
  const Type type = site.facts[site.node().operands[slot]].type.declarable();
  const ValueId input = site.graph.add_input(fmt::format("other{}", site.graph.inputs.size()), type);
  site.node().operands[slot] = input;
}

void leave_out(EditSite& site) {
  const ValueId operand = site.node().operands[site.any_slot()];
  require(!site.node().results.empty());
  replace_reads(site.graph, site.node().results[0], operand, site.graph.node_count());
}

void give_or_drop_optional_operand(EditSite& site) {
  const std::vector<Slot>& slots = site.node().def->parsed->operands;
  const size_t slot = site.choices.pick(std::ssize(slots));
  require(slot > 0 && slots[slot].optional && slots[slot].opsets.contains(site.node().opset) &&
          site.node().bodies.empty() && site.node().operands[0] != kNone);
  std::vector<ValueId> operands = site.node().operands;
  operands.resize(std::max(operands.size(), slot + 1), kNone);
  if (std::exchange(operands[slot], kNone) == kNone) {
    const DType own = site.facts[operands[0]].type.dtype;
    const DType type = slots[slot].variable != 0 && slots[slot].variable == slots[0].variable ? own
                       : slots[slot].allows(DType::I64)                                       ? DType::I64
                                                                                              : DType::F32;
    // A scalar, a list of one, or a bias along an axis of the result.
    Dims lengths = site.dims(site.node().results[0]);
    lengths.emplace_back(1);
    const size_t way = site.choices.pick(std::ssize(lengths) + 1);
    const Shape shape = way < lengths.size() ? Shape{lengths[way].least()} : Shape{};
    const std::vector<double> elements(element_count(shape), site.choices.one_of({1, 2, 0}));
    operands[slot] = site.graph.add_constant(Tensor::of(type, shape, elements));
  }
  while (operands.back() == kNone) operands.pop_back();
  site.node().operands = std::move(operands);
}

/// A result becomes an output, or gets a second reader, which is one.
void expose_result(EditSite& site) {
  require(!site.node().results.empty());
  ValueId value = site.choices.one_of(site.node().results);
  if (site.choices.chance(40)) {
    const bool is_bool = site.facts[value].type.dtype == DType::Bool;
    value = site.graph.add_value(site.recipes.node(
        is_bool ? site.recipes.plain.logical_not : site.recipes.plain.magnitude, {value}, site.graph.opset));
  }
  add_named_output(site.graph, value);
}

void ask_for_another_result(EditSite& site) {
  Node node = site.node();
  const std::vector<ValueId> old = node.results;
  require(old.size() < node.def->parsed->results.size() && node.scratch_count == 0);
  const NodeId count = site.graph.node_count();
  const std::vector<ValueId> results =
      site.graph.nodes[site.graph.add(node, static_cast<int>(old.size()) + 1)].results;
  for (size_t i = 0; i < old.size(); ++i) replace_reads(site.graph, old[i], results[i], count);
  add_named_output(site.graph, results.back());
}

/// The copy shares its operands with the original, and may differ in an attribute.
void repeat_operator(EditSite& site) {
  require(!site.node().results.empty());
  const NodeId id = site.graph.add_copy(site.graph, site.id);
  Facts facts = site.facts;
  for (const ValueId result : site.node().results) facts.push_back(site.facts[result]);
  EditSite copy{site.graph, facts, id, site.choices, site.profile, site.recipes};
  copy.node().name.clear();
  add_named_output(site.graph, copy.node().results[0]);
  if (site.choices.chance(70)) site.recipes.has_phrases() ? change_argument(copy) : change_attribute(copy);
}

/// Moves a node that reads only captures out of a body, where it may not have run at all, or have run often.
void hoist(EditSite& site) {
  Graph& graph = site.graph;
  Choices& choices = site.choices;
  const NodeId owner = site.id;
  require(site.node().capture_count > 0);
  const Node outer = graph.nodes[owner];
  const size_t chosen = choices.pick(std::ssize(outer.bodies));
  const Graph& body = *outer.bodies[chosen].graph;
  const NodeId id = choices.pick(body.node_count());
  Node moved = body.nodes[id];
  if (!moved.is_operator() || moved.results.size() != 1) return;
  for (ValueId& operand : moved.operands) {
    if (operand == kNone) continue;
    const int64_t from_end =
        std::ssize(body.inputs) -
        (body.producer(operand).is_parameter() ? parent_slot(body, body.values[operand].producer) : -1);
    if (body.producer(operand).is_constant()) {
      operand = graph.add_constant(body.producer(operand).payload());
    } else if (from_end <= outer.capture_count) {
      operand = outer.operands.end()[-from_end];
    } else {
      return;
    }
  }
  moved.results.clear();
  const ValueId hoisted = graph.add_value(std::move(moved));
  Node& node = graph.nodes[owner];
  node.operands.push_back(hoisted);
  ++node.capture_count;
  for (size_t i = 0; i < node.bodies.size(); ++i) {
    Graph inner = *node.bodies[i].graph;
    const ValueId captured = inner.add_input("hoisted", {});
    inner.values[captured].declared.reset();
    std::vector<ValueId> targets(inner.values.size(), kNone);
    std::vector<bool> removed(inner.nodes.size());
    if (i == chosen) {
      targets[inner.nodes[id].results[0]] = captured;
      removed[id] = true;
    }
    redirect(inner, targets);
    node.bodies[i].graph = std::make_shared<const Graph>(compact(std::move(inner), removed));
  }
}

void edit_body(EditSite& site) {
  require(has_editable_bodies(site.node()));
  const Node owner = site.node();
  Body& body = site.node().bodies[site.choices.pick(std::ssize(owner.bodies))];
  body.graph = std::make_shared<const Graph>(edited(*body.graph, facts_inside(owner, *body.graph, site.facts),
                                                    Edit::Reach::Inside, site.choices, site.profile));
}

/// The node may fail on some inputs, although nothing reads it.
void add_dead_node(EditSite& site) {
  const ValueId data = site.choices.pick(site.graph.value_count());
  const int64_t number = site.choices.between(2, 4);
  const bool gathers = site.choices.chance(50);
  const ValueId list = site.graph.add_constant(gathers ? Tensor::list({number}) : Tensor::list({number, -1}));
  site.graph.add_value(make_node(gathers ? "Gather" : "Reshape", {data, list}, {}, site.graph.opset));
}

/// An operand passes through a narrower type, and back.
void narrow_operand(EditSite& site) {
  const size_t slot = site.any_slot();
  const auto cast = [&](ValueId value, DType to) {
    return site.graph.add_value(
        make_node("Cast", {value}, {{"to", static_cast<int64_t>(to)}}, site.graph.opset));
  };
  const ValueId operand = site.node().operands[slot];
  const DType own = site.facts[operand].type.dtype;
  const ValueId back = cast(cast(operand, is_float(own) ? DType::F16 : DType::I8), own);
  site.node().operands[slot] = back;
}

/// What an operator's recipe makes of `data`: of `op`, or if that is empty of any.
ValueId applied_to(EditSite& site, std::string_view op, ValueId data) {
  TypedGraph typed{site.graph, site.facts};
  const ValueId result = site.recipes.add_call(typed, op, data, site.choices, site.profile);
  site.graph = std::move(typed.graph);
  return result;
}

/// Readers of `old` get that.
void graft(EditSite& site, std::string_view op, ValueId data, ValueId old) {
  const NodeId count = site.graph.node_count();
  const ValueId result = applied_to(site, op, data);
  replace_reads(site.graph, old, result, count);
}

/// One operand alone is computed from itself or from a value before it, which is how a pattern grows.
void derive_operand(EditSite& site) {
  const size_t slot = site.any_slot();
  const ValueId data = site.choices.chance(70) ? site.node().operands[site.any_slot()]
                                               : site.choices.pick(site.graph.value_count());
  const ValueId result = applied_to(site, "", data);
  site.node().operands[slot] = result;
}

/// The same operator on the same data, with all else drawn anew.
void redraw(EditSite& site) {
  const ValueId data = site.node().operands[site.any_slot()];
  require(!site.node().results.empty() && !site.graph.producer(data).is_constant());
  const Node node = site.node();
  graft(site, node.op, data, node.results[0]);
  std::vector<bool> removed(site.graph.nodes.size());
  removed[site.id] = node.results.size() == 1;
  site.graph = rebuilt(std::move(site.graph), {}, std::move(removed));
}

void insert_operator(EditSite& site) {
  require(!site.node().results.empty());
  const ValueId value =
      site.choices.chance(50) ? site.node().results[0] : site.node().operands[site.any_slot()];
  graft(site, "", value, value);
}

}  // namespace

void replace_reads(Graph& graph, ValueId old, ValueId by, NodeId count) {
  for (NodeId id = 0; id < count; ++id) std::ranges::replace(graph.nodes[id].operands, old, by);
  for (Output& output : graph.outputs) output.value = output.value == old ? by : output.value;
}

size_t EditSite::any_slot() const {
  const size_t slot = choices.pick(std::ssize(node().operands));
  require(slot < node().operands.size() && node().operands[slot] != kNone);
  return slot;
}

std::vector<Edit> wiring_edits() {
  using enum Edit::Target;
  using enum Edit::Reach;
  constexpr auto kPrim = Edit::Needs::Prim;
  return {
      {swap_or_share_operands, Operator, Inside, 5},
      {expose_result, Operator, Interface, 5},
      {give_or_drop_optional_operand, Operator, Inside, 3, kPrim},
      {ask_for_another_result, Operator, Interface, 1},
      {read_a_new_input, Operator, Interface, 2},
      {read_another_value, Operator, Inside, 4},
      {leave_out, Operator, Inside, 4},
      {change_operator, Operator, Inside, 7, kPrim},
      {repeat_operator, Operator, Interface, 3},
      {hoist, Operator, Inside, 6, kPrim},
      {edit_body, Operator, Inside, 6, kPrim},
      {narrow_operand, Operator, Inside, 2, kPrim},
      {add_dead_node, Whole, Inside, 1, kPrim},
      {redraw, Operator, Edit::Reach::Recipes, 16},
      {insert_operator, Operator, Edit::Reach::Recipes, 10},
      {derive_operand, Operator, Edit::Reach::Recipes, 16},
  };
}

}  // namespace passproof
