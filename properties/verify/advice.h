// What to try after a verdict that is short of a proof.
#pragma once

#include <string>

#include "properties/verify/verify.h"

namespace passproof {

constexpr std::string_view kAdviceOnInterfaces =
    "if the interfaces differ on purpose, match them with --map, --outputs, --adapt-inputs or "
    "--adapt-outputs";

struct BothGraphs {
  const Graph& before;
  const Graph& after;
};

/// One sentence; empty if there is nothing to suggest. It names assumptions only if the pair is proved under
/// them.
std::string advice_on(const Verification& result, const BothGraphs& given, const BothGraphs& compared,
                      const VerifyOptions& options);

}  // namespace passproof
