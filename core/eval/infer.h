// Shape inference: types, symbolic shapes, small constants and small shape computations.
#pragma once

#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

/// Whether a symbolic dimension may be 0.
enum class EmptyDims : uint8_t { Excluded, Included };

/// The declared types of a graph's inputs, with a symbol of its own for each unnamed dimension.
Facts input_facts(const Graph& graph, EmptyDims empty = EmptyDims::Excluded);

/// The fact of each value. The structure must be valid; a bad type or attribute throws InvalidGraph.
Facts infer(const Graph& graph, const Facts& arguments);
inline Facts infer(const Graph& graph) { return infer(graph, input_facts(graph)); }

/// The facts inside one body of a Call, a Case or an If, given those of the graph that holds it.
Facts infer_body(const Node& owner, const Graph& body, const Facts& outer);

/// It is one of those, or a Loop that has all its operands.
bool has_editable_bodies(const Node& node);
/// The facts in such a body. Those of a Loop are the first iteration's types.
Facts facts_inside(const Node& owner, const Graph& body, const Facts& outer);

}  // namespace passproof
