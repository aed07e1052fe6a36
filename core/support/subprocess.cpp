#include "core/support/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "core/support/error.h"

namespace passproof {
namespace {

volatile std::sig_atomic_t interrupt_seen = 0;
const Deadline* deadline = nullptr;

void send_to(int pipe, std::string_view message) {
  const uint64_t size = message.size();
  std::string frame(reinterpret_cast<const char*>(&size), sizeof size);
  frame += message;
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t written = write(pipe, rest.data(), rest.size());
    if (written < 0) _exit(1);
    rest.remove_prefix(written);
  }
}

[[noreturn]] void be_child(pid_t parent, int pipe, const std::function<void(const Subprocess::Send&)>& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  std::signal(SIGINT, SIG_IGN);
  try {
    body([pipe](std::string_view message) { send_to(pipe, message); });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "passproof: %s\n", error.what());
    _exit(1);
  }
  // The parent's buffers and destructors are not the child's to run.
  _exit(0);
}

}  // namespace

Subprocess::Subprocess(const std::function<void(const Send&)>& body, Noise standard_error) {
  std::array<int, 2> ends{};
  const pid_t parent = getpid();
  if (pipe2(ends.data(), O_CLOEXEC) == 0) child_ = fork();
  if (ends[1] == 0 || child_ < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child_ == 0) {
    close(ends[0]);
    if (standard_error == Noise::Hidden && std::freopen("/dev/null", "w", stderr) == nullptr) _exit(1);
    be_child(parent, ends[1], body);
  }
  close(ends[1]);
  pipe_ = ends[0];
}

Subprocess::~Subprocess() {
  stop();
  close(pipe_);
}

void Subprocess::stop() {
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  while (waitpid(child_, &status_, 0) < 0 && errno == EINTR) {
  }
  child_ = 0;
}

bool Subprocess::is_running() {
  if (child_ != 0 && waitpid(child_, &status_, WNOHANG) == child_) child_ = 0;
  return child_ != 0;
}

bool Subprocess::fill(size_t size, double seconds) {
  Patience patience;
  std::array<char, 16384> block;
  while (buffer_.size() < size) {
    timed_out_ = patience.seconds_waited() > seconds || (deadline != nullptr && deadline->has_passed());
    if (timed_out_ || interrupted()) return false;
    pollfd wanted{pipe_, POLLIN, 0};
    if (poll(&wanted, 1, Patience::kPollMilliseconds) <= 0) continue;
    const ssize_t count = read(pipe_, block.data(), block.size());
    if (count <= 0) return false;
    buffer_.append(block.data(), count);
  }
  return true;
}

std::optional<std::string> Subprocess::receive(double seconds) {
  uint64_t size = 0;
  if (fill(sizeof size, seconds)) std::memcpy(&size, buffer_.data(), sizeof size);
  if (buffer_.size() < sizeof size || !fill(sizeof size + size, seconds)) {
    stop();
    return std::nullopt;
  }
  std::string message = buffer_.substr(sizeof size, size);
  buffer_.erase(0, sizeof size + size);
  return message;
}

std::string Subprocess::cause_of_death() const { return describe_status(status_); }

std::string describe_status(int status) {
  if (WIFSIGNALED(status))
    return fmt::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return fmt::format("exit status {}", WEXITSTATUS(status));
}

std::vector<char*> argv_of(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void become(std::vector<std::string> words) {
  const std::vector<char*> pointers = argv_of(words);
  execv(pointers.front(), pointers.data());
  throw InputError("{}: {}", words.front(), std::strerror(errno));
}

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
