set(marks [[return {definition.shape_relevant, definition.value_relevant};]])

# Flags are never cleared.
fault(stale-flag-kept 1 shape_relevance.cpp
  [[analysis.is_relevant(input.value);]] [[analysis.is_relevant(input.value) || input.shape_relevant;]])

# The data of a split is marked instead of its axis.
fault(split-marks-wrong-slot 1 shape_relevance.cpp "${marks}" "if (node.is(prim::SplitAlong)) return {slot == 0, true}; ${marks}")

# The lengths of a split are marked only value-relevant.
fault(wrong-mark-kind 1 shape_relevance.cpp "${marks}" "if (node.is(prim::Split)) return {false, true}; ${marks}")

# The data of a broadcast is marked too.
fault(data-slot-overmarked 1 shape_relevance.cpp "${marks}" "if (node.is(prim::Expand)) return {true, true}; ${marks}")

# An operator that no output needs makes a root.
fault(dead-reader-roots 1 shape_relevance.cpp
  [[walk(kNeeded, std::move(outputs));]]
  [[for (ValueId v = 0; v < graph.value_count(); ++v) outputs.push_back({root_, v}); walk(kNeeded, std::move(outputs));]])

# The walk is never cut.
fault(walks-through-shapeof 2 shape_relevance.cpp [[walk == kNeeded || marks.value_relevant]] [[true]])

# The walk from the roots follows only the first operand.
fault(first-operand-only 2 shape_relevance.cpp "${marks}" [[return {definition.shape_relevant, definition.value_relevant && slot == 0};]])

# The report is wrong.
fault(always-reports-change 1 shape_relevance.cpp [[return changed;]] [[return true;]])
