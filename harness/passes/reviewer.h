// A second opinion on a finding, from the framework that the pass belongs to.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "harness/worker/python_worker.h"
#include "properties/verdict.h"

namespace passproof {

struct Opinion {
  /// From the best for the finding to the worst. `CannotRun`: onnxruntime has the kernels, and still fails on
  /// BEFORE. `Rejects`: onnx.checker finds BEFORE invalid, or PyTorch does not show the bug.
  enum class Stance : uint8_t { Confirms, Absent, Disagrees, CannotRun, Rejects };

  Stance stance = Stance::Absent;
  std::string remark;    ///< Empty if there is nothing to say.
  std::string versions;  ///< Of the framework, and of Python.
};
constexpr std::array<std::string_view, 5> kStanceNames{"confirms", "absent", "disagrees", "balks", "rejects"};

class Reviewer {
 public:
  /// What a remark begins with, for each stance.
  using Prefaces = std::array<std::string_view, kStanceNames.size()>;

  /// Starts nothing until it is asked. `needs` is what the role imports.
  Reviewer(const std::string& role, std::string needs, Prefaces prefaces, const OptimizerSettings& settings);
  virtual ~Reviewer() = default;

  /// `after` is empty if the optimizer wrote nothing. Without its packages, the opinion is absent.
  virtual Opinion review(const Graph& before, std::string_view after, const Failure& failure,
                         Floats floats) = 0;
  /// A review takes seconds, so only a finding that is reduced and new gets one.
  virtual bool is_slow() const { return false; }

 protected:
  Opinion ask(const std::vector<std::string>& request, double timeout);
  Opinion saying(Opinion::Stance stance, const std::string& remark) const;

 private:
  PythonWorker worker_;
  std::string lack_;  ///< How an excuse begins.
  Prefaces prefaces_;
  std::string versions_;
  std::string excuse_;  ///< Why it cannot be started.
};

}  // namespace passproof
