// Another process, so that a crash or a hang costs one piece of work and never the run.
//
// Whatever it is, it is reached through one socket, in messages that each follow their length. packing.h puts
// fields in a message. Ctrl-C does not reach it, and it dies with its starter.
#pragma once

#include <sys/types.h>

#include <cmath>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/support/clock.h"
#include "core/support/supervisor.h"

namespace passproof {

/// A forked worker's end of the socket. It ends the process once the starter has hung up.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}

  void send(std::string_view message) const;
  std::string receive() const;

 private:
  int socket_;
};

class Worker {
 public:
  enum class Noise : uint8_t { Shown, Hidden };
  /// `CutShort`: by Ctrl-C or a Deadline, which says nothing about the worker.
  enum class End : uint8_t { NotYet, Exited, TimedOut, OutOfMemory, CutShort, NotStarted };

  /// Runs `body` in a copy of this process, which must have only one thread.
  explicit Worker(const std::function<void(const Channel&)>& body, Noise standard_error = Noise::Shown);
  /// Runs a program under a supervisor. Its file descriptor 3 is the socket. Later forks may share it.
  explicit Worker(Program program);
  /// Joins a process that listens at this address.
  explicit Worker(const std::filesystem::path& address);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Sends a message, unless that is empty, and waits for one. Nothing if the worker ends or passes a limit
  /// first; it is then gone. Only a program's memory is weighed.
  std::optional<std::string> exchange(std::string_view message, double seconds, double memory_gib = HUGE_VAL);
  std::optional<std::string> receive(double seconds) { return exchange("", seconds); }

  /// Does not wait.
  bool is_running();
  End end() const { return end_; }
  bool succeeded() const { return end_ == End::Exited && status_ == 0; }
  /// As waitpid gives it.
  int status() const { return status_; }
  /// "dies with signal 11 (Segmentation fault)", or "does not finish within 10 s".
  const std::string& fate() const { return fate_; }
  /// The end of what a program has printed since the last message to it.
  const std::string& log() const { return log_; }

 private:
  std::optional<std::string> take_message();
  void read_log();
  void stop(End end, std::string fate = "");

  pid_t process_ = 0;  ///< The fork, or the supervisor.
  int socket_ = -1;
  int output_ = -1;
  int status_pipe_ = -1;  ///< The supervisor writes the program's status here.
  End end_ = End::NotYet;
  int status_ = 0;
  std::string fate_;
  std::string received_;
  std::string log_;
};

/// "dies with exit status 1", for a status from waitpid.
std::string fate_of(int status);

}  // namespace passproof
