// onnxruntime and eager PyTorch, each in a Python worker under limits on time and memory.
#pragma once

#include <map>
#include <memory>

#include "generators/dialect.h"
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
  PythonRuntime(const Dialect& dialect, const OptimizerSettings& settings);

  /// Does not wait.
  void launch();
  /// Why there is no version, and what to do about it.
  const std::string& excuse() const { return excuse_; }

  std::string name() const override;
  std::optional<std::string> version() override;
  std::vector<RuntimeRun> run(const Graph& graph, const Written& written,
                              const std::vector<std::vector<Tensor>>& samples, double seconds) override;
  void stop() override { worker_.stop(); }

 private:
  bool is_onnx_;
  std::string python_;
  PythonWorker worker_;
  std::string excuse_;
};

/// What --runtime gives a pair that is verified on its own, already launched. Null for none.
std::unique_ptr<PythonRuntime> runtime_for(const Dialect* dialect, const OptimizerSettings& settings);

/// Why the runtime has not judged a pair that it had to. Empty if it has, or was not required.
std::string why_missing(const PythonRuntime* runtime, const OptimizerSettings& settings,
                        const Verification& result);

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

/// Null if none is to be asked.
std::shared_ptr<RuntimeLanes> runtimes_for(const Dialect* dialect, const OptimizerSettings& settings);

}  // namespace passproof
