#include "harness/cases/given_pair.h"
#include "core/ir/edit.h"

namespace passproof {

void GivenPair::match(Graph& before, Graph& after) {
  dialect_of(before, after).match(before, after);
  share_constants(after, before);
}

Verification GivenPair::verify(const Graph& before, const Graph& after, VerifyOptions options) {
  options.contract = options.contract.for_a_given_model();
  options.runtime = runtime_.get();
  Verification result = passproof::verify(before, after, std::move(options));
  if (settings_.runtime != RuntimeUse::Required || result.failure ||
      (result.runtime && !result.runtime->was_stopped))
    return result;
  missing_runtime_ = "a runtime is required, and " +
                     (runtime_ == nullptr          ? "none runs passproof's own operators"
                      : runtime_->excuse().empty() ? "it was stopped before it had an opinion"
                                                   : runtime_->excuse());
  result.warnings.push_back(missing_runtime_);
  return result;
}

}  // namespace passproof
