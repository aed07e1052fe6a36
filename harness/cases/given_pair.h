// Two graphs that the user gives, whether to the command or to the library.
#pragma once

#include "core/files/matching.h"
#include "harness/passes/runtimes.h"

namespace passproof {

class GivenPair {
 public:
  /// Launches the runtime, which then starts while AFTER is being read.
  GivenPair(const Graph& before, OptimizerSettings settings)
      : settings_(std::move(settings)), runtimes_{runtime_for(before, settings_)} {}

  /// It may give BEFORE more inputs, so samples are read after this.
  void match(Graph& before, Graph& after, const MatchingFlags& flags, VerifyOptions& options);
  Verification verify(const Graph& before, const Graph& after, VerifyOptions options);
  /// Why the runtime has not judged the pair, if it had to.
  const std::string& missing_runtime() const { return missing_runtime_; }

 private:
  OptimizerSettings settings_;
  std::array<std::shared_ptr<PythonRuntime>, 2> runtimes_;
  std::string missing_runtime_;
};

}  // namespace passproof
