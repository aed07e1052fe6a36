set(naming [[if (values[new_value].name.empty()) values[new_value].name]])

# A rebuilt value stays unnamed.
fault(name-not-copied 2 rewriter.cpp "${naming}" "if (manual) ${naming}")

# An existing value, such as a graph input, is renamed.
fault(rename-clobbers-existing 1 rewriter.cpp "${naming}" [[if (!manual || values[new_value].name.empty()) values[new_value].name]])

# The driver replaces a result before it rebuilds the operator.
fault(manual-before-auto 1 simplify.cpp
  [[if (rewriter.rebuild(id) != op.results) continue;]] [[]]
  [["simplified");]] [["simplified"); rewriter.rebuild(id);]])

# Shortening a chain turns an automatic record into a manual one.
fault(lookup-changes-label 1 rewriter.cpp
  [[record.shortcut = resolution.end;]] [[record.shortcut = resolution.end; record.manual = record.manual || record.shortcut != record.target;]])

# Volatile results are not recorded, so an output is left stale.
fault(volatile-skipped 1 rewriter.cpp
  [[record(old_results[i], copy.results[i], false, "");]]
  [[if (!graph_.graph.is_volatile(old_results[i])) record(old_results[i], copy.results[i], false, "");]])

# A copy must have as many results as the original, so a valid fold is rejected.
fault(equal-counts-required 1 rewriter.cpp [[if (!graph.is_volatile(longer[i])) refuse]] [[refuse]])

# An automatic record is not overwritten.
fault(repeat-keeps-old 1 rewriter.cpp [[record_of(old_value) = {]] [[if (manual || record_of(old_value).target == kNone) record_of(old_value) = {]])

# A lookup follows one link only.
fault(one-hop-lookup 1 rewriter.cpp
  [[Resolution resolution{value, false};]]
  [[Resolution resolution{value, false}; if (record_of(value).target != kNone) return {record_of(value).target, record_of(value).manual};]])

# Rebuilding overwrites a manual record without a word.
fault(manual-overwritten 1 rewriter.cpp [[if (record_of(old_results[i]).manual) refuse]] [[if (false) refuse]])
