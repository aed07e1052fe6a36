#include "harness/passes/torch_passes.h"

#include "core/formats/torch/torch.h"
#include "core/ops/assumptions.h"
#include "core/ops/aten/memory.h"
#include "core/support/strings.h"
#include "generators/inputs/inputs.h"
#include "harness/passes/reviewer.h"
#include "harness/worker/sources.h"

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

constexpr std::string_view kThroughFxPass = R"(import importlib
import operator
from torch.fx.experimental.proxy_tensor import make_fx
{}

def optimized(model):
    trace = make_fx(model, tracing_mode="fake", pre_dispatch=True, _allow_non_fake_inputs=True)
    return transformed(operator.attrgetter({})(importlib.import_module({})), trace(*inputs))
)";

constexpr std::string_view kDecomposed = R"(
def optimized(model):
    return torch.export.export(model, tuple(inputs)).run_decompositions().module()
)";

/// `optimized` defines a function of that name.
std::string torch_reproducer(const Graph& before, const Failure& failure, const std::string& optimized) {
  const InputHints hints{.assumptions = with_stated({}, before)};
  InputFinder finder(before, hints, 0);
  const std::optional<Sample> sample = failure.witness ? std::nullopt : finder.next();
  const std::vector<Tensor> inputs = failure.witness ? *failure.witness
                                     : sample        ? sample->inputs
                                                     : finder.guess();
  return fmt::format("import torch\n\n{}\n\ninputs = [{}]\n\n{}\n\n{}", torch_module(before),
                     join(inputs, ", ", torch_tensor), optimized,
                     aten::has_writes(before) || failure.is_about_memory ? kCompareMemory : kCompareOutputs);
}

class TorchReviewer : public Reviewer {
 public:
  TorchReviewer(const Pass& pass, const OptimizerSettings& settings)
      : Reviewer(
            "torch_review", "torch",
            {"confirmed by repro.py in PyTorch: ", "not checked in PyTorch: ",
             "PyTorch DISAGREES, within the tolerances of assert_close: ", "", "PyTorch does not show it: "},
            settings),
        pass_(pass) {}

  Opinion review(const Graph& before, std::string_view /*after*/, const Failure& failure,
                 Floats floats) override {
    Opinion opinion = ask({pass_.reproducer(before, failure, floats)}, kSecondsToCompile);
    // The worker does not call PyTorch's own passes quite as users do, so only what shows for them counts.
    if (!pass_.is_the_users && opinion.stance == Opinion::Stance::Disagrees)
      opinion.stance = Opinion::Stance::Rejects;
    return opinion;
  }

  bool is_slow() const override { return true; }

 private:
  const Pass& pass_;
};

std::unique_ptr<Optimizer> with_torch_triage(std::unique_ptr<Optimizer> pass, const std::string& optimized,
                                             const OptimizerSettings& settings) {
  pass->reproducer = [optimized](const Graph& before, const Failure& failure, Floats) {
    return torch_reproducer(before, failure, optimized);
  };
  // Only the program that hosts a function can call it.
  if (!pass->is_the_users || settings.host.empty())
    pass->reviewer = std::make_shared<TorchReviewer>(*pass, settings);
  return pass;
}

}  // namespace

std::unique_ptr<Optimizer> fx_pass(const FunctionName& name, const OptimizerSettings& settings) {
  return with_torch_triage(python_function(name, torch_dialect(), settings),
                           fmt::format(kThroughFxPass, python_source("torch_passes"),
                                       python_literal(name.function), python_literal(name.module)),
                           settings);
}

std::unique_ptr<Optimizer> torch_pass(const std::vector<std::string>& tool,
                                      const OptimizerSettings& settings) {
  const std::string freezing = "import torch._inductor.config\n\ntorch._inductor.config.freezing = True\n";
  return with_torch_triage(python_tool("torch", tool, true, torch_dialect(), settings),
                           tool.front() == "decompositions"
                               ? std::string(kDecomposed)
                               : (tool.size() > 1 ? freezing : "") + "optimized = torch.compile\n",
                           settings);
}

}  // namespace passproof
