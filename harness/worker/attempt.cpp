#include "harness/worker/attempt.h"

#include <sys/wait.h>

#include <cstdlib>

namespace passproof {
namespace {

/// The last one that is not blank.
std::string last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

}  // namespace

std::string usual_python() {
  const char* chosen = std::getenv("PASSPROOF_PYTHON");
  return chosen != nullptr && *chosen != 0 ? chosen : "python3";
}

Attempt attempt_of(const Worker& worker) {
  Attempt attempt{.end = Attempt::End::Crashed, .action = worker.fate()};
  if (worker.end() == Worker::End::CutShort) attempt.end = Attempt::End::Unjudged;
  if (worker.end() == Worker::End::TimedOut) attempt.end = Attempt::End::TimedOut;
  attempt.hit_limit = worker.end() == Worker::End::TimedOut || worker.end() == Worker::End::OutOfMemory;
  if (worker.end() != Worker::End::Exited) return attempt;
  attempt.log = worker.log();
  if (WIFSIGNALED(worker.status())) attempt.signal = WTERMSIG(worker.status());
  if (attempt.signal == 0) attempt.complaint = last_line(worker.log());
  if (!attempt.complaint.empty()) attempt.action += ":";
  return attempt;
}

Program quiet_program(std::vector<std::string> words) {
  return {std::move(words),
          {{"ORT_DISABLE_TELEMETRY", "1"},
           {"HF_HUB_DISABLE_TELEMETRY", "1"},
           {"RAY_USAGE_STATS_ENABLED", "0"},
           {"DO_NOT_TRACK", "1"},
           // OpenVINO has no other switch.
           {"CI", "true"},
           // The order of a set of names decides what some optimizers do.
           {"PYTHONHASHSEED", "0"}}};
}

}  // namespace passproof
