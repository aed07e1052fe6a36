// A long-lived Python process that answers requests. python/passproof/_worker/server.py is its other end.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/worker/attempt.h"

namespace passproof {

/// Python runs, and fails to load what the role needs.
class FailedImport : public Unavailable {
 public:
  FailedImport(const std::string& complaint, std::string package)
      : Unavailable("{}", complaint), missing(std::move(package)) {}

  std::string missing;  ///< The package that is not installed, if that is the cause.
};

class PythonWorker {
 public:
  /// `role` is a module of the package, and its arguments. With a host in the settings, that has the role
  /// already. Starts nothing yet.
  PythonWorker(std::vector<std::string> role, OptimizerSettings settings)
      : role_(std::move(role)), settings_(std::move(settings)) {}

  /// Starts it, unless it is running. Does not wait.
  void launch();
  void stop() { worker_.reset(); }

  /// What it says once it has imported all that it needs. Throws Unavailable and OutOfTime.
  const std::vector<std::string>& greeting();

  /// The fields of the answer. Nothing if there is none, and `failure` then says why. `model_bytes` is the
  /// size of a model that the request only names.
  std::optional<std::vector<std::string>> ask(const std::vector<std::string_view>& request, double timeout,
                                              size_t model_bytes = 0);
  const Attempt& failure() const { return failure_; }

 private:
  std::vector<std::string> role_;
  OptimizerSettings settings_;
  std::unique_ptr<Worker> worker_;
  std::optional<std::vector<std::string>> greeting_;
  Attempt failure_;
};

}  // namespace passproof
