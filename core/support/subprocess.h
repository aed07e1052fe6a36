// Forked children, so that a crash or a hang costs one piece of work and never the run.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace passproof {

class Subprocess {
 public:
  using Send = std::function<void(std::string_view message)>;
  enum class Noise : uint8_t { Shown, Hidden };

  /// Runs `body` in a copy of this process, which must have only one thread. It dies with its parent.
  explicit Subprocess(const std::function<void(const Send&)>& body, Noise standard_error = Noise::Shown);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  /// The next message. Nothing if the child has ended, was silent for that long, or Ctrl-C was pressed; the
  /// child is then gone.
  std::optional<std::string> receive(double seconds);

  /// Does not wait.
  bool is_running();
  /// It has ended with status 0.
  bool succeeded() const { return child_ == 0 && status_ == 0; }
  bool timed_out() const { return timed_out_; }
  /// "signal 11 (Segmentation fault)" or "exit status 1".
  std::string cause_of_death() const;

 private:
  bool fill(size_t size, double seconds);
  void stop();

  pid_t child_ = 0;
  int pipe_ = -1;
  int status_ = 0;
  bool timed_out_ = false;
  std::string buffer_;
};

/// A status from waitpid, as `cause_of_death` words it.
std::string describe_status(int status);

/// As exec takes them. They point into `words`.
std::vector<char*> argv_of(std::vector<std::string>& words);

/// Replaces this process by the program `words[0]`. Throws InputError if that cannot be started.
[[noreturn]] void become(std::vector<std::string> words);

/// From now on the first Ctrl-C only sets `interrupted`, so that long work can keep its best result so far.
void catch_interrupts();
bool interrupted();

/// Ctrl-C was pressed, or a Deadline has passed.
bool is_out_of_time();

class Stopwatch {
 public:
  double seconds() const { return now() - start_; }

 private:
  static double now();
  double start_ = now();
};

/// Times a wait for another process. It stands still while this one is suspended, since the other then is
/// too.
class Patience {
 public:
  /// The caller polls for no longer than this between two readings.
  static constexpr int kPollMilliseconds = 100;

  double seconds_waited() {
    const double now = stopwatch_.seconds();
    return waited_ += std::min(now - std::exchange(last_, now), kLongestStep);
  }

 private:
  static constexpr double kLongestStep = 0.25;
  Stopwatch stopwatch_;
  double last_ = 0;
  double waited_ = 0;
};

/// While one exists, `Subprocess::receive` waits no longer than until it is due. It bounds work, such as a
/// proof, that leaves its long steps to children and copes with their silence.
class Deadline {
 public:
  explicit Deadline(double seconds);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

  bool has_passed() const {
    return stopwatch_.seconds() > seconds_ || (outer_ != nullptr && outer_->has_passed());
  }

 private:
  double seconds_;
  const Deadline* outer_;
  Stopwatch stopwatch_;
};

}  // namespace passproof
