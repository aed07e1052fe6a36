#include "harness/process/python_worker.h"

#include <cmath>
#include <cstdlib>

#include "core/support/packing.h"

namespace passproof {
namespace {

constexpr Budget kStartUp{300, HUGE_VAL};

Program start_python(const std::string& python, const std::string& script) {
  // The order of a set of names decides what some optimizers do, and a seed should repeat a run.
  setenv("PYTHONHASHSEED", "0", 0);
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  return Program({python, "-c", script});
}

}  // namespace

PythonWorker::PythonWorker(const std::string& script, const OptimizerSettings& settings)
    : program_(start_python(settings.python, script)), settings_(settings) {}

const std::vector<std::string>& PythonWorker::greeting() {
  if (!greeting_.empty()) return greeting_;
  const std::optional<std::string> message = program_.exchange("", kStartUp);
  if (!message) {
    const std::string last_words = last_line(program_.log());
    throw Unavailable("{}", last_words.empty() ? "it " + program_.failure().message : last_words);
  }
  return greeting_ = unpack(*message);
}

std::optional<std::vector<std::string>> PythonWorker::ask(const std::vector<std::string_view>& request,
                                                          double timeout, size_t model_bytes) {
  greeting();
  const std::string packed = pack(request);
  const std::optional<std::string> message =
      program_.exchange(packed, {timeout, settings_.memory_gib_for(std::max(packed.size(), model_bytes))});
  if (!message) {
    failure_ = program_.failure();
    return std::nullopt;
  }
  std::vector<std::string> fields = unpack(*message);
  if (fields.at(0) == "finished") {
    fields.erase(fields.begin());
    return fields;
  }
  failure_ = fields[0] == "raised"
                 ? stopped_with("raises " + fields.at(1), fields.at(2), fields.at(3))
                 : Attempt{Attempt::End::Crashed, "", "dies with " + fields.at(1), "", program_.log()};
  return std::nullopt;
}

}  // namespace passproof
