// What the generator knows of PyTorch's operators: phrases, and arguments by what their parameters are
// called.
#pragma once

#include "dialects/aten/ops/schema.h"
#include "generators/phrases/recipes.h"

namespace passproof::aten {

Attribute any_argument(const Parameter& parameter, const Node& node, const Type& subject, Choices& choices,
                       const Profile& profile);

/// The phrase for one call of an operator. Empty if it is not generated.
std::string phrase_for(const Operator& entry);
/// For the patterns that compilers look for.
const std::vector<std::string_view>& motif_phrases();

}  // namespace passproof::aten
