#include "harness/cases/given_pair.h"
#include "core/ir/edit.h"

namespace passproof {

void GivenPair::match(Graph& before, Graph& after, const MatchingFlags& flags, VerifyOptions& options) {
  runtimes_[1] = crosses_dialects(before, after) ? runtime_for(after, settings_) : runtimes_[0];
  options.matching = flags.prepare(before, after, options.contract.assumptions, options.contract.meanings);
  share_constants(after, before);
}

Verification GivenPair::verify(const Graph& before, const Graph& after, VerifyOptions options) {
  options.contract = options.contract.for_a_given_model();
  options.runtimes = {runtimes_[0].get(), runtimes_[1].get()};
  Verification result = passproof::verify(before, after, std::move(options));
  if (settings_.runtime != RuntimeUse::Required || result.failure) return result;
  if (!result.runtime || result.runtime->was_stopped)
    missing_runtime_ = "it was stopped before it had an opinion";
  for (const std::shared_ptr<PythonRuntime>& runtime : runtimes_) {
    if (!runtime || !runtime->excuse().empty())
      missing_runtime_ = runtime ? runtime->excuse() : "none runs passproof's own operators";
  }
  if (missing_runtime_.empty()) return result;
  result.warnings.push_back(missing_runtime_ = "a runtime is required, and " + missing_runtime_);
  return result;
}

}  // namespace passproof
