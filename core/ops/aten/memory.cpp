#include "core/ops/aten/memory.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ops/assumptions.h"
#include "core/ops/aten/call.h"
#include "core/ops/aten/strides.h"
#include "core/ops/interface.h"
#include "core/support/strings.h"

namespace passproof::aten {
namespace {

bool flag_of(const Node& node, std::string_view name) {
  const auto* flag = node.attribute<int64_t>(name);
  return flag != nullptr && *flag != 0;
}

bool updates_statistics(const Node& node) {
  return operand_named(node, "running_mean") != kNone && !node.op.ends_with("_functional") &&
         (flag_of(node, "training") || flag_of(node, "use_input_stats"));
}

/// PyTorch names the operators that write with a final underscore, and gives them `out` or running
/// statistics. A reader marks those that do not by name. Of anybody else's operator nothing is known.
bool may_write(const Node& node) {
  if (node.def != nullptr) {
    const Operator* entry = operator_of(node);
    return entry != nullptr && (entry->storage == Storage::Written || updates_statistics(node));
  }
  const std::string_view name = packet_of(node.op);
  const bool is_marked = (name.ends_with('_') && !name.ends_with("__")) || name.starts_with("__i") ||
                         node.attributes.contains(kMayWrite);
  return node.domain != "python" && ((node.domain != "aten" && node.domain != "prims") || is_marked);
}

Facts stated_inputs(const Graph& graph) {
  return assumed_inputs(graph, applicable_to(graph, with_stated({}, graph)));
}

/// Numbers for layouts that are not known: equal operators on equal layouts give equal ones, in either graph.
class Pedigrees {
 public:
  int of(const std::string& description) {
    return numbers_.try_emplace(description, numbers_.size()).first->second;
  }

  int of(const Node& node) {
    const auto found =
        std::ranges::find_if(operations_, [&](const Node& other) { return same_operation(node, other); });
    const auto number = static_cast<int>(found - operations_.begin());
    if (found == operations_.end()) operations_.push_back(node);
    return number;
  }

 private:
  std::map<std::string, int> numbers_;
  std::vector<Node> operations_;
};

std::string key_of(const std::optional<Dims>& dims) {
  return dims ? join(*dims, ",", [](const Dim& dim) { return dim.key(); }) : "?";
}

/// Which tensors of a graph share memory.
class Memory {
 public:
  Memory(const Graph& graph, const Facts& arguments, Pedigrees& pedigrees)
      : graph_(graph),
        facts_(infer(graph, arguments)),
        layouts_(graph.values.size()),
        pedigrees_(graph.values.size()),
        parents_(graph.values.size(), kNone),
        families_(graph.values.size()) {
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      try {
        for (int result = 0; result < std::ssize(graph.nodes[id].results); ++result)
          add(id, result, pedigrees);
      } catch (const Undefined& error) {
        throw InvalidGraph("{}: {}", describe(graph, id), error.what());
      }
    }
  }

  const Graph& graph() const { return graph_; }
  const Facts& facts() const { return facts_; }
  const Layout& layout(ValueId value) const { return layouts_[value]; }
  /// The tensor that it is certainly a view of, or kNone.
  ValueId parent(ValueId value) const { return parents_[value]; }
  ValueId root(ValueId value) const {
    while (parents_[value] != kNone) value = parents_[value];
    return value;
  }
  /// The same for all tensors that may share memory.
  ValueId family(ValueId value) const {
    while (families_[value] != value) value = families_[value];
    return value;
  }
  int pedigree(ValueId value) const { return pedigrees_[value]; }
  /// By pedigree.
  const std::map<int, std::string>& doubts() const { return doubts_; }

  std::vector<std::string> inputs_in_family(ValueId value) const {
    std::vector<std::string> names;
    for (const Input& input : graph_.inputs) {
      if (family(input.value) == family(value)) names.push_back(graph_.values[input.value].name);
    }
    return names;
  }

  /// They hold the same elements in the same places.
  bool coincide(ValueId a, ValueId b) const {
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

 private:
  void add(NodeId id, int result, Pedigrees& pedigrees) {
    const Node& node = graph_.nodes[id];
    const ValueId value = node.results[result];
    families_[value] = value;
    Placement placement{node.def != nullptr ? Layout::standard(facts_[value].type) : Layout{}};
    if (operator_of(node) != nullptr && !facts_[value].undefined &&
        (node.operands.empty() || node.operands[0] != kNone || operator_of(node)->storage < Storage::View))
      placement = place(node, result, facts_, layouts_);
    layouts_[value] = placement.layout;
    if (placement.sharing == Sharing::Yes) parents_[value] = node.operands[0];
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      const bool may_share = node.def == nullptr || (slot == 0 && placement.sharing != Sharing::No);
      if (may_share && node.operands[slot] != kNone) families_[family(value)] = family(node.operands[slot]);
    }
    std::string description =
        key_of(facts_[value].type.dims) + std::string(to_string(facts_[value].type.dtype));
    if (placement.layout.is_standard && placement.sharing != Sharing::Maybe) {
      description += " standard";
    } else {
      description += fmt::format(" {} {}", pedigrees.of(node), result);
      for (const ValueId operand : node.operands)
        description += operand == kNone
                           ? " _"
                           : fmt::format(" {}={}", pedigrees_[operand], key_of(facts_[operand].integers()));
    }
    pedigrees_[value] = pedigrees.of(description);
    if (placement.may_be_refused)
      doubts_.emplace(pedigrees_[value],
                      fmt::format("{} needs strides that passproof does not model; reshape needs none",
                                  describe(graph_, id)));
    if (node.is("as_strided") &&
        (parents_[node.operands[0]] != kNone || !layouts_[node.operands[0]].is_standard ||
         family(node.operands[0]) != node.operands[0]))
      throw Unsupported(
          "{} reads memory by strides, which passproof only models for a contiguous tensor that is no view",
          describe(graph_, id));
  }

  const Graph& graph_;
  Facts facts_;
  std::vector<Layout> layouts_;
  std::vector<int> pedigrees_;
  std::vector<ValueId> parents_;
  std::vector<ValueId> families_;
  std::map<int, std::string> doubts_;
};

/// A write makes a new version of the tensor that owns the memory, and a view is taken anew from that.
class Unwriter {
 public:
  explicit Unwriter(const Memory& memory)
      : memory_(memory),
        source_(memory.graph()),
        values_(source_.values.size(), kNone),
        versions_(source_.values.size()),
        lost_(source_.values.size(), kNone) {
    result_.name = source_.name;
    result_.opset = source_.opset;
    result_.assumed = source_.assumed;
    for (NodeId id = 0; id < source_.node_count(); ++id) add(id);
    for (const Input& input : source_.inputs) {
      result_.inputs.push_back(input);
      result_.inputs.back().value = originals_.at(input.value);
    }
    for (const Output& output : source_.outputs) result_.outputs.push_back({read(output.value), output.name});
    for (const Input& input : source_.inputs) {
      if (read(input.value) != originals_.at(input.value))
        written_.emplace(source_.values[input.value].name, read(input.value));
    }
  }

  Graph& result() { return result_; }
  /// What is left in the inputs that are written to.
  const std::map<std::string, ValueId>& written() const { return written_; }

 private:
  ValueId make(std::string_view name, std::vector<ValueId> operands, Attributes attributes = {}) {
    return result_.add_value(make_aten(name, std::move(operands), std::move(attributes)));
  }

  Node with_current_operands(NodeId id) {
    Node copy = source_.nodes[id];
    copy.results.clear();
    for (ValueId& operand : copy.operands) operand = operand == kNone ? kNone : read(operand);
    return copy;
  }

  void set(ValueId value, ValueId current) {
    values_[value] = current;
    versions_[value] = versions_[memory_.root(value)];
  }

  void add(NodeId id) {
    const Node& node = source_.nodes[id];
    if (!node.control.empty() || node.scratch_count > 0)
      throw Unsupported("{} has control edges or volatile results", describe(source_, id));
    if (may_write(node))
      return node.def != nullptr && !updates_statistics(node) ? add_write(id) : add_statistics(id);
    const NodeId copy = result_.add(with_current_operands(id), static_cast<int>(node.results.size()));
    for (size_t i = 0; i < node.results.size(); ++i) {
      Value& value = result_.values[result_.nodes[copy].results[i]];
      value.name = source_.values[node.results[i]].name;
      value.declared = source_.values[node.results[i]].declared;
      set(node.results[i], result_.nodes[copy].results[i]);
      if (node.is_parameter()) originals_.emplace(node.results[i], values_[node.results[i]]);
    }
  }

  void add_write(NodeId id) {
    const Node& node = source_.nodes[id];
    const ValueId target = node.operands[0];
    for (const ValueId other : std::span(node.operands).subspan(1)) {
      if (other == kNone || memory_.family(other) != memory_.family(target)) continue;
      const bool goes_in_step =
          (node.def->has(kElementwise) || node.is("copy_")) && memory_.coincide(other, target);
      const bool is_apart = memory_.root(other) == memory_.root(target) &&
                            are_disjoint(memory_.facts()[other].type, memory_.layout(other),
                                         memory_.facts()[target].type, memory_.layout(target));
      if (!goes_in_step && !is_apart)
        throw Unsupported("{} may read elements that it is overwriting", describe(source_, id));
    }
    const Node call = with_current_operands(id);
    const std::string& name = operator_of(node)->functional_name;
    ValueId fresh = make(name, call.operands, call.attributes);
    if (node.def->has(kElementwise)) fresh = make("type_as", {fresh, call.operands[0]});
    result_.values[fresh].name = source_.values[node.results[0]].name;
    if (node.def->has(kElementwise))
      result_.values[result_.producer(fresh).operands[0]].name = result_.values[fresh].name;
    write(target, fresh, id);
    set(node.results[0], fresh);
  }

  void add_statistics(NodeId id) {
    const Node& node = source_.nodes[id];
    if (node.def == nullptr || node.is("instance_norm"))
      throw Unsupported("{} may write to its arguments, and passproof does not know what",
                        describe(source_, id));
    Node call = with_current_operands(id);
    call.attributes.erase("cudnn_enabled");
    const std::vector<ValueId> results =
        result_
            .nodes[result_.add(
                make_aten("_native_batch_norm_legit_functional", call.operands, call.attributes), 5)]
            .results;
    write(operand_named(node, "running_mean"), results[3], id);
    write(operand_named(node, "running_var"), results[4], id);
    for (size_t i = 0; i < node.results.size(); ++i) {
      set(node.results[i], results[i]);
      result_.values[results[i]].name = source_.values[node.results[i]].name;
    }
  }

  ValueId read(ValueId value) {
    const ValueId root = memory_.root(value);
    if (lost_[root] != kNone)
      throw Unsupported("whether {} also changes '{}' depends on strides that passproof does not model",
                        describe(source_, lost_[root]), describe_value(source_, value));
    if (versions_[value] == versions_[root]) return values_[value];
    const ValueId base = read(memory_.parent(value));
    const Node& view = source_.producer(value);
    if (operator_of(view)->storage == Storage::Written || kind_of_view(view) == ViewKind::Same) {
      set(value, base);
      return base;
    }
    Node again = view;
    again.results.clear();
    // The other operands are sizes, which no write changes.
    for (ValueId& operand : again.operands) operand = operand == kNone ? kNone : values_[operand];
    again.operands[0] = base;
    const NodeId added = result_.add(std::move(again), static_cast<int>(view.results.size()));
    set(value, result_.nodes[added].results[source_.values[value].index]);
    result_.values[values_[value]].name = source_.values[value].name;
    return values_[value];
  }

  void write(ValueId value, ValueId fresh, NodeId writer) {
    const ValueId parent = memory_.parent(value);
    if (parent != kNone) {
      write(parent, written_through(value, fresh, writer), writer);
      return set(value, fresh);
    }
    for (ValueId other = 0; other < source_.value_count() && source_.values[other].producer < writer;
         ++other) {
      if (memory_.family(other) != memory_.family(value)) continue;
      if (source_.producer(other).is_constant())
        throw Unsupported("{} may overwrite a constant", describe(source_, writer));
      if (other != value && memory_.parent(other) == kNone) lost_[other] = writer;
    }
    ++versions_[value];
    values_[value] = fresh;
  }

  /// What the view's parent holds once the view holds `fresh`.
  ValueId written_through(ValueId value, ValueId fresh, NodeId writer) {
    const Node& view = source_.producer(value);
    const ViewKind kind =
        operator_of(view)->storage == Storage::Written ? ViewKind::Same : kind_of_view(view);
    if (kind == ViewKind::Same) return fresh;
    const ValueId base = read(view.operands[0]);
    const std::optional<Dims>& from = memory_.facts()[view.operands[0]].type.dims;
    const std::optional<Dims>& to = memory_.facts()[value].type.dims;
    const auto refusal = [&] {
      return Unsupported("{} writes through {}, whose elements passproof cannot trace",
                         describe(source_, writer), describe(source_, source_.values[value].producer));
    };
    if (kind == ViewKind::Other || !from || !to) throw refusal();
    if (kind == ViewKind::Expanded && product(*from, 0, from->size()) != product(*to, 0, to->size()))
      throw refusal();
    if (kind == ViewKind::Reshaped || kind == ViewKind::Expanded) return make("reshape_as", {fresh, base});
    if (kind == ViewKind::Diagonal) return make("diagonal_scatter", {base, fresh}, view.attributes);
    if (kind == ViewKind::Permuted) {
      const Ints order = permutation_of(view, static_cast<int>(from->size()));
      Ints back(order.size());
      for (int64_t axis = 0; axis < std::ssize(order); ++axis) back[order[axis]] = axis;
      return make("permute", {fresh}, {{"dims", back}});
    }
    const std::string_view scatter = kind == ViewKind::Sliced ? "slice_scatter" : "select_scatter";
    if (view.is("slice.Tensor") || view.is("select.int")) {
      std::vector operands{base, fresh};
      for (const ValueId size : std::span(view.operands).subspan(1))
        operands.push_back(size == kNone ? kNone : values_[size]);
      return make(scatter, operands, view.attributes);
    }
    const int64_t axis = cut_axis(view, static_cast<int>(from->size()));
    const std::optional<Dim> start = cut_start(view, source_.values[value].index, memory_.facts());
    if (!start || !start->is_constant()) throw refusal();
    if (kind == ViewKind::Selected)
      return make(scatter, {base, fresh}, {{"dim", axis}, {"index", start->constant()}});
    const ValueId end =
        make("python::add", {make("sym_size.int", {fresh}, {{"dim", axis}})}, {{"other", start->constant()}});
    return make(scatter, {base, fresh, kNone, end}, {{"dim", axis}, {"start", start->constant()}});
  }

  const Memory& memory_;
  const Graph& source_;
  Graph result_;
  std::vector<ValueId> values_;
  /// Of an owner, how often it has been written to. Of a view, how often its owner had been when it was
  /// taken.
  std::vector<int> versions_;
  std::vector<NodeId> lost_;  ///< A write that may or may not have changed this owner.
  std::map<ValueId, ValueId> originals_;
  std::map<std::string, ValueId> written_;
};

std::optional<int> viewed_input(const Memory& memory, ValueId value) {
  const std::vector<Input>& inputs = memory.graph().inputs;
  const auto found = std::ranges::find(inputs, memory.root(value), &Input::value);
  if (found != inputs.end()) return static_cast<int>(found - inputs.begin());
  return memory.inputs_in_family(value).empty() ? std::optional(kNone) : std::nullopt;
}

/// A graph that does not take an input leaves it as it is.
ValueId input_named(Graph& graph, const Graph& before, size_t position) {
  const Value& wanted = before.values[before.inputs[position].value];
  const auto name_of = [&](const Input& input) { return graph.values[input.value].name; };
  if (const auto found = std::ranges::find(graph.inputs, wanted.name, name_of); found != graph.inputs.end())
    return found->value;
  const auto place =
      std::ranges::count_if(input_positions(before, graph), [&](size_t other) { return other < position; });
  const ValueId added = graph.add_input(wanted.name, wanted.declared.value_or(Type{}));
  graph.inputs.back().fallback = before.inputs[position].fallback;
  std::rotate(graph.inputs.begin() + place, graph.inputs.end() - 1, graph.inputs.end());
  return added;
}

/// Exported buffers follow the other inputs, in the order of their names.
void take_state_of(const Graph& other, Graph& graph) {
  for (const Input& state : other.inputs) {
    const std::string& name = other.values[state.value].name;
    const auto twin = std::ranges::find_if(graph.nodes, [&](const Node& node) {
      return state.fallback && node.is_constant() && graph.values[node.results[0]].name == name &&
             identical(node.payload(), state.fallback);
    });
    if (twin == graph.nodes.end()) continue;
    const ValueId value = twin->results[0];
    *twin = other.producer(state.value);
    twin->results = {value};
    graph.values[value].declared = other.values[state.value].declared;
    const auto is_later = [&](const Input& input) {
      return input.fallback && graph.values[input.value].name > name;
    };
    graph.inputs.insert(std::ranges::find_if(graph.inputs, is_later), {value, state.fallback});
  }
}

Observed compare_views(const std::array<Memory, 2>& sides) {
  Observed observed;
  const Graph& before = sides[0].graph();
  for (size_t i = 0; i < before.outputs.size(); ++i) {
    const std::array values{before.outputs[i].value, sides[1].graph().outputs[i].value};
    std::array<std::string, 2> places;
    for (const int side : {0, 1}) {
      const Graph& graph = sides[side].graph();
      if (const std::optional<int> input = viewed_input(sides[side], values[side]))
        places[side] = *input == kNone ? "a tensor of its own"
                                       : fmt::format("{} '{}'", kViewOfInput,
                                                     graph.values[graph.inputs[*input].value].name);
    }
    if (!places[0].empty() && !places[1].empty()) {
      if (places[0] != places[1])
        observed.change_of_views =
            fmt::format("output '{}' was {}, and is now {}", before.outputs[i].name, places[0], places[1]);
    } else if (places[0] != places[1] || sides[0].pedigree(values[0]) != sides[1].pedigree(values[1]) ||
               sides[0].inputs_in_family(values[0]) != sides[1].inputs_in_family(values[1])) {
      observed.unmodelled = fmt::format(
          "whether output '{}' is a view of an input depends on strides or operators that passproof does not "
          "model",
          before.outputs[i].name);
    }
  }
  return observed;
}

}  // namespace

bool has_writes(const Graph& graph) { return is_aten(graph) && std::ranges::any_of(graph.nodes, may_write); }

std::string name_after_call(std::string_view input) { return fmt::format("{} after the call", input); }

Graph without_writes(const Graph& graph) {
  Pedigrees pedigrees;
  const Memory memory(graph, stated_inputs(graph), pedigrees);
  Unwriter unwriter(memory);
  for (const Input& input : graph.inputs) {
    if (const auto found = unwriter.written().find(graph.values[input.value].name);
        found != unwriter.written().end())
      unwriter.result().outputs.push_back({found->second, name_after_call(found->first)});
  }
  return std::move(unwriter.result());
}

std::vector<std::optional<int>> viewed_inputs(const Graph& graph) {
  Pedigrees pedigrees;
  const Memory memory(graph, stated_inputs(graph), pedigrees);
  std::vector<std::optional<int>> inputs;
  inputs.reserve(graph.outputs.size());
  for (const Output& output : graph.outputs) inputs.push_back(viewed_input(memory, output.value));
  return inputs;
}

std::string doubt_about_memory(const Graph& graph) try {
  Pedigrees pedigrees;
  const Memory memory(graph, stated_inputs(graph), pedigrees);
  if (has_writes(graph)) Unwriter{memory};
  return memory.doubts().empty() ? "" : memory.doubts().begin()->second;
} catch (const Error& error) {
  return error.what();
}

void share_state(Graph& before, Graph& after) {
  if (has_writes(before)) take_state_of(before, after);
  if (has_writes(after)) take_state_of(after, before);
}

Observed observe(const Graph& before, const Graph& after) try {
  if ((!is_aten(before) && !is_aten(after)) || (before.is_observed && after.is_observed)) return {};
  Leniency leniency;
  if (!interface_change(before, after, &leniency).empty()) return {};
  Pedigrees pedigrees;
  const Facts arguments = stated_inputs(before);
  const std::array sides{Memory(before, arguments, pedigrees),
                         Memory(after, arguments_for(before, after, arguments), pedigrees)};
  Observed observed = compare_views(sides);
  for (const auto& [pedigree, doubt] : sides[1].doubts()) {
    if (!sides[0].doubts().contains(pedigree)) observed.unmodelled = doubt;
  }
  if (!has_writes(before) && !has_writes(after)) return observed;
  std::array unwriters{Unwriter(sides[0]), Unwriter(sides[1])};
  for (const int side : {0, 1}) {
    Graph& graph = unwriters[side].result();
    for (size_t position = 0; position < before.inputs.size(); ++position) {
      const std::string& name = before.values[before.inputs[position].value].name;
      if (!unwriters[0].written().contains(name) && !unwriters[1].written().contains(name)) continue;
      const auto found = unwriters[side].written().find(name);
      const ValueId left =
          found != unwriters[side].written().end() ? found->second : input_named(graph, before, position);
      graph.outputs.push_back({left, name_after_call(name)});
    }
    graph = compact(std::move(graph));
    graph.assumed = sides[side].graph().assumed;
    graph.is_observed = true;
  }
  observed.graphs = {std::move(unwriters[0].result()), std::move(unwriters[1].result())};
  return observed;
} catch (const Unsupported& error) {
  return {.unmodelled = error.what(), .can_be_run = false};
}

}  // namespace passproof::aten
