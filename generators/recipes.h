// A recipe adds one operator, or a small motif, with operands that meet its constraints.
#pragma once

#include <vector>

#include "generators/draft.h"

namespace passproof {

using Recipe = void (*)(Draft&);
/// The first is the simplest. One that is listed twice is twice as likely.
using Recipes = std::vector<Recipe>;

const Recipes& tangle_recipes();
const Recipes& elementwise_recipes();
const Recipes& tensor_recipes();
const Recipes& redundant_recipes();
const Recipes& dynamic_recipes();
const Recipes& stateful_recipes();
const Recipes& case_recipes();
const Recipes& multi_batch_recipes();

}  // namespace passproof
