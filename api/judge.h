// One user's pass under one set of options, as the harness sees it.
#pragma once

#include "api/conversions.h"
#include "api/linked_pass.h"
#include "harness/campaign/options.h"

namespace passproof::v1 {

/// Throws InputError if a tolerance is negative.
Contract contract_of(Floats floats, double rtol, double atol);
OptimizerSettings settings_of(const Path& python, Runtime runtime);
/// Throws InputError if any verdict would do.
own::Verdict required(Verdict verdict);
Verdict to_public(own::Verdict verdict);

class Judge {
 public:
  /// Throws InputError for a bad option.
  Judge(std::string_view name, const Pass& pass, const CheckOptions& options);

  Pipeline pipeline() const { return {pass_.get()}; }
  const CampaignOptions& campaign() const { return campaign_; }

  /// Declining a graph is no failure.
  bool falls_short(const CaseResult& result) const {
    return !meets(result.verdict, campaign_.required.value_or(own::Verdict::Tested)) && !result.declined;
  }
  /// Saves its case in the corpus, and returns its report.
  std::string keep(const SavedFinding& shrunk) const;

 private:
  std::shared_ptr<own::Pass> pass_;
  CampaignOptions campaign_;
  Path corpus_;
};

}  // namespace passproof::v1
