#include "harness/passes/catalog.h"

#include <algorithm>
#include <map>
#include <memory>

#include "core/support/strings.h"
#include "harness/passes/command.h"
#include "harness/passes/python_optimizer.h"
#include "harness/passes/runtimes.h"

namespace passproof {
namespace {

std::unique_ptr<Pass> make_optimizer(std::string_view name, const OptimizerSettings& settings) {
  if (name.starts_with("cmd:")) return command_optimizer(name.substr(4), settings);
  std::string known = join(builtin_suites(), ", ", [](const Suite& suite) { return suite.name; });
  std::string functions;
  for (const Tools* tools : all_tools()) {
    for (const NamedOptimizer& optimizer : tools->optimizers) {
      if (optimizer.name == name) return python_tool(optimizer, *tools, settings);
      known += fmt::format(", {}", optimizer.name);
    }
    if (tools->function_kind.empty()) continue;
    if (name.starts_with(fmt::format("{}:", tools->function_kind)))
      return python_function(name, *tools, settings);
    functions += fmt::format(", {}:MODULE:FUNCTION", tools->function_kind);
  }
  throw InputError("there is no pass '{}'; the passes are {}{} and 'cmd:PROGRAM {{in}} {{out}}'", name, known,
                   functions);
}

/// Kept until the program ends, so that each pass starts only once.
Pass* find_pass(std::string_view name, const OptimizerSettings& settings) {
  static std::map<std::pair<std::string, OptimizerSettings>, std::unique_ptr<Pass>> passes;
  std::unique_ptr<Pass>& pass = passes[{std::string(name), settings}];
  if (pass) return pass.get();
  const auto suite = std::ranges::find(builtin_suites(), name, &Suite::name);
  pass = suite != builtin_suites().end() ? pass_of(*suite) : make_optimizer(name, settings);
  pass->name = name;
  pass->runtimes = runtimes_for(*pass, settings);
  return pass.get();
}

}  // namespace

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
