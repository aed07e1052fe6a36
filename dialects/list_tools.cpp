#include "dialects/list.h"
#include "harness/passes/tools.h"

namespace passproof {

#define DECLARED(NAME) const Tools& NAME##_tools();
#define LISTED(NAME) &NAME##_tools(),
PASSPROOF_DIALECTS(DECLARED)

const std::vector<const Tools*>& all_tools() {
  static const std::vector<const Tools*> all{PASSPROOF_DIALECTS(LISTED)};
  return all;
}

#undef DECLARED
#undef LISTED

}  // namespace passproof
