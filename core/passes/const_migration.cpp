#include "core/passes/const_migration.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ir/uses.h"
#include "core/support/error.h"

namespace passproof {
namespace {

/// Who reads a constant: pairs of an untagged name and an operand position. Branch outputs have no name.
using Key = std::set<std::pair<std::optional<std::string>, int>>;

std::optional<std::string> without_tag(const std::string& name, int branch) {
  const std::string tag = fmt::format("{}{}", kBatchMarker, branch);
  for (size_t at = name.find(tag); at != std::string::npos; at = name.find(tag, at + 1)) {
    const size_t end = at + tag.size();
    if (std::isdigit(static_cast<unsigned char>(name[end])) == 0)
      return name.substr(0, at) + name.substr(end);
  }
  return std::nullopt;
}

/// One branch while it is edited. Deleted nodes stay in place until `finish`.
class Branch {
 public:
  Branch(const Body& body, int number) : graph_(checked_graph(body)) {
    const Uses uses(graph_);
    std::map<ValueId, Key> returned;
    for (int i = 0; i < std::ssize(graph_.outputs); ++i)
      returned[graph_.outputs[i].value].emplace(std::nullopt, i);
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      const Node& node = graph_.nodes[id];
      const std::span<const NodeId> later = uses.control_successors(id);
      state_.push_back({{later.begin(), later.end()}, !node.is_operator() && uses.is_read(node.results[0])});
      if (node.is(prim::Data)) data_of_slot_[slot_of(id)] = id;
      if (node.is_constant() && state_[id].read)
        add_key(id, uses, number, std::move(returned[node.results[0]]));
    }
    replacement_.resize(graph_.values.size(), kNone);
  }

  /// A key that several constants share maps to kNone.
  const std::map<Key, NodeId>& constants() const { return constants_; }
  const Node& node(NodeId id) const { return graph_.nodes[id]; }
  const Value& value(NodeId id) const { return graph_.values[node(id).results[0]]; }
  bool is_deleted(NodeId id) const { return state_[id].deleted; }

  int slot_of(NodeId data) const {
    const int slot = parent_slot(graph_, data);
    if (slot == kNone) throw PassError("{} has no parent index", describe(graph_, data));
    return slot;
  }

  bool follows_only_data(NodeId constant) const {
    return std::ranges::all_of(node(constant).control,
                               [&](NodeId earlier) { return node(earlier).is(prim::Data); });
  }

  bool has_unread_data(int slot) const {
    const auto data = data_of_slot_.find(slot);
    return data != data_of_slot_.end() && !state_[data->second].read;
  }

  bool delete_unread_constants() {
    bool changed = false;
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      if (!node(id).is_constant() || is_deleted(id) || state_[id].read || !follows_only_data(id)) continue;
      drop_predecessors(id);
      for (const NodeId later : std::exchange(state_[id].successors, {}))
        std::erase(graph_.nodes[later].control, id);
      state_[id].deleted = changed = true;
    }
    return changed;
  }

  void add_data(int slot) {
    data_of_slot_[slot] =
        graph_.add(make_node("Data", {}, {{"parent_index", slot}, {"index", slot - 1}}, graph_.opset));
    state_.emplace_back();
  }

  void replace_by_data(NodeId constant, int slot) {
    const NodeId data = data_of_slot_.at(slot);
    for (const NodeId earlier : drop_predecessors(constant)) {
      if (earlier == data || state_[earlier].read || !state_[earlier].successors.empty()) continue;
      state_[earlier].deleted = true;
      data_of_slot_.erase(slot_of(earlier));
    }
    for (const NodeId later : std::exchange(state_[constant].successors, {})) {
      std::ranges::replace(graph_.nodes[later].control, constant, data);
      tidy_control(graph_.nodes[later]);
      state_[data].successors.insert(later);
    }
    Value& result = graph_.values[node(data).results[0]];
    result.declared = Type::of(node(constant).payload());
    if (result.name.empty()) result.name = value(constant).name;
    replacement_[node(constant).results[0]] = node(data).results[0];
    state_[data].read = true;
    state_[constant].deleted = true;
  }

  Graph finish() && {
    redirect(graph_, replacement_);
    std::vector<bool> deleted(state_.size());
    std::transform(state_.begin(), state_.end(), deleted.begin(),
                   [](const State& state) { return state.deleted; });
    return compact(std::move(graph_), deleted);
  }

 private:
  struct State {
    std::set<NodeId> successors;
    bool read = false;
    bool deleted = false;
  };

  static const Graph& checked_graph(const Body& body) {
    if (!body.graph) throw PassError("the branch '{}' is missing", body.name);
    return *body.graph;
  }

  void add_key(NodeId constant, const Uses& uses, int number, Key key) {
    for (const Use& use : uses.of(node(constant).results[0])) {
      const std::optional<std::string> reader = without_tag(node(use.reader).name, number);
      if (!reader) return;
      key.emplace(reader, use.slot);
    }
    const auto [entry, is_first] = constants_.emplace(std::move(key), constant);
    if (!is_first) entry->second = kNone;
  }

  std::vector<NodeId> drop_predecessors(NodeId constant) {
    for (const NodeId earlier : node(constant).control) state_[earlier].successors.erase(constant);
    return std::exchange(graph_.nodes[constant].control, {});
  }

  Graph graph_;
  std::vector<State> state_;
  std::map<int, NodeId> data_of_slot_;
  std::map<Key, NodeId> constants_;
  std::vector<ValueId> replacement_;
};

class Migration {
 public:
  explicit Migration(const Graph& graph)
      : root_(graph), edges_(graph.nodes.size()), deleted_(graph.nodes.size()) {
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      for (const ValueId operand : graph.nodes[id].operands) {
        if (operand != kNone) connect(graph.values[operand].producer, id);
      }
      for (const NodeId earlier : graph.nodes[id].control) connect(earlier, id);
    }
    for (const Output& output : graph.outputs) ++edges_[graph.values[output.value].producer];
  }

  Graph run() && {
    for (NodeId id = 0, count = root_.node_count(); id < count; ++id) {
      const auto* mark =
          root_.nodes[id].is(prim::Case) ? root_.nodes[id].attribute<int64_t>("multi_batch") : nullptr;
      if (mark == nullptr || *mark == 0) continue;
      if (root_.nodes[id].bodies.empty()) continue;
      migrate_case(id);
    }
    return compact(std::move(root_), deleted_);
  }

 private:
  void connect(NodeId from, NodeId to) {
    ++edges_[from];
    ++edges_[to];
  }

  void migrate_case(NodeId id) {
    branches_.clear();
    for (const Body& body : root_.nodes[id].bodies)
      branches_.emplace_back(body, static_cast<int>(branches_.size()));
    // Moving or deleting one constant can free another that it control-preceded.
    for (bool changed = true; changed;) {
      changed = false;
      for (Branch& branch : branches_) changed = branch.delete_unread_constants() || changed;
      for (const auto& entry : branches_.front().constants()) {
        const std::vector<NodeId> copies = eligible_copies(entry.first);
        if (copies.empty()) continue;
        migrate(id, copies);
        changed = true;
      }
    }
    for (size_t i = 0; i < branches_.size(); ++i) {
      // Each is freed at once, since there may be a great many.
      root_.nodes[id].bodies[i].graph =
          std::make_shared<const Graph>(Branch(std::move(branches_[i])).finish());
    }
  }

  /// The key's constant in each branch; empty unless the key is eligible.
  std::vector<NodeId> eligible_copies(const Key& key) const {
    std::vector<NodeId> copies;
    for (const Branch& branch : branches_) {
      const auto found = branch.constants().find(key);
      const NodeId copy = found == branch.constants().end() ? kNone : found->second;
      if (copy == kNone || branch.is_deleted(copy) || !branch.follows_only_data(copy)) return {};
      copies.push_back(copy);
      if (branch.node(copy).payload() != branches_.front().node(copies.front()).payload()) return {};
    }
    return copies;
  }

  int reusable_slot(NodeId first_copy) const {
    std::set<int> slots;
    for (const NodeId data : branches_.front().node(first_copy).control)
      slots.insert(branches_.front().slot_of(data));
    for (const int slot : slots) {
      if (std::ranges::all_of(branches_, [&](const Branch& branch) { return branch.has_unread_data(slot); }))
        return slot;
    }
    return kNone;
  }

  void migrate(NodeId case_id, const std::vector<NodeId>& copies) {
    Node hoisted = branches_.back().node(copies.back());
    hoisted.control.clear();
    const ValueId constant = root_.add_value(std::move(hoisted), branches_.back().value(copies.back()).name);
    edges_.push_back(1);
    deleted_.push_back(false);

    std::vector<ValueId>& slots = root_.nodes[case_id].operands;
    int slot = reusable_slot(copies.front());
    if (slot == kNone) {
      slot = static_cast<int>(slots.size());
      slots.push_back(constant);
      for (Branch& branch : branches_) branch.add_data(slot);
    } else {
      const NodeId previous = root_.values[std::exchange(slots[slot], constant)].producer;
      const Node& producer = root_.nodes[previous];
      deleted_[previous] = --edges_[previous] == 0 && !producer.is_parameter() && !has_identity(producer);
    }
    for (size_t i = 0; i < branches_.size(); ++i) branches_[i].replace_by_data(copies[i], slot);
  }

  Graph root_;
  std::vector<int> edges_;  ///< Of any kind, in and out.
  std::vector<bool> deleted_;
  std::vector<Branch> branches_;
};

}  // namespace

Graph migrate_constants(const Graph& graph, Nesting nesting) {
  return nesting == Nesting::Root ? Migration(graph).run() : graph;
}

}  // namespace passproof
