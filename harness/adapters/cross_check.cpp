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
  constexpr std::array kTorchPrefaces{"confirmed by repro.py in PyTorch: ", "not checked in PyTorch: ",
                                      "PyTorch DISAGREES, within the tolerances of assert_close: ", "",
                                      "PyTorch does not show it: "};
  const bool is_from_torch = opinion.versions.starts_with("torch");
  return opinion.remark.empty()
             ? ""
             : (is_from_torch ? kTorchPrefaces : kPrefaces)[static_cast<size_t>(opinion.stance)] +
                   opinion.remark;
}

Reviewer::Reviewer(std::string script, std::string needs, OptimizerSettings settings)
    : script_(std::move(script)), needs_(std::move(needs)), settings_(std::move(settings)) {}
Reviewer::~Reviewer() = default;

CrossCheck::CrossCheck(OptimizerSettings settings)
    : Reviewer(joined_script({script_source("cross_check"), script_source("server"),
                              script_source("cross_check_main")}),
               "onnx and onnxruntime", std::move(settings)) {}

Opinion CrossCheck::review(const Graph& before, std::string_view after, const Failure& failure,
                           Floats floats) {
  if (failure.kind == FailureKind::Multiplicity) return {.remark = "random draws differ in any two runs"};
  std::vector<std::string> request{to_string(failure.kind), to_string(floats), export_onnx(before),
                                   std::string(after)};
  const std::vector<Tensor> inputs = failure.witness.value_or(std::vector<Tensor>());
  for (size_t i = 0; i < inputs.size(); ++i)
    request.push_back(export_tensor(inputs[i], before.values[before.inputs[i].value].name));
  return ask(request, kTimeout);
}

Opinion Reviewer::ask(const std::vector<std::string>& request, double timeout) {
  if (!excuse_.empty()) return {.remark = excuse_};
  if (!worker_ || !worker_->is_running()) worker_ = std::make_unique<PythonWorker>(script_, settings_);
  Opinion opinion;
  try {
    opinion.versions = worker_->greeting().front();
  } catch (const Unavailable& error) {
    excuse_ = fmt::format("{} cannot load {} ({}); see --python", settings_.python, needs_, error.what());
    return {.remark = excuse_};
  }
  if (const auto answer = worker_->ask({request.begin(), request.end()}, timeout)) {
    opinion.stance = *parse_word<Opinion::Stance>(kStanceNames, answer->at(0));
    opinion.remark = answer->at(1);
  } else {
    opinion.remark = "it " + worker_->failure().message;
  }
  return opinion;
}

}  // namespace passproof
