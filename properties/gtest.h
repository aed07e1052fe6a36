// Runs a pass's properties under GoogleTest, with RapidCheck generating and shrinking the graphs.
#pragma once

#include <gtest/gtest.h>
// RapidCheck's header needs GoogleTest's first.
#include <rapidcheck/gtest.h>

#include "generators/rapidcheck.h"
#include "properties/runner/check.h"
#include "properties/runner/report.h"

namespace passproof {

/// Fails the current test unless the named property holds on every generated graph. One that Z3 decides must
/// be proved.
inline void expect_property(const Suite& suite, const std::string& property) {
  rc::detail::checkGTest([&] {
    const Graph graph = *graphs(suite.profile);
    const CaseResult result = check_case({&suite}, graph, {.only = {"OK", "WF", "IO", property}});
    RC_TAG(result.changed ? "changed" : "unchanged");
    if (result.finding) RC_FAIL(report(*result.finding));
    if (result.blocker.starts_with(property + ":")) RC_FAIL("not proved: " + result.blocker);
  });
}

}  // namespace passproof
