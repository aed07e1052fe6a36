// Runs a pass's properties under GoogleTest, with RapidCheck generating and shrinking the graphs.
#pragma once

#include <gtest/gtest.h>
// RapidCheck's header needs GoogleTest's first.
#include <rapidcheck/gtest.h>

#include "generators/rapidcheck.h"
#include "harness/cases/check.h"
#include "harness/cases/finding_text.h"

namespace passproof {

/// Fails the current test unless the named property holds on every generated graph. One that Z3 decides must
/// be proved.
inline void expect_property(Pass& pass, const std::string& property) {
  rc::detail::checkGTest([&] {
    const Graph graph = *graphs(pass.mix.value());
    const CaseResult result = check_case({&pass}, graph, {.only = {"OK", "WF", "IO", property}});
    RC_TAG(result.changed ? "changed" : "unchanged");
    if (result.finding) RC_FAIL(report(*result.finding));
    if (result.unproved_property == property) RC_FAIL("not proved: " + result.blocker);
  });
}

}  // namespace passproof
