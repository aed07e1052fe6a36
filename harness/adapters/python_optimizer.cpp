#include "harness/adapters/python_optimizer.h"

#include <map>

#include "core/formats/text/text.h"
#include "core/support/packing.h"
#include "harness/process/python_worker.h"
#include "harness/process/scripts.h"

namespace passproof {
namespace {

/// As scripts/insight.py packs them.
Clues clues_in(std::string_view packed) {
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
  return clues;
}

class PythonOptimizer : public Optimizer {
 public:
  PythonOptimizer(std::string_view known_as, const std::string& source, std::string advice,
                  OptimizerSettings settings, const Dialect& spoken)
      : Optimizer(spoken),
        script_((known_as.starts_with("py:") || known_as.starts_with("fx:")) && !settings.host.empty()
                    ? joined_script({adapter_source("relay", {settings.host})})
                    : joined_script({source, &spoken == &onnx_dialect() ? script_source("onnx_models") : "",
                                     script_source("server"), script_source("insight"),
                                     script_source("optimizer_main")})),
        advice_(std::move(advice)),
        settings_(std::move(settings)) {
    adapter = reproducer_part(source);
  }

  void start_workers(int lanes) override {
    for (int lane = 0; lane < lanes; ++lane) launch(lane);
    for (int lane = 0; lane < lanes; ++lane) greet(workers_.at(lane));
  }

  void stop_worker(int lane) override { workers_.erase(lane); }

  Attempt optimize(std::string_view model, const Call& call) override {
    PythonWorker& worker = launch(call.lane);
    greet(worker);
    std::vector<std::string_view> request{model, call.is_watched ? "watch" : ""};
    request.insert(request.end(), call.off.begin(), call.off.end());
    std::optional<std::vector<std::string>> answer = worker.ask(request, call.timeout);
    if (!answer) return worker.failure();
    Attempt attempt{.model = std::move(answer->at(0))};
    for (std::string_view places = answer->at(1); !places.empty(); places.remove_prefix(sizeof(uint64_t)))
      attempt.reached.push_back(from_bytes<uint64_t>(places));
    return attempt;
  }

 private:
  PythonWorker& launch(int lane) {
    if (workers_.contains(lane) && !workers_.at(lane).is_running()) workers_.erase(lane);
    return workers_.try_emplace(lane, script_, settings_).first->second;
  }

  void greet(PythonWorker& worker) {
    try {
      const std::vector<std::string>& greeting = worker.greeting();
      version = greeting.at(0);
      if (!greeting.at(1).empty()) fingerprint = greeting[1];
      if (std::exchange(has_greeted_, true)) return;
      clues = clues_in(greeting.at(2));
      switches.assign(greeting.begin() + 3, greeting.end());
    } catch (const Unavailable& error) {
      if (is_broken(error.what())) throw InputError("{} is there, but fails to load: {}", name, error.what());
      throw Unavailable("{} cannot be loaded by {} ({}); {}, or choose another interpreter with --python",
                        name, settings_.python, error.what(), advice_);
    }
  }

  /// A user's module that is there and cannot be imported is a mistake. One that is absent is only
  /// unavailable.
  bool is_broken(std::string_view complaint) const {
    const std::vector<std::string_view> parts = split(name, ':');
    // Only the program that made a script's function or a closure can call it.
    if (parts.size() != 3 || parts[1] == "__main__" || parts[2].find('<') != std::string_view::npos)
      return false;
    const auto lacks = [&](std::string_view module) {
      return complaint.ends_with(fmt::format("No module named '{}'", module.substr(0, module.find('.'))));
    };
    return !complaint.starts_with("cannot run") && !lacks(parts[1]) && !lacks("onnx") && !lacks("torch");
  }

  std::string script_;
  std::string advice_;
  OptimizerSettings settings_;
  std::map<int, PythonWorker> workers_;
  bool has_greeted_ = false;
};

}  // namespace

std::unique_ptr<Optimizer> python_optimizer(std::string_view name, const std::string& adapter,
                                            std::string advice, const OptimizerSettings& settings,
                                            const Dialect& spoken) {
  return std::make_unique<PythonOptimizer>(name, adapter, std::move(advice), settings, spoken);
}

}  // namespace passproof
