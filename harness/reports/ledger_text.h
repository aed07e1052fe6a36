// A campaign's counts, for people.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "harness/campaign/ledger.h"

namespace passproof {

/// Dresses up the count of one verdict.
using Emphasis = std::function<std::string(Verdict verdict, std::string_view text)>;

/// One line: the counts, how often the pass had work to do, and its time.
std::string describe(const Ledger& ledger, const Emphasis& emphasis = nullptr);
/// Indented lines on what was resumed, not proved, declined or known already.
std::string remarks_on(const Ledger& ledger);

int64_t percent(int64_t part, int64_t whole);

/// "model.onnx: proved".
std::string describe(const GivenCase& given);

}  // namespace passproof
