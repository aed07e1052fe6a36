// Small questions about nodes and graphs that passes and checkers both ask.
#pragma once

#include <vector>

#include "core/ir/graph.h"

namespace passproof {

/// It, or something in its bodies, has an effect or is unknown: it must run even if nothing reads it.
bool has_effects(const Node& node);

/// Two such nodes differ even on equal operands (effects, variables, random draws, unknown operators), so
/// they are never merged, duplicated or folded.
bool has_identity(const Node& node);

/// Which nodes an output or an effect depends on through data edges.
std::vector<bool> live_nodes(const Graph& graph);

/// The producers of its operands, and then its control predecessors.
std::vector<NodeId> predecessors(const Graph& graph, NodeId id);

/// The position of an Input among its graph's inputs, or the parent index of a Data; kNone if it has none.
int parent_slot(const Graph& body, NodeId parameter);

/// A Call, a Case or an If: each parameter of its bodies is one of its operands, and each result an output.
bool is_transparent(const Node& node);

/// The operand of a transparent node that a parameter of one of its bodies stands for.
ValueId outer_operand(const Node& owner, const Graph& body, NodeId parameter);

/// Operators in the graph and its bodies, without parameters and constants.
int operator_count(const Graph& graph);

/// What the constants and initializers of the graph and its bodies take.
int64_t stored_bytes(const Graph& graph);

/// The two compute the same function of their operands: equal operator, attributes and bodies, and opsets in
/// which it means the same.
bool same_operation(const Node& a, const Node& b);
size_t hash_operation(const Node& node);

enum class Names : uint8_t { Compare, Ignore };

/// Node for node the same. Hints, origins and shape-relevance flags are not compared.
bool same_graph(const Graph& a, const Graph& b, Names names = Names::Compare);

size_t nodes_at_any_depth(const Graph& graph);

/// An operator without its overload: "add" for "add.Tensor".
inline std::string_view packet_of(std::string_view name) { return name.substr(0, name.find('.')); }

}  // namespace passproof
