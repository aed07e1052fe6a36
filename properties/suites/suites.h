// The suites of the five passes. Each states its pass's postconditions in its own code, and shares none of
// the pass's logic.
#pragma once

#include "properties/suites/suite.h"

namespace passproof {

Suite partition_suite();
/// The same properties for another selector and backend. The Calls must hold their groups as they were.
Suite partition_suite(const std::function<Graph(const Graph&)>& partition);
Suite const_migration_suite();
Suite shape_relevance_suite();
Suite rewrite_suite();
Suite linearize_suite();

}  // namespace passproof
