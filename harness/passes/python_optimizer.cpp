#include "harness/passes/python_optimizer.h"

#include <map>

#include "core/eval/validate.h"
#include "core/support/packing.h"
#include "core/text/text.h"
#include "harness/passes/refusals.h"
#include "harness/worker/python_worker.h"

namespace passproof {
namespace {

/// As _worker/insight.py packs them.
Clues clues_in(std::string_view packed, const Tools& tools) {
  const std::vector<std::string> lists = unpack(packed);
  Clues clues{.lines = unpack(lists.at(3))};
  for (const std::string& word : unpack(lists.at(0))) clues.words.insert(word);
  for (const std::string& number : unpack(lists.at(1))) clues.numbers.push_back(from_bytes<double>(number));
  for (const std::string& text : unpack(lists.at(2))) {
    try {
      clues.sketches.push_back(parse_graph(text));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its operators are still among the words.
    }
  }
  for (const std::string& bytes : unpack(lists.at(4))) {
    try {
      Graph example = tools.take_back(bytes);
      validate(example);
      clues.examples.push_back(std::move(example));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): other guesses of its types may do.
    }
  }
  return clues;
}

class PythonOptimizer : public Optimizer {
 public:
  PythonOptimizer(std::vector<std::string> role, const Tools& spoken, OptimizerSettings settings)
      : Optimizer(spoken), role_(std::move(role)), settings_(std::move(settings)) {}

  void start_workers(int lanes) override {
    for (int lane = 0; lane < lanes; ++lane) worker_in(lane).launch();
    for (int lane = 0; lane < lanes; ++lane) greet(worker_in(lane));
  }

  void stop_worker(int lane) override { workers_.erase(lane); }

  Attempt optimize(std::string_view model, const Call& call) override {
    PythonWorker& worker = worker_in(call.lane);
    greet(worker);
    std::vector<std::string_view> request{model, call.is_watched ? "watch" : "", call.calibration};
    request.insert(request.end(), call.off.begin(), call.off.end());
    std::optional<std::vector<std::string>> answer = worker.ask(request, call.timeout);
    if (!answer) return has_known_refusals ? with_known_refusals(worker.failure()) : worker.failure();
    Attempt attempt{.model = std::move(answer->at(0)), .given = std::move(answer->at(2))};
    for (std::string_view places = answer->at(1); !places.empty(); places.remove_prefix(sizeof(uint64_t)))
      attempt.reached.push_back(from_bytes<uint64_t>(places));
    return attempt;
  }

  std::string advice;  ///< For a user whose interpreter cannot load it.
  bool has_known_refusals = false;
  /// If there are any, a failure to load it is the user's mistake, unless one of them is not installed.
  std::set<std::string> packages;

 private:
  PythonWorker& worker_in(int lane) { return workers_.try_emplace(lane, role_, settings_).first->second; }

  void greet(PythonWorker& worker) try {
    const std::vector<std::string>& greeting = worker.greeting();
    if (std::exchange(has_greeted_, true)) return;
    version = greeting.at(0);
    clues = clues_in(greeting.at(1), *tools);
    switches = unpack(greeting.at(2));
    form = greeting.at(3);
    if (!greeting.at(4).empty()) fingerprint = greeting[4] + form;
  } catch (const Unavailable& error) {
    const auto* import = dynamic_cast<const FailedImport*>(&error);
    if (import != nullptr && !packages.empty() && !packages.contains(import->missing))
      throw InputError("{} is there, but fails to load: {}", name, error.what());
    throw Unavailable("{} cannot be loaded by {} ({}); {}, or choose another interpreter with --python", name,
                      settings_.python, error.what(), advice);
  }

  std::vector<std::string> role_;
  OptimizerSettings settings_;
  std::map<int, PythonWorker> workers_;
  bool has_greeted_ = false;
};

}  // namespace

std::unique_ptr<Optimizer> python_function(std::string_view name, const Tools& tools,
                                           const OptimizerSettings& settings) {
  const std::vector<std::string_view> parts = split(name, ':');
  if (parts.size() != 3) throw InputError("'{}' is not of the form {}:MODULE:FUNCTION", name, parts.front());
  const std::string module(parts[1]);
  const std::string function(parts[2]);
  auto pass = std::make_unique<PythonOptimizer>(
      std::vector<std::string>{"optimizing", std::string(parts[0]), module, function,
                               settings.is_trusted ? "here" : "", settings.form},
      tools, settings);
  pass->is_the_users = true;
  pass->advice =
      fmt::format("it needs {}, and a module that is installed or on PYTHONPATH{}", tools.framework,
                  settings.is_trusted ? "" : ", or with --trust in the current folder");
  // Only the program that made a script's function or a closure can call it.
  if (module != "__main__" && function.find('<') == std::string::npos)
    pass->packages = {std::string(tools.framework), module.substr(0, module.find('.'))};
  tools.add_triage(*pass, {"function", module, function}, settings);
  return pass;
}

std::unique_ptr<Optimizer> python_tool(const NamedOptimizer& optimizer, const Tools& tools,
                                       OptimizerSettings settings) {
  std::vector<std::string> role{"optimizing", std::string(optimizer.package)};
  role.insert(role.end(), optimizer.tool.begin(), optimizer.tool.end());
  settings.host.clear();
  auto pass = std::make_unique<PythonOptimizer>(std::move(role), tools, settings);
  pass->has_known_refusals = optimizer.has_known_refusals;
  pass->caveat = optimizer.caveat;
  pass->is_lossy = optimizer.is_lossy;
  if (optimizer.target != nullptr) pass->answer_tools = &tools_for(*optimizer.target);
  pass->advice =
      fmt::format("install it with '{} -m pip install {} {}'", settings.python,
                  optimizer.companion.empty() ? tools.companion : optimizer.companion, optimizer.package);
  tools.add_triage(*pass, optimizer.tool, settings);
  return pass;
}

}  // namespace passproof
