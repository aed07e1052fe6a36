// onnxruntime and eager PyTorch, each in a Python worker under limits on time and memory.
#pragma once

#include <map>
#include <memory>

#include "generators/dialect.h"
#include "harness/process/attempt.h"
#include "properties/verify/runtime.h"

namespace passproof {

class PythonWorker;

/// It was required, and is not installed.
class MissingRuntime : public Error {
  using Error::Error;
};

class PythonRuntime : public Runtime {
 public:
  /// Starts nothing yet.
  PythonRuntime(const Dialect& dialect, OptimizerSettings settings);
  ~PythonRuntime() override;

  /// Does not wait.
  void launch();
  /// Why there is no version, and what to do about it.
  const std::string& excuse() const { return excuse_; }

  std::string name() const override;
  std::optional<std::string> version() override;
  std::vector<RuntimeRun> run(const Graph& graph, const Written& written,
                              const std::vector<std::vector<Tensor>>& samples, double seconds) override;
  void stop() override;

 private:
  bool is_onnx_;
  OptimizerSettings settings_;
  std::unique_ptr<PythonWorker> worker_;
  std::optional<std::string> version_;
  std::string excuse_;
};

/// What --runtime gives a pair that is verified on its own, already launched. Null for none.
std::unique_ptr<PythonRuntime> runtime_for(const Dialect* dialect, const OptimizerSettings& settings);

/// For a runtime that was required, and has given no version.
std::string why_missing(const PythonRuntime* runtime);

/// A runtime for each lane of a pass.
class RuntimeLanes {
 public:
  RuntimeLanes(const Dialect& dialect, OptimizerSettings settings)
      : dialect_(dialect), settings_(std::move(settings)) {}

  PythonRuntime& at(int lane) { return lanes_.try_emplace(lane, dialect_, settings_).first->second; }
  void launch(int lanes);
  /// Processes that are forked from now on share them. Throws MissingRuntime.
  void await(int lanes);

 private:
  const Dialect& dialect_;
  OptimizerSettings settings_;
  std::map<int, PythonRuntime> lanes_;
};

}  // namespace passproof
