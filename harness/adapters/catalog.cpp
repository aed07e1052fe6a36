#include "harness/adapters/catalog.h"

#include <algorithm>
#include <map>
#include <memory>

#include "core/support/strings.h"
#include "harness/adapters/command.h"
#include "harness/adapters/cross_check.h"
#include "harness/adapters/python_optimizer.h"
#include "harness/adapters/runtimes.h"
#include "harness/adapters/torch_passes.h"
#include "harness/process/scripts.h"

namespace passproof {
namespace {

std::unique_ptr<Pass> make_pass(std::string_view name, const OptimizerSettings& settings) {
  if (const auto suite = std::ranges::find(builtin_suites(), name, &Suite::name);
      suite != builtin_suites().end())
    return pass_of(*suite);
  if (name.starts_with("cmd:")) return command_optimizer(name.substr(4), settings);
  if (is_torch_pass(name)) return torch_pass(name, settings);
  if (name.starts_with("py:")) {
    const std::vector<std::string_view> parts = split(name, ':');
    if (parts.size() != 3) throw InputError("'{}' is not of the form py:MODULE:FUNCTION", name);
    return python_optimizer(name, adapter_source("function", {parts.begin() + 1, parts.end()}),
                            "it needs onnx, and a module that is installed or on PYTHONPATH", settings);
  }
  const auto found = std::ranges::find(named_optimizers(), name, &NamedOptimizer::name);
  if (found == named_optimizers().end()) {
    throw InputError(
        "there is no pass '{}'; the passes are {}, {}, py:MODULE:FUNCTION, fx:MODULE:FUNCTION and "
        "'cmd:PROGRAM {{in}} {{out}}'",
        name, join(builtin_suites(), ", ", [](const Suite& known) { return known.name; }),
        join(named_optimizers(), ", ", [](const NamedOptimizer& known) { return known.name; }));
  }
  return python_optimizer(
      name, adapter_source(found->adapter.empty() ? found->package : found->adapter, found->target),
      fmt::format("install it with '{} -m pip install onnx {}'", settings.python, found->package), settings);
}

/// Kept until the program ends, so that each pass starts only once.
Pass* find_pass(std::string_view name, const OptimizerSettings& settings) {
  static std::map<std::pair<std::string, OptimizerSettings>, std::unique_ptr<Pass>> passes;
  std::unique_ptr<Pass>& pass = passes[{std::string(name), settings}];
  if (pass) return pass.get();
  pass = make_pass(name, settings);
  pass->name = name;
  const auto named = std::ranges::find(named_optimizers(), name, &NamedOptimizer::name);
  pass->is_the_users = !pass->is_ours() && named == named_optimizers().end();
  pass->is_lossy = named != named_optimizers().end() && named->is_lossy;
  if (pass->dialect == &onnx_dialect()) pass->cross_check = std::make_shared<CrossCheck>(settings);
  if (!pass->is_ours() && settings.runtime != RuntimeUse::None)
    pass->runtimes = std::make_shared<RuntimeLanes>(*pass->dialect, settings);
  return pass.get();
}

}  // namespace

const std::vector<NamedOptimizer>& named_optimizers() {
  static const std::vector<NamedOptimizer> optimizers{
      {"onnxruntime",
       "onnxruntime",
       "onnxruntime's graph optimizer, at the basic level.",
       {"ORT_ENABLE_BASIC"}},
      {"onnxruntime-extended", "onnxruntime", "The same at the extended level.", {"ORT_ENABLE_EXTENDED"}},
      {"onnxruntime-all",
       "onnxruntime",
       "The same at its default level, which also changes layouts.",
       {"ORT_ENABLE_ALL"}},
      {"onnxruntime-transformers",
       "onnxruntime",
       "onnxruntime.transformers.optimizer's fusions.",
       {},
       "transformers"},
      {"onnxruntime-float16",
       "onnxruntime",
       "onnxruntime's converter to float16.",
       {"float16"},
       "conversion",
       true},
      {"onnxruntime-dynamic",
       "onnxruntime",
       "onnxruntime's dynamic quantizer, to 8 bits.",
       {"dynamic"},
       "conversion",
       true},
      {"onnxruntime-qdq",
       "onnxruntime",
       "Its static quantizer, calibrated on random inputs.",
       {"qdq"},
       "conversion",
       true},
      {"onnxruntime-qoperator",
       "onnxruntime",
       "The same, writing operators on integers.",
       {"qoperator"},
       "conversion",
       true},
      {"onnxruntime-int4",
       "onnxruntime",
       "Its quantizer of MatMul weights, to 4 bits.",
       {"int4"},
       "conversion",
       true},
      {"onnxscript-fusions",
       "onnxscript",
       "onnxscript's fusions into onnxruntime's operators.",
       {},
       "fusions"},
      {"onnxscript", "onnxscript", "onnxscript.optimizer.optimize."},
      {"onnxslim", "onnxslim", "onnxslim.slim."},
      {"onnxoptimizer", "onnxoptimizer", "onnxoptimizer.optimize, with its default passes."},
      {"onnxsim", "onnxsim", "onnxsim.simplify, with mutable initializers."},
      {"inductor", "torch", "The decompositions and graph passes of torch.compile."},
      {"inductor-freezing", "torch", "The same, with parameters folded as constants."},
      {"torch-decompositions", "torch", "The decompositions of ExportedProgram.run_decompositions."}};
  return optimizers;
}

Pipeline parse_pipeline(std::string_view names, const OptimizerSettings& settings) {
  Pipeline pipeline;
  for (const std::string_view name : split(names, ',')) {
    const bool is_command = name.starts_with("cmd:");
    pipeline.push_back(find_pass(is_command ? std::string_view(name.begin(), names.end()) : name, settings));
    if (is_command) break;
  }
  if (pipeline.empty()) throw InputError("the name of the pass is empty");
  return pipeline;
}

}  // namespace passproof
