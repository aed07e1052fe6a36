// The graph generator. Graphs are valid by construction, with no solver; docs/generator.md says what they
// hold.
#pragma once

#include "core/ir/graph.h"
#include "generators/choices/choices.h"
#include "generators/recipes/profile.h"

namespace passproof {

/// Throws InputError if an operator is never generated, or the opset is out of range or lacks an operator.
void check_profile(const Profile& profile);

/// For optimizers, the cases of a series, `Choices(seed, number)`, work through all pairs of operators in
/// turn.
Graph generate_graph(Choices& choices, const Profile& profile);

}  // namespace passproof
