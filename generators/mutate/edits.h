// The single changes that make a mutant. Most know operators only by their signatures and traits, so they
// serve every dialect. An edit need not give a valid graph, and throws Error if it does not apply.
#pragma once

#include "generators/phrases/recipes.h"
#include "generators/recipes/draft.h"

namespace passproof {

/// A copy of a graph, and the node of it that is to change.
struct EditSite {
  Graph& graph;
  const Facts& facts;  ///< Of the graph as it was.
  NodeId id;
  Choices& choices;
  const Profile& profile;
  const Recipes& recipes;

  Node& node() const { return graph.nodes[id]; }
  Dims dims(ValueId value) const { return facts[value].type.dims.value_or(Dims{}); }
  /// The slot of one of the node's operands that is present.
  size_t any_slot() const;
};

/// Of attributes, constants, types and opsets.
std::vector<Edit> value_edits();
/// Of operators and edges.
std::vector<Edit> wiring_edits();
/// Of arguments that have names.
std::vector<Edit> argument_edits();

/// One edit that reaches no further than this, in a valid graph. The result is sorted, but may be invalid.
Graph edited(Graph graph, const Facts& facts, Edit::Reach reach, Choices& choices, const Profile& profile);

void change_attribute(EditSite& site);
/// The same for an argument that has a name.
void change_argument(EditSite& site);
/// Only the first `count` nodes are rewired, so that new ones may go on reading `old`.
void replace_reads(Graph& graph, ValueId old, ValueId by, NodeId count);

}  // namespace passproof
