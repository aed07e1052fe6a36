// What `check` and `merge` say about one pass.
#pragma once

#include "cli/commands.h"
#include "harness/cases/finding_text.h"
#include "harness/reports/ledger_text.h"
#include "harness/reports/record.h"

namespace passproof::cli {

std::string ledger_line(const Pipeline& pipeline, const Ledger& ledger, const Emphasis& emphasis = nullptr);

/// Tells the terminal and the record what came of the pass.
ExitStatus conclude(const Pipeline& pipeline, const Ledger& ledger, const Arguments& arguments,
                    reports::Record& record);

}  // namespace passproof::cli
