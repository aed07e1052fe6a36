#include "harness/passes/catalog.h"

#include <algorithm>
#include <map>
#include <memory>

#include "core/support/strings.h"
#include "harness/passes/command.h"
#include "harness/passes/onnx_passes.h"
#include "harness/passes/python_optimizer.h"
#include "harness/passes/runtimes.h"
#include "harness/passes/torch_passes.h"

namespace passproof {
namespace {

std::unique_ptr<Pass> make_optimizer(std::string_view name, const OptimizerSettings& settings) {
  if (name.starts_with("cmd:")) return command_optimizer(name.substr(4), settings);
  if (name.starts_with("fx:")) return fx_pass(FunctionName(name), settings);
  if (name.starts_with("py:")) {
    const FunctionName function(name);
    std::unique_ptr<Pass> pass = python_function(function, onnx_dialect(), settings);
    add_onnx_triage(*pass, {"function", function.module, function.function}, settings);
    return pass;
  }
  const auto found = std::ranges::find(named_optimizers(), name, &NamedOptimizer::name);
  if (found == named_optimizers().end()) {
    throw InputError(
        "there is no pass '{}'; the passes are {}, {}, py:MODULE:FUNCTION, fx:MODULE:FUNCTION and "
        "'cmd:PROGRAM {{in}} {{out}}'",
        name, join(builtin_suites(), ", ", [](const Suite& known) { return known.name; }),
        join(named_optimizers(), ", ", [](const NamedOptimizer& known) { return known.name; }));
  }
  if (found->package == "torch") return torch_pass(found->tool, settings);
  // onnxruntime also says that it lacks a kernel for its own fusion, so its module tells the two apart.
  std::unique_ptr<Pass> pass = python_tool(found->package, found->tool, found->tool.front() != "onnxruntime",
                                           onnx_dialect(), settings);
  add_onnx_triage(*pass, found->tool, settings);
  pass->is_lossy = found->tool.front() == "conversion";
  return pass;
}

/// Kept until the program ends, so that each pass starts only once.
Pass* find_pass(std::string_view name, const OptimizerSettings& settings) {
  static std::map<std::pair<std::string, OptimizerSettings>, std::unique_ptr<Pass>> passes;
  std::unique_ptr<Pass>& pass = passes[{std::string(name), settings}];
  if (pass) return pass.get();
  const auto suite = std::ranges::find(builtin_suites(), name, &Suite::name);
  pass = suite != builtin_suites().end() ? pass_of(*suite) : make_optimizer(name, settings);
  pass->name = name;
  pass->runtimes = runtimes_for(pass->dialect, settings);
  return pass.get();
}

}  // namespace

const std::vector<NamedOptimizer>& named_optimizers() {
  static const std::vector<NamedOptimizer> optimizers{
      {"onnxruntime",
       "onnxruntime",
       {"onnxruntime", "ORT_ENABLE_BASIC"},
       "onnxruntime's graph optimizer, at the basic level."},
      {"onnxruntime-extended",
       "onnxruntime",
       {"onnxruntime", "ORT_ENABLE_EXTENDED"},
       "The same at the extended level."},
      {"onnxruntime-all",
       "onnxruntime",
       {"onnxruntime", "ORT_ENABLE_ALL"},
       "The same at its default level, which also changes layouts."},
      {"onnxruntime-transformers",
       "onnxruntime",
       {"transformers"},
       "onnxruntime.transformers.optimizer's fusions."},
      {"onnxruntime-float16",
       "onnxruntime",
       {"conversion", "float16"},
       "onnxruntime's converter to float16."},
      {"onnxruntime-dynamic",
       "onnxruntime",
       {"conversion", "dynamic"},
       "onnxruntime's dynamic quantizer, to 8 bits."},
      {"onnxruntime-qdq",
       "onnxruntime",
       {"conversion", "qdq"},
       "Its static quantizer, calibrated on random inputs."},
      {"onnxruntime-qoperator",
       "onnxruntime",
       {"conversion", "qoperator"},
       "The same, writing operators on integers."},
      {"onnxruntime-int4",
       "onnxruntime",
       {"conversion", "int4"},
       "Its quantizer of MatMul weights, to 4 bits."},
      {"onnxscript-fusions", "onnxscript", {"fusions"}, "onnxscript's fusions into onnxruntime's operators."},
      {"onnxscript", "onnxscript", {"onnxscript"}, "onnxscript.optimizer.optimize."},
      {"onnxslim", "onnxslim", {"onnxslim"}, "onnxslim.slim."},
      {"onnxoptimizer",
       "onnxoptimizer",
       {"onnxoptimizer"},
       "onnxoptimizer.optimize, with its default passes."},
      {"onnxsim", "onnxsim", {"onnxsim"}, "onnxsim.simplify, with mutable initializers."},
      {"inductor", "torch", {"inductor"}, "The decompositions and graph passes of torch.compile."},
      {"inductor-freezing",
       "torch",
       {"inductor", "freezing"},
       "The same, with parameters folded as constants."},
      {"torch-decompositions",
       "torch",
       {"decompositions"},
       "The decompositions of ExportedProgram.run_decompositions."}};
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
