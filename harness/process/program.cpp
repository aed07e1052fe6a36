#include "harness/process/program.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <system_error>

#include "core/support/packing.h"
#include "core/support/subprocess.h"
#include "harness/process/supervisor.h"

namespace passproof {
namespace {

constexpr size_t kLongestLog = 4000;
constexpr double kSecondsBetweenWeighings = 0.1;

/// Appends what has arrived, without waiting.
void read_into(std::string& text, int file) {
  std::array<char, 65536> block;
  const ssize_t count = read(file, block.data(), block.size());
  if (count > 0) text.append(block.data(), count);
}

bool is_whole(std::string_view frame) {
  return frame.size() >= sizeof(uint64_t) && frame.size() - sizeof(uint64_t) >= from_bytes<uint64_t>(frame);
}

}  // namespace

Program::Program(std::vector<std::string> words) : name_(words.front()) {
  std::array<int, 2> channel{};
  std::array<int, 2> output{};
  std::array<int, 2> status_pipe{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel.data()) != 0 ||
      pipe2(output.data(), O_CLOEXEC) != 0 || pipe2(status_pipe.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  }
  supervisor_ = start_supervisor(std::move(words), {channel[1], output[1], status_pipe[1]});
  for (const int far_end : {channel[1], output[1], status_pipe[1]}) close(far_end);
  for (const int near_end : {channel[0], output[0]}) fcntl(near_end, F_SETFL, O_NONBLOCK);
  channel_ = channel[0];
  output_ = output[0];
  status_pipe_ = status_pipe[0];
}

Program::~Program() {
  stop();
  for (const int file : {channel_, output_, status_pipe_}) close(file);
}

bool Program::is_running() const {
  pollfd wanted{status_pipe_, POLLIN, 0};
  return !status_ && poll(&wanted, 1, 0) <= 0;
}

void Program::stop() {
  if (status_) return;
  if (is_running()) kill(supervisor_, SIGTERM);
  // What it is taken for if the supervisor was killed too, or another copy of this object has read the
  // status.
  int status = SIGKILL;
  while (read(status_pipe_, &status, sizeof status) < 0 && errno == EINTR) {
  }
  status_ = status;
  // In a fork, the supervisor is not ours to wait for.
  waitpid(supervisor_, nullptr, 0);
  read_log();
}

void Program::read_log() {
  read_into(log_, output_);
  log_.erase(0, log_.size() - std::min(log_.size(), kLongestLog));
}

std::optional<std::string> Program::exchange(std::string_view message, const Budget& budget) {
  const std::string frame = message.empty() ? "" : pack({message});
  if (!message.empty()) log_.clear();
  std::string_view unsent = frame;
  std::string reply;
  Patience patience;
  for (double weighed = 0; !overrun_;) {
    std::array<pollfd, 3> files{{{channel_, static_cast<short>(unsent.empty() ? POLLIN : POLLOUT), 0},
                                 {output_, POLLIN, 0},
                                 {status_pipe_, POLLIN, 0}}};
    poll(files.data(), files.size(), Patience::kPollMilliseconds);
    if (files[1].revents != 0) read_log();
    if (files[2].revents != 0) break;
    if (unsent.empty()) {
      read_into(reply, channel_);
      if (is_whole(reply)) return std::move(reply.erase(0, sizeof(uint64_t)));
    } else {
      unsent.remove_prefix(std::max<ssize_t>(send(channel_, unsent.data(), unsent.size(), MSG_NOSIGNAL), 0));
    }
    const double waited = patience.seconds_waited();
    if (waited > budget.seconds)
      overrun_ = {Attempt::End::TimedOut, "", fmt::format("does not finish within {:g} s", budget.seconds)};
    if (waited < weighed + kSecondsBetweenWeighings) continue;
    weighed = waited;
    if (resident_gib(supervisor_) > budget.memory_gib)
      overrun_ = {Attempt::End::Crashed, "",
                  fmt::format("takes more than {:g} GiB of memory", budget.memory_gib)};
  }
  stop();
  if (overrun_) overrun_->hit_limit = true;
  if (*status_ < 0) throw Unavailable("cannot run '{}': {}", name_, std::strerror(-*status_));
  return std::nullopt;
}

Attempt Program::failure() const {
  if (overrun_) return *overrun_;
  const std::string message = "dies with " + describe_status(*status_);
  if (WIFSIGNALED(*status_)) return {Attempt::End::Crashed, "", message, "", log_};
  const std::string last_words = last_line(log_);
  return stopped_with(last_words.empty() ? message : fmt::format("{}: {}", message, last_words), "", log_);
}

std::string last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  return std::string(text.substr(text.rfind('\n') + 1));
}

}  // namespace passproof
