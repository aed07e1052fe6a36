#include "harness/passes/onnx_passes.h"

#include <span>

#include "core/formats/onnx/onnx.h"
#include "core/support/strings.h"
#include "harness/passes/reviewer.h"
#include "harness/worker/sources.h"

namespace passproof {
namespace {

constexpr double kSecondsToReview = 60;

class OnnxReviewer : public Reviewer {
 public:
  explicit OnnxReviewer(const OptimizerSettings& settings)
      : Reviewer("onnx_review", "onnx and onnxruntime",
                 {"confirmed with onnx and unoptimized onnxruntime: ", "not checked in onnxruntime: ",
                  "onnxruntime DISAGREES, with optimizations off: ",
                  "onnxruntime cannot run the original model: ", ""},
                 settings) {}

  Opinion review(const Graph& before, std::string_view after, const Failure& failure,
                 Floats floats) override {
    if (failure.kind == FailureKind::Multiplicity)
      return saying(Opinion::Stance::Absent, "random draws differ in any two runs");
    std::vector<std::string> request{to_string(failure.kind), to_string(floats), export_onnx(before),
                                     std::string(after)};
    const std::vector<Tensor> inputs = failure.witness.value_or(std::vector<Tensor>());
    for (size_t i = 0; i < inputs.size(); ++i)
      request.push_back(export_tensor(inputs[i], before.values[before.inputs[i].value].name));
    return ask(request, kSecondsToReview);
  }
};

constexpr std::string_view kOnnxReproducer =
    R"("""Optimizes before.onnx, and runs both models in onnxruntime with optimizations off. Fails on a bug."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

{}

{}

if __name__ == "__main__":
    raise SystemExit(reproduce(lambda model: optimize(model{}), "{}", exact={}, seconds={}))
)";

}  // namespace

void add_onnx_triage(Pass& pass, const std::vector<std::string>& tool, const OptimizerSettings& settings) {
  pass.reviewer = std::make_shared<OnnxReviewer>(settings);
  pass.reproducer = [tool](const Graph&, const Failure& failure, Floats floats) {
    return fmt::format(kOnnxReproducer, python_source("onnx_tools/" + tool.front()),
                       python_source("onnx_reproducer"),
                       join(std::span(tool).subspan(1), "",
                            [](const std::string& word) { return ", " + python_literal(word); }),
                       to_string(failure.kind), floats == Floats::Exact ? "True" : "False",
                       failure.kind == FailureKind::Timeout ? Call().timeout : kSlowModelSeconds);
  };
}

}  // namespace passproof
