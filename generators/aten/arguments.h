// Arguments for PyTorch's operators, drawn by what their parameters are called.
#pragma once

#include "core/ir/type.h"
#include "core/ops/aten/schema.h"
#include "generators/choices/choices.h"
#include "generators/recipes/profile.h"

namespace passproof::aten {

/// Mostly f32, and one time in four a small integer, a bool or another float.
DType any_dtype(Choices& choices);

/// A Python number that suits a tensor of this type, though not always.
Attribute any_number(DType dtype, Choices& choices, const Profile& profile);

/// A value for a parameter that takes no tensor. `node` has the arguments that are drawn so far, and
/// `subject` is the type of the tensor that the call is about. It need not be valid.
Attribute any_argument(const Parameter& parameter, const Node& node, const Type& subject, Choices& choices,
                       const Profile& profile);

}  // namespace passproof::aten
