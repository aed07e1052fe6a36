// A second opinion on a finding, from onnx.checker and from onnxruntime with optimizations off.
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
  /// BEFORE. `Rejects`: onnx.checker finds BEFORE invalid.
  enum class Stance : uint8_t { Confirms, Absent, Disagrees, CannotRun, Rejects };
  Stance stance = Stance::Absent;
  std::string remark;
  std::string versions;  ///< Of onnx, onnxruntime and Python.
};
constexpr std::array<std::string_view, 5> kStanceNames{"confirms", "absent", "disagrees", "balks", "rejects"};

/// Empty if there is nothing to say.
std::string to_string(const Opinion& opinion);

class CrossCheck {
 public:
  /// Starts nothing until it is asked.
  explicit CrossCheck(OptimizerSettings settings);
  ~CrossCheck();

  /// `after` is empty if the optimizer wrote nothing. Without onnx and onnxruntime, the opinion is absent.
  Opinion review(const Graph& before, std::string_view after, const Failure& failure, Floats floats);

  /// For a pair with an operator that only onnxruntime knows. It confirms if AFTER fails or has other shapes
  /// there; otherwise its remark has the largest difference.
  Opinion run_pair(const Graph& before, const Graph& after, const std::vector<Tensor>& inputs);

 private:
  Opinion ask(std::vector<std::string> request, const Graph& before, const std::vector<Tensor>& inputs);

  OptimizerSettings settings_;
  std::unique_ptr<PythonWorker> worker_;
  std::string excuse_;  ///< Why it cannot be started.
};

}  // namespace passproof
