// The ways in which `verify` decides a pair. Each takes options whose assumptions have been settled.
#pragma once

#include "properties/verify/verify.h"

namespace passproof {

/// Under `real`, `exact` or `stable`.
Verification verify_same_meaning(const Graph& before, const Graph& after, const VerifyOptions& options);
/// Under `lossy`.
Verification verify_conversion(const Graph& before, const Graph& after, VerifyOptions options);
/// By one of those two, for inputs as they are declared.
Verification verify_as_declared(const Graph& before, const Graph& after, const VerifyOptions& options);
/// For a BEFORE with inputs of an open rank.
Verification verify_at_every_rank(const Graph& before, const Graph& after, const VerifyOptions& options);

/// Adds a hazard to a result that is no refutation. Under `stable` it then is one.
void add_hazard(const Graph& before, const Graph& after, Samples& samples, const VerifyOptions& options,
                Verification& result);

}  // namespace passproof
