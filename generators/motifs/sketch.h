// A sketch is the pattern of a rewrite rule, as a graph without types. Its operators are in the domain
// `sketch`, and have only the attributes that the pattern fixes. Its inputs are the pattern's variables.
#pragma once

#include "core/ir/graph.h"
#include "generators/choices/choices.h"
#include "generators/recipes/profile.h"

namespace passproof {

/// A valid graph that the pattern matches. The recipes draw what it leaves open. Nothing if no draw fits.
std::optional<Graph> graph_of_sketch(const Graph& sketch, Choices& choices, const Profile& profile);

}  // namespace passproof
