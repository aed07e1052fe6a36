#include "dialects/list.h"
#include "generators/phrases/recipes.h"

namespace passproof {

#define DECLARED(NAME) const Recipes& NAME##_recipes();
#define LISTED(NAME) &NAME##_recipes(),
PASSPROOF_DIALECTS(DECLARED)

const std::vector<const Recipes*>& all_recipes() {
  static const std::vector<const Recipes*> all{PASSPROOF_DIALECTS(LISTED)};
  return all;
}

#undef DECLARED
#undef LISTED

}  // namespace passproof
