#include "core/support/clock.h"

#include <chrono>
#include <csignal>
#include <utility>

namespace passproof {
namespace {

volatile std::sig_atomic_t interrupt_seen = 0;
thread_local const Deadline* deadline = nullptr;

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupt_seen = 1; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
}

bool interrupted() { return interrupt_seen != 0; }

bool is_out_of_time() { return interrupted() || (deadline != nullptr && deadline->has_passed()); }

Deadline::Deadline(double seconds) : seconds_(seconds), outer_(std::exchange(deadline, this)) {}

Deadline::~Deadline() { deadline = outer_; }

double Stopwatch::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace passproof
