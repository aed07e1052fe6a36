// When work has to stop.
#pragma once

namespace passproof {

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

/// While one exists, no wait for a Worker lasts longer than until it is due. It bounds work, such as a proof,
/// that leaves its long steps to workers and copes with their silence. A fork inherits it.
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
