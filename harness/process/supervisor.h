// The process that starts a Program and cleans up after it.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace passproof {

/// The ends that a supervisor takes over.
struct SupervisorFiles {
  int channel;      ///< Becomes the program's file descriptor 3.
  int output;       ///< Becomes its standard output and standard error.
  int status_pipe;  ///< Receives its wait status as an int, or a negated errno if it cannot be started.
};

/// Forks a supervisor, which leads a process group of its own. On SIGTERM, or when this process dies, it
/// kills the program and all that descends from it, and ends.
pid_t start_supervisor(std::vector<std::string> words, const SupervisorFiles& files);

/// The resident memory of everything that a supervisor has started.
double resident_gib(pid_t supervisor);

}  // namespace passproof
