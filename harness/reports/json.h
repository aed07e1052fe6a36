// Reports for programs. Fields may be added, but never changed.
#pragma once

#include <string>
#include <vector>

#include "harness/campaign/campaign.h"
#include "harness/cases/replay.h"

namespace passproof {

/// The totals, and the same fields for each pass.
std::string to_json(const std::vector<std::pair<std::string, Ledger>>& ledgers, uint64_t seed,
                    double seconds);

std::string to_json(const std::vector<std::pair<Path, Replayed>>& replays);

std::string outputs_to_json(const std::vector<std::string>& names, const std::vector<Tensor>& tensors,
                            const Path& folder);

/// {"KEY": [{COLUMN: CELL, ...}, ...]}
std::string table_to_json(const std::string& key, const std::vector<std::string>& columns,
                          const std::vector<std::vector<std::string>>& rows);

/// {"KEY": TEXT}
std::string text_to_json(const std::string& key, const std::string& text);

}  // namespace passproof
