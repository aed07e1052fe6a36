// Random programs of PyTorch's operators.
#pragma once

#include "core/ops/typed_graph.h"
#include "generators/choices/choices.h"
#include "generators/recipes/profile.h"

namespace passproof::aten {

/// `name` is an operator such as "add.Tensor", or stands for all overloads of one, as "add" does.
bool is_generated(std::string_view name);

/// Appends a call of the operator `name` on `subject`, or if that is empty of one that the profile allows.
/// Throws Error if the choices give no valid call.
ValueId add_call(TypedGraph& typed, std::string_view name, ValueId subject, Choices& choices,
                 const Profile& profile);

/// What PyTorch has no meaning for, or compilers handle outside the graph. A generated program has none.
int64_t count_faults(const Graph& graph, const Facts& facts);

/// Throws InputError if the profile names an operator that is never generated.
Graph generate_program(Choices& choices, const Profile& profile);

}  // namespace passproof::aten
