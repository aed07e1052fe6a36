// The runtimes of the dialects, each in a Python worker under limits on time and memory.
#pragma once

#include <map>
#include <memory>

#include "harness/passes/tools.h"
#include "harness/worker/python_worker.h"
#include "properties/verify/runtime.h"
#include "properties/verify/verify.h"

namespace passproof {

/// It was required, and is not installed.
class MissingRuntime : public Error {
  using Error::Error;
};

class PythonRuntime : public Runtime {
 public:
  /// Starts nothing yet.
  PythonRuntime(const Tools& tools, const OptimizerSettings& settings);

  /// Does not wait.
  void launch();
  /// Why there is no version, and what to do about it.
  const std::string& excuse() const { return excuse_; }

  std::string name() const override { return std::string(tools_.runtime); }
  std::optional<std::string> version() override;
  std::vector<RuntimeRun> run(const Graph& graph, const Written& written,
                              const std::vector<std::vector<Tensor>>& samples, double seconds) override;
  void stop() override { worker_.stop(); }

 private:
  const Tools& tools_;
  std::string python_;
  PythonWorker worker_;
  std::string excuse_;
};

/// What --runtime gives a pair that is verified on its own, already launched. Null for none.
std::unique_ptr<PythonRuntime> runtime_for(const Graph& before, const OptimizerSettings& settings);

/// A runtime for each lane of a pass.
class RuntimeLanes {
 public:
  RuntimeLanes(const Tools& tools, OptimizerSettings settings)
      : tools_(tools), settings_(std::move(settings)) {}

  PythonRuntime& at(int lane) { return lanes_.try_emplace(lane, tools_, settings_).first->second; }
  void launch(int lanes);
  /// Processes that are forked from now on share them. Throws MissingRuntime.
  void await(int lanes);

 private:
  const Tools& tools_;
  OptimizerSettings settings_;
  std::map<int, PythonRuntime> lanes_;
};

/// Null if none is to be asked.
std::shared_ptr<RuntimeLanes> runtimes_for(const Tools* tools, const OptimizerSettings& settings);

}  // namespace passproof
