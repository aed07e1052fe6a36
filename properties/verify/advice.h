// What to try after a verdict that is short of a proof.
#pragma once

#include <string>

#include "properties/verify/verify.h"

namespace passproof {

/// One sentence; empty if there is nothing to suggest. It names assumptions only if the pair is proved under
/// them.
std::string advice_on(const Verification& result, const Graph& before, const Graph& after,
                      const VerifyOptions& options);

}  // namespace passproof
