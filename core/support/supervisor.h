// The process that starts another program, and cleans up after it.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace passproof {

struct Program {
  std::vector<std::string> words;  ///< The first is looked up on PATH.
  /// Variables of its environment, for those that the user has not set.
  std::map<std::string, std::string> defaults;
};

/// The ends that a supervisor takes over.
struct SupervisorFiles {
  int channel;      ///< Becomes the program's file descriptor 3.
  int output;       ///< Becomes its standard output and standard error.
  int status_pipe;  ///< Receives its wait status as an int, or a negated errno if it cannot be started.
};

/// Forks a supervisor, which leads a process group of its own. On SIGTERM, or when this process dies, it
/// kills the program and all that descends from it, and ends. Returns what fork does.
pid_t start_supervisor(Program program, const SupervisorFiles& files);

/// The resident memory of everything that a supervisor has started.
double resident_gib(pid_t supervisor);

/// Replaces this process by the program. Throws InputError if that cannot be started.
[[noreturn]] void become(Program program);

}  // namespace passproof
