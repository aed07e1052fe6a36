#include "dialects/aten/recipes/edits.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/support/strings.h"
#include "dialects/aten/ops/schema.h"

namespace passproof::aten {
namespace {

/// Operators that the author of a pattern may take for one another.
constexpr std::array kRelatives{
    "relu relu6 gelu silu sigmoid tanh hardtanh leaky_relu hardswish",
    "add.Tensor sub.Tensor mul.Tensor div.Tensor",
    "add.Scalar sub.Scalar mul.Scalar div.Scalar",
    "sum.dim_IntList mean.dim amax amin",
    "softmax.int log_softmax.int _softmax _log_softmax",
    "rsqrt sqrt reciprocal",
    "sin cos neg abs",
    "layer_norm rms_norm",
    "maximum minimum",
    "clamp clamp_min clamp_max",
    "max_pool2d avg_pool2d",
    "mm matmul bmm linear",
    "cat stack",
    "lt.Scalar le.Scalar gt.Scalar ge.Scalar",
    "lt.Tensor le.Tensor gt.Tensor ge.Tensor",
    "tril triu",
};

const Operator& entry_of(const EditSite& site) {
  const Operator* entry = operator_of(site.node());
  require(entry != nullptr && !site.node().results.empty());
  return *entry;
}

/// Another operator with the same parameters, or the same one in or out of place.
void change_aten_operator(EditSite& site) {
  const Operator& own = entry_of(site);
  std::vector<std::string> kin;
  for (const Operator& other : all_operators()) {
    const bool is_twin = other.name == in_place_name(own.name) || own.name == in_place_name(other.name);
    const bool is_wanted = site.profile.ops.empty() || site.profile.ops.contains(packet_of(other.name));
    if (is_twin || (&other != &own && other.notation == own.notation && other.storage == own.storage &&
                    is_wanted && site.recipes.generates(other.name, 0)))
      kin.push_back(other.name);
  }
  require(!kin.empty());
  const Node other = make_aten(site.choices.one_of(kin));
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
      make_aten(site.facts[value].type.dtype == DType::Bool ? "logical_not_" : "neg_", {value}));
  if (!is_at_once) return;
  // Sorting keeps this order, and the edge itself is no part of a program.
  site.graph.nodes[write].control = {site.id};
  for (NodeId later = site.id + 1; later < write; ++later) site.graph.nodes[later].control = {write};
  site.graph = compact(std::move(site.graph));
  for (Node& node : site.graph.nodes) node.control.clear();
}

/// It keeps the arguments that the two have in common.
void change_to_a_relative(EditSite& site) {
  const Operator& own = entry_of(site);
  std::vector<std::string_view> kin;
  for (const char* family : kRelatives) {
    if (std::ranges::count(split(family, ' '), own.name) > 0) kin = split(family, ' ');
  }
  require(std::erase(kin, own.name) > 0);
  Node other = make_aten(site.choices.one_of(kin));
  const Operator& entry = *operator_of(other);
  Node& node = site.node();
  std::erase_if(node.attributes, [&](const auto& given) { return entry.parameter(given.first) == nullptr; });
  node.op = other.op;
  node.def = other.def;
  if (const Parameter* flag = entry.parameter("half_to_float")) node.attributes.emplace(flag->name, 0);
}

}  // namespace

void free_a_size(EditSite& site) {
  Graph& graph = site.graph;
  require(!graph.inputs.empty());
  const ValueId owner = site.choices.one_of(graph.inputs).value;
  const Dims dims = site.dims(owner);
  require(!dims.empty());
  const int64_t axis = site.choices.pick(std::ssize(dims));
  const Dim& size = dims[axis];
  require(size.is_constant() && size.constant() > 1);
  const bool is_everywhere = site.choices.chance(50);
  const Dim symbol = Dim::symbol(fmt::format("N{}", size.constant()));
  for (const Input& input : graph.inputs) {
    Dims& own = graph.values[input.value].declared.value().dims.value();
    for (int64_t at = 0; at < std::ssize(own) && !input.fallback; ++at) {
      const bool is_aligned = std::ssize(own) - at == std::ssize(dims) - axis;
      if (own[at] == size && (is_everywhere || is_aligned)) own[at] = symbol;
    }
  }
  for (NodeId id = 0, count = graph.node_count(); id < count; ++id) {
    const Operator* entry = operator_of(graph.nodes[id]);
    const Parameter* parameter =
        entry == nullptr ? nullptr : entry->parameter(entry->parameter("size") != nullptr ? "size" : "shape");
    const Ints* sizes = parameter != nullptr && parameter->kind == Kind::Sizes
                            ? graph.nodes[id].attribute<Ints>(parameter->name)
                            : nullptr;
    if (sizes == nullptr || std::ranges::count(*sizes, size.constant()) == 0) continue;
    std::vector<ValueId> items;
    bool is_placed = false;
    for (const int64_t item : Ints(*sizes)) {
      const bool is_free = item == size.constant() && (is_everywhere || !std::exchange(is_placed, true));
      items.push_back(is_free ? graph.add_value(make_aten("sym_size.int", {owner}, {{"dim", axis}}), "size")
                              : graph.add_constant(Tensor::list({item}).reshaped({})));
    }
    const ValueId list = graph.add_value(make_aten("python::list", items), "sizes");
    Node& node = graph.nodes[id];
    node.attributes.erase(parameter->name);
    node.operands.resize(std::max<size_t>(node.operands.size(), parameter->slot + 1), kNone);
    node.operands[parameter->slot] = list;
  }
}

std::vector<Edit> program_edits() {
  constexpr auto kOperator = Edit::Target::Operator;
  using enum Edit::Reach;
  return {{change_aten_operator, kOperator, Inside, 6},
          {change_to_a_relative, kOperator, Inside, 6},
          {write_afterwards, kOperator, Inside, 5},
          {free_a_size, Edit::Target::Whole, Interface, 3}};
}

}  // namespace passproof::aten
