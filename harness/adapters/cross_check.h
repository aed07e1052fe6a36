// A second opinion on a finding: from onnx.checker and from onnxruntime with optimizations off, or from
// PyTorch.
#pragma once

#include <array>
#include <memory>

#include "core/ir/graph.h"
#include "harness/process/attempt.h"
#include "properties/verdict.h"

namespace passproof {

class PythonWorker;

struct Opinion {
  /// From the best for the finding to the worst. `CannotRun`: onnxruntime has the kernels, and still fails on
  /// BEFORE. `Rejects`: onnx.checker finds BEFORE invalid, or PyTorch does not show the bug.
  enum class Stance : uint8_t { Confirms, Absent, Disagrees, CannotRun, Rejects };
  Stance stance = Stance::Absent;
  std::string remark;
  std::string versions;  ///< Of onnx and onnxruntime, or of torch, and of Python.
};
constexpr std::array<std::string_view, 5> kStanceNames{"confirms", "absent", "disagrees", "balks", "rejects"};

/// Empty if there is nothing to say.
std::string to_string(const Opinion& opinion);

class Reviewer {
 public:
  /// Starts nothing until it is asked. `needs` is what the script imports.
  Reviewer(std::string script, std::string needs, OptimizerSettings settings);
  virtual ~Reviewer();

  /// `after` is empty if the optimizer wrote nothing. Without its packages, the opinion is absent.
  virtual Opinion review(const Graph& before, std::string_view after, const Failure& failure,
                         Floats floats) = 0;
  /// A review takes seconds, so only a finding that is reduced and new gets one.
  virtual bool is_slow() const { return false; }

 protected:
  Opinion ask(const std::vector<std::string>& request, double timeout);

 private:
  std::string script_;
  std::string needs_;
  OptimizerSettings settings_;
  std::unique_ptr<PythonWorker> worker_;
  std::string excuse_;  ///< Why it cannot be started.
};

class CrossCheck : public Reviewer {
 public:
  explicit CrossCheck(OptimizerSettings settings);

  Opinion review(const Graph& before, std::string_view after, const Failure& failure, Floats floats) override;
};

}  // namespace passproof
