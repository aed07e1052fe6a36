// The limits under which another program is called, and what comes of a call.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "core/support/error.h"
#include "core/support/worker.h"

namespace passproof {

/// The optimizer, or the interpreter that should run it, is not installed, or may not be run.
class Unavailable : public InputError {
  using InputError::InputError;
};

/// Ctrl-C or a Deadline came before a worker was ready.
class OutOfTime : public Unsupported {
  using Unsupported::Unsupported;
};

/// $PASSPROOF_PYTHON, or else python3.
std::string usual_python();

/// The words of --runtime.
enum class RuntimeUse : uint8_t { Auto, Required, None };

struct OptimizerSettings {
  std::string python = usual_python();
  /// Past this much resident memory, the optimizer has run away.
  double memory_gib = 4;
  /// A Unix socket. If there is one, the Python program behind it serves every py:MODULE:FUNCTION.
  std::string host;
  RuntimeUse runtime = RuntimeUse::Auto;
  /// The user has named the pass, or vouches for the file that does.
  bool is_trusted = true;
  std::string form;  ///< The worker knows the names. If it is empty, the worker goes by the code of the pass.

  /// A large model is held several times over, for good reasons.
  double memory_gib_for(size_t model_bytes) const {
    return memory_gib + static_cast<double>(10 * model_bytes >> 30);
  }
  auto operator<=>(const OptimizerSettings&) const = default;
};

/// What came of one call.
struct Attempt {
  /// `Invalid`: its result is no graph that runs. `Unjudged`: through no fault of the pass, there is no
  /// result to look at.
  enum class End : uint8_t { Finished, Declined, Invalid, Unjudged, Crashed, TimedOut };

  End end = End::Finished;
  std::string model;       ///< If it finished.
  std::string action;      ///< If it did not, what it does instead: "raises", or "dies with exit status 1".
  std::string complaint;   ///< In its own words, if it has any: "KeyError: 'x'".
  std::string place;       ///< Where it raised that, if it says.
  std::string log;         ///< A traceback, or its last output.
  bool hit_limit = false;  ///< It was stopped for its time or its memory.
  int signal = 0;          ///< Of which it died by itself.
  /// The places in its own code that it went through, if it can tell. A small number is one of its lines.
  std::vector<uint64_t> reached;
  std::string given;  ///< The graph in the form that the pass got it, unless that is just how it was sent.

  std::string message() const {
    return action + (action.empty() || complaint.empty() ? "" : " ") + complaint;
  }
  auto fields() {
    return std::tie(end, model, action, complaint, place, log, hit_limit, signal, reached, given);
  }
};

/// For a worker that has ended without an answer.
Attempt attempt_of(const Worker& worker);

/// With its telemetry off, and all else that makes a seed repeat a run.
Program quiet_program(std::vector<std::string> words);

}  // namespace passproof
