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

/// For each lane of a pass, the runtimes of what it is given and of what it returns.
class RuntimeLanes {
 public:
  RuntimeLanes(std::array<const Tools*, 2> tools, OptimizerSettings settings)
      : tools_(tools), settings_(std::move(settings)) {}

  std::array<Runtime*, 2> at(int lane) { return {&at(lane, *tools_[0]), &at(lane, *tools_[1])}; }
  void launch(int lanes);
  /// Processes that are forked from now on share them. Throws MissingRuntime.
  void await(int lanes);

 private:
  PythonRuntime& at(int lane, const Tools& tools) {
    return lanes_.try_emplace({lane, &tools}, tools, settings_).first->second;
  }

  std::array<const Tools*, 2> tools_;
  OptimizerSettings settings_;
  std::map<std::pair<int, const Tools*>, PythonRuntime> lanes_;
};

/// Null if none is to be asked.
std::shared_ptr<RuntimeLanes> runtimes_for(const Pass& pass, const OptimizerSettings& settings);

}  // namespace passproof
