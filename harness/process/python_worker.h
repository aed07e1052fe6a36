// A long-lived Python process that answers requests. scripts/server.py is its other end.
#pragma once

#include "harness/process/program.h"

namespace passproof {

class PythonWorker {
 public:
  /// Starts the script, but does not wait for it.
  PythonWorker(const std::string& script, const OptimizerSettings& settings);

  /// What the script says once it has imported all that it needs. Throws Unavailable if it fails to.
  const std::vector<std::string>& greeting();

  /// The fields of the answer. Nothing if there is none, and `failure` then says why. `model_bytes` is the
  /// size of a model that the request only names.
  std::optional<std::vector<std::string>> ask(const std::vector<std::string_view>& request, double timeout,
                                              size_t model_bytes = 0);
  const Attempt& failure() const { return failure_; }

  bool is_running() const { return program_.is_running(); }

 private:
  Program program_;
  OptimizerSettings settings_;
  std::vector<std::string> greeting_;
  Attempt failure_;
};

}  // namespace passproof
