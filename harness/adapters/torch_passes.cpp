#include "harness/adapters/torch_passes.h"

#include "core/formats/torch/torch.h"
#include "core/ops/assumptions.h"
#include "core/ops/aten/memory.h"
#include "core/support/strings.h"
#include "generators/inputs/inputs.h"
#include "harness/adapters/cross_check.h"
#include "harness/adapters/python_optimizer.h"
#include "harness/process/scripts.h"

namespace passproof {
namespace {

/// The first kernel that is compiled also builds Inductor's headers.
constexpr double kSecondsToCompile = 600;

constexpr std::string_view kCompareOutputs = R"(with torch.no_grad():
    expected = Model()(*inputs)
    torch.testing.assert_close(optimized(Model())(*inputs), expected, equal_nan=True)
)";

constexpr std::string_view kCompareMemory = R"(def observe(model):
    given = [x.clone() for x in inputs]
    outputs = model(*given)
    views = [[y is x or getattr(y, "_base", None) is x for x in given] for y in outputs]
    return {"outputs": outputs, "inputs after the call": given, "views": views}


with torch.no_grad():
    expected = observe(Model())
    torch.testing.assert_close(observe(optimized(Model())), expected, equal_nan=True)
)";

class TorchReviewer : public Reviewer {
 public:
  /// `is_imitated`: the worker does not call the pass quite as users do, so only what shows for them counts.
  TorchReviewer(std::string adapter, bool is_imitated, const OptimizerSettings& settings)
      : Reviewer(joined_script({script_source("server"), script_source("torch_review_main")}), "torch",
                 settings),
        adapter_(std::move(adapter)),
        is_imitated_(is_imitated) {}

  Opinion review(const Graph& before, std::string_view /*after*/, const Failure& failure,
                 Floats /*floats*/) override {
    Opinion opinion = ask({torch_reproducer(before, failure, adapter_)}, kSecondsToCompile);
    if (is_imitated_ && opinion.stance == Opinion::Stance::Disagrees)
      opinion.stance = Opinion::Stance::Rejects;
    return opinion;
  }
  bool is_slow() const override { return true; }

 private:
  std::string adapter_;
  bool is_imitated_;
};

std::string optimized_by(std::string_view name, const std::vector<std::string>& target) {
  if (name == "inductor") return "optimized = torch.compile\n";
  if (name == "inductor-freezing")
    return "import torch._inductor.config\n\ntorch._inductor.config.freezing = True\noptimized = "
           "torch.compile\n";
  if (name == "torch-decompositions")
    return "\ndef optimized(model):\n    return torch.export.export(model, "
           "tuple(inputs)).run_decompositions().module()\n";
  return fmt::format(R"(import importlib
import operator
from torch.fx.experimental.proxy_tensor import make_fx
{}

def optimized(model):
    trace = make_fx(model, tracing_mode="fake", pre_dispatch=True, _allow_non_fake_inputs=True)
    return transformed(operator.attrgetter({})(importlib.import_module({})), trace(*inputs))
)",
                     script_source("torch_passes"), python_literal(target[1]), python_literal(target[0]));
}

}  // namespace

bool is_torch_pass(std::string_view name) {
  return name.starts_with("fx:") || name == "inductor" || name == "inductor-freezing" ||
         name == "torch-decompositions";
}

std::unique_ptr<Optimizer> torch_pass(std::string_view name, const OptimizerSettings& settings) {
  const bool is_users = name.starts_with("fx:");
  const bool is_inductor = name.starts_with("inductor");
  const std::vector<std::string_view> parts = split(name, is_users ? ':' : '-');
  if (is_users && parts.size() != 3) throw InputError("'{}' is not of the form fx:MODULE:FUNCTION", name);
  const std::vector<std::string> target(parts.begin() + (is_users ? 1 : 0), parts.end());
  const std::string source =
      joined_script({script_source("torch_archive"), script_source("torch_passes"),
                     script_source("torch_programs"), is_inductor ? script_source("inductor_graphs") : "",
                     adapter_source(is_users      ? "fx"
                                    : is_inductor ? "inductor"
                                                  : "decompositions",
                                    target)});
  std::unique_ptr<Optimizer> pass = python_optimizer(
      name, source,
      is_users ? "it needs torch, and a module that is installed or on PYTHONPATH"
               : fmt::format("install it with '{} -m pip install torch numpy'", settings.python),
      settings, torch_dialect());
  pass->adapter = optimized_by(name, target);
  // Only the program that hosts a function can call it.
  if (!is_users || settings.host.empty())
    pass->cross_check = std::make_shared<TorchReviewer>(pass->adapter, !is_users, settings);
  return pass;
}

std::string torch_reproducer(const Graph& before, const Failure& failure, const std::string& adapter) {
  const InputHints hints{.assumptions = with_stated({}, before)};
  InputFinder finder(before, hints, 0);
  const std::optional<Sample> sample = failure.witness ? std::nullopt : finder.next();
  const std::vector<Tensor> inputs = failure.witness ? *failure.witness
                                     : sample        ? sample->inputs
                                                     : finder.guess();
  const auto mentions = [&](const std::string& words) {
    return failure.message.find(words) != std::string::npos;
  };
  const bool is_about_memory = aten::has_writes(before) || mentions(aten::name_after_call("")) ||
                               mentions(std::string(aten::kViewOfInput));
  return joined_script({"import torch", torch_module(before),
                        fmt::format("\ninputs = [{}]\n", join(inputs, ", ", torch_tensor)), adapter, "",
                        is_about_memory ? kCompareMemory : kCompareOutputs});
}

}  // namespace passproof
