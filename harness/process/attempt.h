// The limits under which another program is called, and what comes of a call.
#pragma once

#include <string>
#include <vector>

#include "core/support/error.h"

namespace passproof {

/// The optimizer, or the interpreter that should run it, is not installed.
class Unavailable : public InputError {
  using InputError::InputError;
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

  /// A large model is held several times over, for good reasons.
  double memory_gib_for(size_t model_bytes) const {
    return memory_gib + static_cast<double>(10 * model_bytes >> 30);
  }

  auto operator<=>(const OptimizerSettings&) const = default;
};

/// What came of one call.
struct Attempt {
  enum class End : uint8_t { Finished, Declined, Crashed, TimedOut };
  End end = End::Finished;
  std::string model;       ///< If it finished.
  std::string message;     ///< If it did not, what it does instead: "raises KeyError: 'x'".
  std::string place;       ///< Where it raised that, if it says.
  std::string log;         ///< A traceback, or its last output.
  bool hit_limit = false;  ///< It was stopped for its time or its memory.
  /// The places in its own code that it went through, if it can tell. A small number is one of its lines.
  std::vector<uint64_t> reached;
};

/// An error of the optimizer's: a crash, unless it says that it does not implement something.
Attempt stopped_with(std::string message, std::string place, std::string log);

}  // namespace passproof
