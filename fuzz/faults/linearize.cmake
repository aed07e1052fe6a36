set(closing [[if (!feeds_open_sequence || yields_output) close();]])

# An operator joins the open sequence without feeding it.
fault(unconnected-ops-merged 2 linearize.cpp "${closing}" [[if (yields_output) close();]])

# A returned value is hidden inside a sequence.
fault(output-inside-sequence 2 linearize.cpp "${closing}" [[if (!feeds_open_sequence) close();]])

# The operands of later members are left out of a sequence's inputs.
fault(inputs-from-first-op 2 linearize.cpp [[if (known.insert(operand).second)]] [[if (member == sequence.ops.front() && known.insert(operand).second)]])

# A result that nothing reads is never released.
fault(unread-result-leaks 1 lifetimes.cpp [[if (holds_[result] == 0) release(result);]] [[if (holds_[result] == 0) live_[result] = false;]])

# Each operator's stage overwrites the one before.
fault(last-stage-only 3 stages.cpp [[handler->second(op, stage);]] [[stage = {}; handler->second(op, stage);]])

# Operands are released before results are claimed, so a result takes its operand's storage.
fault(release-before-claim 1 lifetimes.cpp
  [[for (const ValueId result : op.results) claim(result);]] [[]]
  [[for (const ValueId result : op.results) {]] [[for (const ValueId result : op.results) claim(result); for (const ValueId result : op.results) {]])

# An output is released at its last reader.
fault(output-not-held 2 lifetimes.cpp [[for (const Output& output : graph.outputs) ++holds_[output.value];]] [[]])

# An operand that is read twice is counted once, but let go twice.
fault(repeated-operand-miscounted 3 lifetimes.cpp
  [[#include "core/passes/lifetimes.h"]] [[#include <set>
#include "core/passes/lifetimes.h"]]
  [[for (const ValueId operand : node.operands) {]] [[for (const ValueId operand : std::set(node.operands.begin(), node.operands.end())) {]])

# Nothing merges.
fault(one-op-per-sequence 3 linearize.cpp "${closing}" [[close();]])

# Nothing is released until the end.
fault(release-all-at-end 3 lifetimes.cpp
  [[--holds_[operand] == 0) release(operand);]] [[false) release(operand);]] [[if (holds_[result] == 0) release(result);]] [[]])
