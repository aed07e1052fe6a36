#include "core/eval/dialect.h"
#include "dialects/list.h"

namespace passproof {

#define DECLARED(NAME) const Dialect& NAME##_dialect();
#define LISTED(NAME) &NAME##_dialect(),
PASSPROOF_DIALECTS(DECLARED)

const std::vector<const Dialect*>& dialects() {
  static const std::vector<const Dialect*> all{PASSPROOF_DIALECTS(LISTED)};
  return all;
}

#undef DECLARED
#undef LISTED

}  // namespace passproof
