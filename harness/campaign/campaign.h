// Many cases for one pipeline: a source chooses the graphs, jobs check them, and triage explains the
// failures.
//
// It goes in rounds. The graphs of a round are chosen from the results of the rounds before, and results are
// taken in the order of the cases. So the findings do not depend on the number of jobs.
#pragma once

#include <functional>

#include "harness/campaign/ledger.h"
#include "harness/campaign/options.h"

namespace passproof {

/// `progress` is called after each case.
Ledger run_campaign(const Pipeline& pipeline, const CampaignOptions& options,
                    const std::function<void(const Ledger&)>& progress = nullptr);

}  // namespace passproof
