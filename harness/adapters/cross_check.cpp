#include "harness/adapters/cross_check.h"

#include "core/formats/onnx/onnx.h"
#include "harness/process/python_worker.h"
#include "harness/process/scripts.h"

namespace passproof {
namespace {

constexpr double kTimeout = 60;

}  // namespace

std::string to_string(const Opinion& opinion) {
  constexpr std::array kPrefaces{
      "confirmed with onnx and unoptimized onnxruntime: ", "not checked in onnxruntime: ",
      "onnxruntime DISAGREES, with optimizations off: ", "onnxruntime cannot run the original model: ", ""};
  return opinion.remark.empty() ? "" : kPrefaces[static_cast<size_t>(opinion.stance)] + opinion.remark;
}

CrossCheck::CrossCheck(OptimizerSettings settings) : settings_(std::move(settings)) {}
CrossCheck::~CrossCheck() = default;

Opinion CrossCheck::review(const Graph& before, std::string_view after, const Failure& failure,
                           Floats floats) {
  if (failure.kind == FailureKind::Multiplicity) return {.remark = "random draws differ in any two runs"};
  return ask({to_string(failure.kind), to_string(floats), export_onnx(before), std::string(after)}, before,
             failure.witness.value_or(std::vector<Tensor>()));
}

Opinion CrossCheck::run_pair(const Graph& before, const Graph& after, const std::vector<Tensor>& inputs) {
  return ask({"unknown", "real", export_onnx(before), export_onnx(after)}, before, inputs);
}

Opinion CrossCheck::ask(std::vector<std::string> request, const Graph& before,
                        const std::vector<Tensor>& inputs) {
  if (!excuse_.empty()) return {.remark = excuse_};
  if (!worker_ || !worker_->is_running()) {
    worker_ =
        std::make_unique<PythonWorker>(joined_script({script_source("cross_check"), script_source("server"),
                                                      script_source("cross_check_main")}),
                                       settings_);
  }
  Opinion opinion;
  try {
    opinion.versions = worker_->greeting().front();
  } catch (const Unavailable& error) {
    excuse_ =
        fmt::format("{} cannot load onnx and onnxruntime ({}); see --python", settings_.python, error.what());
    return {.remark = excuse_};
  }
  for (size_t i = 0; i < inputs.size(); ++i)
    request.push_back(export_tensor(inputs[i], before.values[before.inputs[i].value].name));
  if (const auto answer = worker_->ask({request.begin(), request.end()}, kTimeout)) {
    opinion.stance = *parse_word<Opinion::Stance>(kStanceNames, answer->at(0));
    opinion.remark = answer->at(1);
  } else {
    opinion.remark = "it " + worker_->failure().message;
  }
  return opinion;
}

}  // namespace passproof
