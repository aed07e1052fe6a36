#include "dialects/aten/ops/functionalize.h"

#include <algorithm>
#include <set>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "dialects/aten/ops/call.h"
#include "dialects/aten/ops/custom.h"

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

bool is_unnumbered_garbage(const Node& node) {
  return operator_of(node) != nullptr && operator_of(node)->leaves_uninitialized() && node.def->draws(node);
}

/// A write makes a new version of the tensor that owns the memory, and a view is taken anew from that.
class Functionalizer {
 public:
  explicit Functionalizer(const Memory& memory)
      : memory_(memory),
        source_(memory.graph()),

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

  Functional result() && { return {std::move(result_), std::move(written_)}; }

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
    const bool is_garbage = is_unnumbered_garbage(node);
    if (may_write(node) && custom::is_call(node)) return add_custom(id);
    if (may_write(node) && !is_garbage)
      return node.def != nullptr && !updates_statistics(node) ? add_write(id) : add_statistics(id);
    for (const ValueId operand : node.operands) {
      if (operand != kNone) read(operand);
    }
    Node& copy = copies_.copy(id, result_);
    if (is_garbage) copy.attributes.emplace(kGarbageNumber, next_garbage_number(node.results[0]));
    for (const ValueId result : node.results) set(result, values_[result]);
    if (node.is_parameter()) originals_.emplace(node.results[0], values_[node.results[0]]);
  }

  /// Tensors of different types are apart anyway. Counting by type keeps the numbers of two programs in step.
  int64_t next_garbage_number(ValueId like) { return ++garbage_counts_[memory_.facts()[like].type.dtype]; }

  /// It becomes a function of all the memory that it may change, and returns what it leaves there.
  void add_custom(NodeId id) {
    const Node& node = source_.nodes[id];
    std::set<ValueId> families;
    for (const ValueId written : custom::written_by(node)) families.insert(memory_.family(written));
    std::vector<ValueId> owners;
    for (ValueId value = 0; value < source_.value_count() && source_.values[value].producer < id; ++value) {
      if (memory_.parent(value) != kNone || !families.contains(memory_.family(value))) continue;
      if (source_.producer(value).is_constant())
        throw Unsupported("{} may overwrite a constant", describe(source_, id));
      owners.push_back(value);
    }
    custom::Strings places;
    for (const ValueId operand : node.operands) {
      const auto owner = std::ranges::find(owners, memory_.root(operand));
      places.push_back(owner == owners.end()
                           ? ""
                           : fmt::format("{} {}", owner - owners.begin(), place_in_owner(operand, id)));
    }
    Node call = with_current_operands(id);
    for (const ValueId owner : owners) call.operands.push_back(read(owner));
    const bool is_a_function =
        call.attributes.contains(custom::kWrites) && !call.attributes.contains(custom::kDraws);
    call.attributes[std::string(custom::kWrites)] = custom::Strings();
    call.attributes[std::string(custom::kPlaces)] = places;
    const size_t count = node.results.size();
    const std::vector<ValueId> results =
        result_
            .nodes[result_.add(
                make_aten(is_a_function ? custom::kPure : custom::kImpure, call.operands, call.attributes),
                static_cast<int>(count + owners.size()))]
            .results;
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueId value = i < count ? node.results[i] : owners[i - count];
      versions_[value] += i < count ? 0 : 1;
      values_[value] = results[i];
      result_.values[results[i]].name = source_.values[value].name;
    }
  }

  std::string place_in_owner(ValueId value, NodeId writer) const {
    if (memory_.coincide(value, memory_.root(value))) return "whole";
    const Layout& layout = memory_.layout(value);
    const Layout& owner = memory_.layout(memory_.root(value));
    if (!layout.strides || !layout.offset || !owner.strides)
      throw Unsupported("{} writes to a view whose strides passproof does not model",
                        describe(source_, writer));
    return fmt::format("{}+{} of {}", to_string(*layout.strides), to_string(*layout.offset),
                       to_string(*owner.strides));
  }

  void add_write(NodeId id) {
    const Node& node = source_.nodes[id];
    const ValueId target = node.operands[0];
    if (memory_.reads_what_it_overwrites(node)) {
      const ValueId anything =
          make("empty_like", {read(target)}, {{std::string(kGarbageNumber), next_garbage_number(target)}});
      write(target, anything, id);
      return set(node.results[0], anything);
    }
    for (const ValueId other : std::span(node.operands).subspan(1)) {
      if (other == kNone || memory_.family(other) != memory_.family(target)) continue;
      const bool goes_in_step =
          (node.def->has(kElementwise) || node.is(Op("aten::copy_"))) && memory_.coincide(other, target);
      const bool is_apart = memory_.root(other) == memory_.root(target) &&
                            are_disjoint(memory_.facts()[other].type, memory_.layout(other),
                                         memory_.facts()[target].type, memory_.layout(target));
      if (!goes_in_step && !is_apart)
        throw Unsupported("{} may read elements that it is overwriting", describe(source_, id));
    }
    const Node call = with_current_operands(id);
    const std::string& name = operator_of(node)->functional_name;
    const auto named = [&](ValueId value) {
      result_.values[value].name = source_.values[node.results[0]].name;
      return value;
    };
    // The result has to fit into the target. Validation has seen to that only where the sizes are known.
    ValueId fresh = named(make(name, call.operands, call.attributes));
    if (memory_.facts()[node.results[0]].conditional)
      fresh = named(make("expand_as", {fresh, call.operands[0]}));
    fresh = named(make("type_as", {fresh, call.operands[0]}));
    write(target, fresh, id);
    set(node.results[0], fresh);
  }

  void add_statistics(NodeId id) {
    const Node& node = source_.nodes[id];
    if (node.def == nullptr || node.is(Op("aten::instance_norm")) ||
        operand_named(node, "running_var") == kNone)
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
    // Of the other operands only sizes matter, which no write changes.
    for (ValueId& operand : again.operands) operand = operand == kNone ? kNone : values_[operand];
    again.operands[viewed_slot(view, source_.values[value].index)] = base;
    const NodeId added = result_.add(std::move(again), static_cast<int>(view.results.size()));
    set(value, result_.nodes[added].results[source_.values[value].index]);
    result_.values[values_[value]].name = source_.values[value].name;
    return values_[value];
  }

  /// It is a view of an expanded tensor that has each of its owner's elements once, in their order.
  bool undoes_an_expand(ValueId value) const {
    const ValueId root = memory_.root(value);
    const Layout& layout = memory_.layout(value);
    const std::optional<Dims>& dims = memory_.facts()[value].type.dims;
    const std::optional<Dims>& whole = memory_.facts()[root].type.dims;
    bool is_expanded = false;
    for (ValueId view = value; view != root; view = memory_.parent(view))
      is_expanded = is_expanded || kind_of_view(source_.producer(view)) == ViewKind::Expanded;
    return is_expanded && dims && whole && product(*dims) == product(*whole) &&
           memory_.layout(root).is_standard && layout.offset == Dim(0) &&
           layout.strides == Layout::standard(memory_.facts()[value].type).strides;
  }

  void write(ValueId value, ValueId fresh, NodeId writer) {
    const ValueId parent = memory_.parent(value);
    if (undoes_an_expand(value)) {
      write(memory_.root(value), make("reshape_as", {fresh, read(memory_.root(value))}), writer);
      return set(value, fresh);
    }
    if (parent != kNone) {
      write(parent, written_through(value, fresh, writer), writer);
      return set(value, fresh);
    }
    for (ValueId other = 0; other < source_.value_count() && source_.values[other].producer < writer;
         ++other) {
      if (memory_.family(other) != memory_.family(value)) continue;
      if (source_.producer(other).is_constant())
        throw Unsupported("{} may overwrite a constant", describe(source_, writer));
      if (other == value && source_.producer(value).is(Op("aten::empty_strided")) &&
          may_overlap(source_.producer(value), memory_.facts()[value].type) &&
          !memory_.layout(value).is_standard)
        throw Unsupported("{} writes to a tensor whose elements may overlap", describe(source_, writer));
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
    if (kind == ViewKind::Same && !may_overlap(view, memory_.facts()[value].type)) return fresh;
    const ValueId base = read(view.operands[0]);
    const std::optional<Dims>& from = memory_.facts()[view.operands[0]].type.dims;
    const std::optional<Dims>& to = memory_.facts()[value].type.dims;
    const auto refusal = [&] {
      return Unsupported("{} writes through {}, whose elements passproof cannot trace",
                         describe(source_, writer), describe(source_, source_.values[value].producer));
    };
    if (kind == ViewKind::Same || kind == ViewKind::Other || !from || !to) throw refusal();
    if (kind == ViewKind::Expanded && product(*from, 0, from->size()) != product(*to, 0, to->size()))
      throw refusal();
    if (kind == ViewKind::Reshaped || kind == ViewKind::Expanded) return make("reshape_as", {fresh, base});
    if (kind == ViewKind::Diagonal) return make("diagonal_scatter", {base, fresh}, view.attributes);
    if (kind == ViewKind::Permuted) {
      const Ints order = permutation_of(view, static_cast<int>(from->size()));
      const Ints back = inverse_of(order);
      return make("permute", {fresh}, {{"dims", back}});
    }
    const std::string_view scatter = kind == ViewKind::Sliced ? "slice_scatter" : "select_scatter";
    if (view.is(Op("aten::slice.Tensor")) || view.is(Op("aten::select.int"))) {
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
  Copies copies_{source_};
  std::vector<ValueId>& values_ = copies_.values;
  /// Of an owner, how often it has been written to. Of a view, how often its owner had been when it was
  /// taken.
  std::vector<int> versions_;
  std::vector<NodeId> lost_;  ///< A write that may or may not have changed this owner.
  std::map<DType, int64_t> garbage_counts_;
  std::map<ValueId, ValueId> originals_;
  std::map<std::string, ValueId> written_;
};

}  // namespace

/// PyTorch names the operators that write with a final underscore, and gives them `out` or running
/// statistics. A reader marks those that do not by name. Of anybody else's operator nothing is known.
bool may_write(const Node& node) {
  if (custom::is_call(node)) return node.is(custom::kImpure) && !custom::written_by(node).empty();
  if (node.def != nullptr) {
    const Operator* entry = operator_of(node);
    return entry != nullptr &&
           (entry->storage == Storage::Written || updates_statistics(node) || is_unnumbered_garbage(node));
  }
  const std::string_view name = packet_of(node.op);
  const bool is_marked = (name.ends_with('_') && !name.ends_with("__")) || name.starts_with("__i") ||
                         node.attributes.contains(kMayWrite);
  return node.domain != "python" && ((node.domain != "aten" && node.domain != "prims") || is_marked);
}

Functional functionalized(const Memory& memory) { return Functionalizer(memory).result(); }

}  // namespace passproof::aten
