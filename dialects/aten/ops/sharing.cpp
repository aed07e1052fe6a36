#include "dialects/aten/ops/sharing.h"

#include <algorithm>
#include <ranges>

#include "core/eval/infer.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "dialects/aten/ops/call.h"
#include "dialects/aten/ops/custom.h"

namespace passproof::aten {
namespace {

std::string key_of(const std::optional<Dims>& dims) {
  return dims ? join(*dims, ",", [](const Dim& dim) { return dim.key(); }) : "?";
}

bool is_unknown(const Node& node) {
  return (node.def == nullptr && node.domain != "python") || custom::is_call(node);
}

bool minds_strides(const Node& node) {
  return is_unknown(node) || !node.bodies.empty() || node.is(Op("aten::as_strided")) ||
         (operator_of(node) != nullptr && kind_of_view(node) == ViewKind::Reshaped) ||
         node.op.starts_with("_scaled_dot");
}

/// What the parameters of a body are on its first turn.
Facts arguments_of_body(const Node& owner, const Facts& facts) {
  const auto* scanned = owner.attribute<int64_t>("num_scan_inputs");
  Facts arguments;
  for (const ValueId operand : owner.operands) {
    const Type absent{arguments.empty() ? DType::I64 : DType::Bool, Dims{}};
    arguments.push_back({operand == kNone ? absent : facts[operand].type});
  }
  for (int64_t i = 1; scanned != nullptr && i <= *scanned; ++i) {
    std::optional<Dims>& dims = arguments.end()[-owner.capture_count - i].type.dims;
    if (dims && !dims->empty()) dims->erase(dims->begin());
  }
  if (owner.is(prim::If)) arguments.erase(arguments.begin());
  return arguments;
}

}  // namespace

int LayoutNumbers::of(const std::string& description) {
  return numbers_.try_emplace(description, numbers_.size()).first->second;
}

int LayoutNumbers::of(const Node& node) {
  const auto found =
      std::ranges::find_if(operations_, [&](const Node& other) { return same_operation(node, other); });
  const auto number = static_cast<int>(found - operations_.begin());
  if (found == operations_.end()) operations_.push_back(node);
  return number;
}

Memory::Memory(const Graph& graph, const Facts& arguments, LayoutNumbers& numbers)
    : graph_(graph),
      facts_(infer(graph, arguments)),
      layouts_(graph.values.size()),
      numbers_(graph.values.size()),
      parents_(graph.values.size(), kNone),
      families_(graph.values.size()) {
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    try {
      for (int result = 0; result < std::ssize(graph.nodes[id].results); ++result) add(id, result, numbers);
    } catch (const Undefined& error) {
      throw InvalidGraph("{}: {}", describe(graph, id), error.what());
    }
    // It may read strides, or refuse some, whether or not it has a result.
    if (is_unknown(graph.nodes[id]))
      unknown_readers_.emplace(
          numbers.of(call_of(graph.nodes[id], numbers)),
          fmt::format("{} is unknown, and BEFORE does not give it the same arguments in the same layouts",
                      describe(graph, id)));
  }
}

std::string Memory::call_of(const Node& node, LayoutNumbers& numbers) const {
  return std::to_string(numbers.of(node)) + join(node.operands, "", [&](ValueId operand) {
           if (operand == kNone) return std::string(" _");
           // An unknown operator may ask for an aligned start.
           const std::string offset =
               is_unknown(node) ? layouts_[operand].offset.value_or(Dim(-1)).key() : "";
           return fmt::format(" {}={}+{}", numbers_[operand], key_of(facts_[operand].integers()), offset);
         });
}

ValueId Memory::root(ValueId value) const {
  while (parents_[value] != kNone) value = parents_[value];
  return value;
}

ValueId Memory::family(ValueId value) const {
  while (families_[value] != value) value = families_[value];
  return value;
}

std::vector<std::string> Memory::inputs_in_family(ValueId value) const {
  std::vector<std::string> names;
  for (const Input& input : graph_.inputs) {
    if (family(input.value) == family(value)) names.push_back(graph_.values[input.value].name);
  }
  return names;
}

bool Memory::reads_what_it_overwrites(const Node& node) const {
  if (operator_of(node) == nullptr || operator_of(node)->storage != Storage::Written ||
      !(node.def->has(kElementwise) || node.is(Op("aten::copy_"))))
    return false;
  const ValueId target = node.operands[0];
  return std::ranges::any_of(node.operands, [&](ValueId other) {
    return other != kNone && target != kNone && root(other) == root(target) &&
           are_shifted(facts_[other].type, layouts_[other], facts_[target].type, layouts_[target]);
  });
}

bool Memory::follow_bodies(NodeId id, LayoutNumbers& numbers) {
  const Node& node = graph_.nodes[id];
  bool is_standard =
      std::ranges::all_of(node.operands, [&](ValueId x) { return x == kNone || layouts_[x].is_standard; });
  bool has_standard_outputs = true;
  bool is_doubtful = false;
  for (const Body& body : node.bodies) {
    const Memory inner(*body.graph, arguments_of_body(node, facts_), numbers);
    for (const Output& output : body.graph->outputs)
      has_standard_outputs = has_standard_outputs && inner.layout(output.value).is_standard;
    is_standard = is_standard && (has_standard_outputs || node.is(prim::If));
    is_doubtful = is_doubtful || !inner.doubts().empty() || !inner.unknown_readers().empty() ||
                  (!is_standard && std::ranges::any_of(body.graph->nodes, minds_strides));
  }
  if (is_doubtful)
    doubts_.emplace(
        numbers.of(call_of(node, numbers)),
        fmt::format("the body of {} needs strides that passproof does not model", describe(graph_, id)));
  return is_standard && has_standard_outputs;
}

bool Memory::coincide(ValueId a, ValueId b) const {
  const auto unwritten = [&](ValueId value) {
    while (parents_[value] != kNone && operator_of(graph_.producer(value))->storage == Storage::Written)
      value = parents_[value];
    return value;
  };
  a = unwritten(a);
  b = unwritten(b);
  if (a == b) return true;
  if (root(a) != root(b) || facts_[a].type.dims != facts_[b].type.dims) return false;
  if (layouts_[a].strides && layouts_[a].offset && layouts_[a].strides == layouts_[b].strides &&
      layouts_[a].offset == layouts_[b].offset)
    return true;
  const Node& first = graph_.producer(a);
  const Node& second = graph_.producer(b);
  return parents_[a] != kNone && parents_[b] != kNone && same_operation(first, second) &&
         graph_.values[a].index == graph_.values[b].index &&
         std::ranges::equal(std::span(first.operands).subspan(1), std::span(second.operands).subspan(1)) &&
         coincide(parents_[a], parents_[b]);
}

void Memory::add(NodeId id, int result, LayoutNumbers& numbers) {
  const Node& node = graph_.nodes[id];
  const ValueId value = node.results[result];
  families_[value] = value;
  Placement placement{node.def != nullptr ? Layout::standard(facts_[value].type) : Layout{}};
  if (operator_of(node) != nullptr && !facts_[value].undefined &&
      (node.operands.empty() || node.operands[0] != kNone || operator_of(node)->storage < Storage::View))
    placement = place(node, result, facts_, layouts_);
  const auto* strided = node.attribute<Ints>(custom::kStrided);
  if ((strided != nullptr && std::ranges::count(*strided, result) > 0) ||
      (!node.bodies.empty() && !follow_bodies(id, numbers)))
    placement = {};
  layouts_[value] = placement.layout;
  const size_t viewed = viewed_slot(node, result);
  if (placement.sharing == Sharing::Yes) parents_[value] = node.operands.at(viewed);
  for (size_t slot = 0; slot < node.operands.size(); ++slot) {
    const bool may_share = node.def == nullptr ||
                           (custom::is_call(node) && custom::may_return_an_operand(node)) ||
                           (slot == viewed && placement.sharing != Sharing::No);
    if (may_share && node.operands[slot] != kNone) families_[family(value)] = family(node.operands[slot]);
  }
  std::string description =
      key_of(facts_[value].type.dims) + std::string(to_string(facts_[value].type.dtype));
  const bool is_certain =
      placement.sharing != Sharing::Maybe && !(custom::is_call(node) && custom::may_return_an_operand(node));
  const std::optional<Dims>& dims = facts_[value].type.dims;
  if (is_certain && placement.layout.is_standard) {
    description += " standard";
  } else if (is_certain && dims && placement.layout.strides &&
             std::ranges::all_of(*dims, [](const Dim& dim) { return dim.least() > 1; })) {
    const bool is_dense = placement.layout.strides == Layout::standard(facts_[value].type).strides;
    description += is_dense ? " standard" : " by " + key_of(placement.layout.strides);
  } else {
    description += fmt::format(" {} {}", result, call_of(node, numbers));
  }
  numbers_[value] = numbers.of(description);
  const auto is_standard = [&](ValueId operand) { return operand == kNone || layouts_[operand].is_standard; };
  const auto has_dense_rows = [&](ValueId operand) {
    return is_standard(operand) || (layouts_[operand].strides && !layouts_[operand].strides->empty() &&
                                    layouts_[operand].strides->back() == 1);
  };
  // The first misreads other strides, and the others refuse some.
  if ((node.op.starts_with("_scaled_dot_product_flash") &&
       !std::ranges::all_of(node.operands | std::views::take(node.op.ends_with("_backward") ? 5 : 3),
                            has_dense_rows)) ||
      (node.op.starts_with("pixel_") && !std::ranges::all_of(node.operands, is_standard) &&
       facts_[value].type.dims.value_or(Dims{}).size() == 5) ||
      (node.op.starts_with("max_pool3d") && !std::ranges::all_of(node.operands, is_standard) &&
       facts_[node.operands[0]].type.dims.value_or(Dims{}).size() != 5))
    doubts_.emplace(numbers_[value], fmt::format("{} needs a contiguous tensor", describe(graph_, id)));
  if (node.op == "mul_.Scalar" && is_float(facts_[value].type.dtype) &&
      byte_width(facts_[value].type.dtype) == 2)
    doubts_.emplace(numbers.of(call_of(node, numbers)),
                    fmt::format("{} rounds its number to 16 bits, which mul does not", describe(graph_, id)));
  if (reads_what_it_overwrites(node))
    doubts_.emplace(numbers.of(call_of(node, numbers)),
                    fmt::format("{} reads elements that it is overwriting", describe(graph_, id)));
  if (placement.may_be_refused)
    doubts_.emplace(numbers_[value],
                    fmt::format("{} needs strides that passproof does not model; reshape needs none",
                                describe(graph_, id)));
  if (node.is(Op("aten::native_layer_norm_backward")) &&
      (!layouts_[operand_named(node, "mean")].is_standard ||
       !layouts_[operand_named(node, "rstd")].is_standard))
    doubts_.emplace(
        numbers.of(call_of(node, numbers)),
        fmt::format("{} reads 'mean' and 'rstd' as if they were contiguous", describe(graph_, id)));
  if (node.is(Op("aten::detach_")) && parents_[node.operands[0]] != kNone)
    doubts_.emplace(numbers.of(call_of(node, numbers)),
                    fmt::format("{} refuses a view", describe(graph_, id)));
  const bool keeps_strides =
      node.def != nullptr && (packet_of(node.op).ends_with("_scatter") || node.is(Op("aten::copy")));
  for (ValueId base = keeps_strides ? node.operands[0] : kNone; base != kNone; base = parents_[base]) {
    if (may_overlap(graph_.producer(base), facts_[base].type))
      throw Unsupported("{} keeps the strides of a tensor whose elements may overlap", describe(graph_, id));
  }
  if (node.is(Op("aten::as_strided")) &&
      (parents_[node.operands[0]] != kNone || !layouts_[node.operands[0]].is_standard ||
       family(node.operands[0]) != node.operands[0] ||
       // These keep the place of their operand in its storage.
       packet_of(graph_.producer(node.operands[0]).op).ends_with("_scatter") ||
       graph_.producer(node.operands[0]).is(Op("aten::copy"))))
    throw Unsupported(
        "{} reads memory by strides, which passproof only models for a contiguous tensor that is no view",
        describe(graph_, id));
}

}  // namespace passproof::aten
