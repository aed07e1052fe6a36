// From a failure to its cause: the smallest graph, the guilty step of the pass, and a runtime's opinion.
#pragma once

#include <functional>

#include "harness/cases/check.h"

namespace passproof {

/// Reduces a finding, and fills in its cause and the opinion. Every step keeps the kind of failure and the
/// guilty pass, stays valid ONNX, and stays confirmed if it was.
Finding diagnose(Finding finding, const CheckOptions& check, double reduce_seconds);

struct Diagnosed {
  /// `Unconfirmed`: a hang that does not repeat. `Void`: the framework rejects the generated graph, or shows
  /// no failure where the worker only imitates it.
  enum class Standing : uint8_t { Confirmed, Unconfirmed, Void };

  Standing standing = Standing::Confirmed;
  Finding finding;
};

/// The same for a campaign. It stops as soon as the cause is known. A crash or an invalid result may turn
/// into wrong values, and those into a wrong shape, since one bug shows in all these ways.
Diagnosed diagnose_unless(const std::function<bool(const Cause&)>& is_known, Finding finding,
                          const CheckOptions& check, double reduce_seconds);

/// It has the kind and the complaint of that cause.
bool fails_like(const Cause& known, const Finding& finding);

/// Fills in the cause and the opinion of a finding that was reduced earlier.
Finding explain(Finding finding, const CheckOptions& check);

/// For a rewrite that is weaker than required: the smallest graph that gets the same verdict.
Finding diagnose_shortfall(const Pipeline& pipeline, Graph graph, Verdict required, CheckOptions check,
                           double reduce_seconds);

}  // namespace passproof
