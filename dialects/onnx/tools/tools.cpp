// ONNX's optimizers, onnx.checker's and onnxruntime's opinion of a finding, and its repro.py.

#include <span>

#include "core/eval/infer.h"
#include "core/support/strings.h"
#include "dialects/onnx/files/onnx.h"
#include "harness/passes/pass.h"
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

class OnnxTools final : public Tools {
 public:
  OnnxTools() : Tools(onnx_dialect()) {
    optimizers = {
        {"onnxruntime",
         "onnxruntime",
         {"onnxruntime", "ORT_ENABLE_BASIC"},
         "onnxruntime's graph optimizer, at the basic level.",
         false,
         false},
        {"onnxruntime-extended",
         "onnxruntime",
         {"onnxruntime", "ORT_ENABLE_EXTENDED"},
         "The same at the extended level.",
         false,
         false},
        {"onnxruntime-all",
         "onnxruntime",
         {"onnxruntime", "ORT_ENABLE_ALL"},
         "The same at its default level, which also changes layouts.",
         false,
         false},
        {"onnxruntime-transformers",
         "onnxruntime",
         {"transformers"},
         "onnxruntime.transformers.optimizer's fusions."},
        {.name = "onnxruntime-float16",
         .package = "onnxruntime",
         .tool = {"conversion", "float16"},
         .summary = "onnxruntime's converter to float16.",
         .is_lossy = true,
         .caveat = "its nodes are sorted before they are judged; as it leaves them, onnx.checker may refuse "
                   "their order"},
        {"onnxruntime-dynamic",
         "onnxruntime",
         {"conversion", "dynamic"},
         "onnxruntime's dynamic quantizer, to 8 bits.",
         true},
        {"onnxruntime-qdq",
         "onnxruntime",
         {"conversion", "qdq"},
         "Its static quantizer, calibrated on --inputs or else on random ones.",
         true},
        {"onnxruntime-qoperator",
         "onnxruntime",
         {"conversion", "qoperator"},
         "The same, writing operators on integers.",
         true},
        {"onnxruntime-int4",
         "onnxruntime",
         {"conversion", "int4"},
         "Its quantizer of MatMul weights, to 4 bits.",
         true},
        {"onnxscript-fusions",
         "onnxscript",
         {"fusions"},
         "onnxscript's fusions into onnxruntime's operators."},
        {"onnxscript", "onnxscript", {"onnxscript"}, "onnxscript.optimizer.optimize."},
        {"onnxslim", "onnxslim", {"onnxslim"}, "onnxslim.slim."},
        {"onnxoptimizer",
         "onnxoptimizer",
         {"onnxoptimizer"},
         "onnxoptimizer.optimize, with its default passes."},
        {"onnxsim", "onnxsim", {"onnxsim"}, "onnxsim.simplify, with mutable initializers."},
    };
    function_kind = "py";
    framework = companion = "onnx";
    how_to_reproduce =
        "keep the files of this folder together and run `python repro.py`. That needs onnx, onnxruntime and "
        "the optimizer";
    runtime = "onnxruntime";
    runtime_role = "onnx_runtime";
    starts_quickly = true;
  }

  std::optional<std::string> whole_file(const Path& file) const override {
    if (extension_of(file) != ".onnx") return std::nullopt;
    std::string bytes = read_file(file);
    return has_external_data(bytes) ? std::nullopt : std::optional(std::move(bytes));
  }

  void add_triage(Pass& pass, const std::vector<std::string>& tool,
                  const OptimizerSettings& settings) const override {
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

  std::array<std::string, 2> for_runtime(const Graph& graph, const Written& written) const override {
    if (extension_of(written.file) == dialect.extension && std::filesystem::is_regular_file(written.file))
      return {"file", written.file.string()};
    return {"", written.bytes.empty() ? export_onnx(graph) : std::string(written.bytes)};
  }

  std::string claims_about(const Graph& graph) const override {
    return std::ranges::any_of(infer(graph), &Fact::misleads_loader) ? "misleads" : "";
  }
};

}  // namespace

const Tools& onnx_tools() {
  static const OnnxTools tools;
  return tools;
}

}  // namespace passproof
