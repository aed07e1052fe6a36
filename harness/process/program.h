// Another program, under a time limit and a memory limit.
//
// A supervisor process stands between it and us. When the program ends, or is stopped, or its starter dies,
// the supervisor kills everything that descends from it. Ctrl-C reaches neither of them.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "harness/process/attempt.h"

namespace passproof {

struct Budget {
  double seconds;
  double memory_gib;
};

class Program {
 public:
  /// Looks `words[0]` up on PATH. File descriptor 3 of the program is a socket to us.
  explicit Program(std::vector<std::string> words);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  /// Sends one message, unless that is empty, and waits for one. Nothing if the program ends or passes its
  /// budget first; it is then gone. Throws Unavailable if it could not be started.
  std::optional<std::string> exchange(std::string_view message, const Budget& budget);

  bool is_running() const;
  /// It has ended with status 0.
  bool succeeded() const { return status_ == 0; }
  /// How it ended, otherwise.
  Attempt failure() const;
  /// The end of what it has printed since the last message to it.
  const std::string& log() const { return log_; }

 private:
  void read_log();
  void stop();

  std::string name_;
  pid_t supervisor_ = 0;
  int channel_ = -1;
  int output_ = -1;
  int status_pipe_ = -1;  ///< The supervisor writes the program's status here.
  std::optional<int> status_;
  std::optional<Attempt> overrun_;
  std::string log_;
};

/// The last line that is not blank.
std::string last_line(std::string_view text);

}  // namespace passproof
