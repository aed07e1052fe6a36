#include "core/support/worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "core/support/packing.h"

namespace passproof {
namespace {

constexpr size_t kLongestLog = 4000;
constexpr int kPollMilliseconds = 100;
constexpr double kSecondsBetweenWeighings = 0.1;

/// Times a wait. It stands still while this process is suspended, since the other then is too.
class Patience {
 public:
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

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  return result;
}

std::array<int, 2> socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()));
  return ends;
}

std::array<int, 2> pipe_ends() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC));
  return ends;
}

/// Appends what has arrived, without waiting. False at the end of the file.
bool read_into(std::string& text, int file) {
  std::array<char, 65536> block;
  const ssize_t count = read(file, block.data(), block.size());
  if (count > 0) text.append(block.data(), count);
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

std::string read_exactly(int socket, size_t size) {
  std::string bytes(size, '\0');
  for (size_t filled = 0; filled < size;) {
    const ssize_t count = read(socket, &bytes[filled], size - filled);
    if (count <= 0) _exit(0);
    filled += count;
  }
  return bytes;
}

[[noreturn]] void be_fork(pid_t starter, int socket, const std::function<void(const Channel&)>& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != starter) _exit(1);
  std::signal(SIGINT, SIG_IGN);
  try {
    body(Channel(socket));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "passproof: %s\n", error.what());
    _exit(1);
  }
  // The starter's buffers and destructors are not the fork's to run.
  _exit(0);
}

}  // namespace

void Channel::send(std::string_view message) const {
  const std::string frame = pack({message});
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t written = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (written < 0) _exit(1);
    rest.remove_prefix(written);
  }
}

std::string Channel::receive() const {
  return read_exactly(socket_, from_bytes<uint64_t>(read_exactly(socket_, sizeof(uint64_t))));
}

Worker::Worker(const std::function<void(const Channel&)>& body, Noise standard_error) {
  const auto [near_end, far_end] = socket_pair();
  const pid_t starter = getpid();
  process_ = checked(fork());
  if (process_ == 0) {
    close(near_end);
    if (standard_error == Noise::Hidden && std::freopen("/dev/null", "w", stderr) == nullptr) _exit(1);
    be_fork(starter, far_end, body);
  }
  close(far_end);
  socket_ = near_end;
  fcntl(socket_, F_SETFL, O_NONBLOCK);
}

Worker::Worker(Program program) {
  const std::array channel = socket_pair();
  const std::array output = pipe_ends();
  const std::array status = pipe_ends();
  process_ = checked(start_supervisor(std::move(program), {channel[1], output[1], status[1]}));
  for (const int far_end : {channel[1], output[1], status[1]}) close(far_end);
  for (const int near_end : {channel[0], output[0]}) fcntl(near_end, F_SETFL, O_NONBLOCK);
  socket_ = channel[0];
  output_ = output[0];
  status_pipe_ = status[0];
}

Worker::Worker(const std::filesystem::path& address)
    : socket_(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0))) {
  sockaddr_un place{.sun_family = AF_UNIX};
  address.native().copy(static_cast<char*>(place.sun_path), sizeof place.sun_path - 1);
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&place), sizeof place) != 0)
    stop(End::NotStarted, fmt::format("cannot be reached: {}", std::strerror(errno)));
  fcntl(socket_, F_SETFL, O_NONBLOCK);
}

Worker::~Worker() {
  stop(End::CutShort);
  for (const int file : {socket_, output_, status_pipe_}) close(file);
}

bool Worker::is_running() {
  // A fork may have become a program, which has no socket.
  const bool is_fork = process_ != 0 && status_pipe_ < 0;
  siginfo_t ended{};
  pollfd wanted{socket_, POLLRDHUP, 0};
  if (end_ == End::NotYet &&
      (is_fork ? waitid(P_PID, process_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid != 0
               : poll(&wanted, 1, 0) > 0))
    stop(End::Exited);
  return end_ == End::NotYet;
}

void Worker::stop(End end, std::string fate) {
  if (end_ != End::NotYet) return;
  if (process_ == 0) {
    shutdown(socket_, SHUT_RDWR);
  } else if (status_pipe_ < 0) {
    kill(process_, SIGKILL);
    while (waitpid(process_, &status_, 0) < 0 && errno == EINTR) {
    }
  } else {
    // Once the supervisor has ended, its number may be another's.
    if (pollfd wanted{status_pipe_, POLLIN, 0}; poll(&wanted, 1, 0) <= 0) kill(process_, SIGTERM);
    // What it is taken for if the supervisor was killed too, or a fork has read the status.
    status_ = SIGKILL;
    while (read(status_pipe_, &status_, sizeof status_) < 0 && errno == EINTR) {
    }
    // In a fork, the supervisor is not ours to wait for.
    waitpid(process_, nullptr, 0);
    read_log();
  }
  end_ = status_ < 0 ? End::NotStarted : end;
  fate_ = status_ < 0    ? fmt::format("cannot be started: {}", std::strerror(-status_))
          : fate.empty() ? fate_of(status_)
                         : std::move(fate);
}

void Worker::read_log() {
  read_into(log_, output_);
  log_.erase(0, log_.size() - std::min(log_.size(), kLongestLog));
}

std::optional<std::string> Worker::take_message() {
  constexpr size_t kHeader = sizeof(uint64_t);
  if (received_.size() < kHeader || received_.size() - kHeader < from_bytes<uint64_t>(received_))
    return std::nullopt;
  std::string message = received_.substr(kHeader, from_bytes<uint64_t>(received_));
  received_.erase(0, kHeader + message.size());
  return message;
}

std::optional<std::string> Worker::exchange(std::string_view message, double seconds, double memory_gib) {
  const std::string frame = message.empty() ? "" : pack({message});
  if (!message.empty()) log_.clear();
  std::string_view unsent = frame;
  Patience patience;
  for (double weighed = 0; end_ == End::NotYet;) {
    if (std::optional<std::string> reply = take_message()) return reply;
    const double waited = patience.seconds_waited();
    if (is_out_of_time()) {
      stop(End::CutShort, interrupted() ? "was interrupted" : "was stopped when the time was up");
    } else if (waited > seconds) {
      stop(End::TimedOut, fmt::format("does not finish within {:.3g} s", seconds));
    } else if (status_pipe_ >= 0 && std::isfinite(memory_gib) &&
               waited > weighed + kSecondsBetweenWeighings) {
      weighed = waited;
      if (resident_gib(process_) > memory_gib)
        stop(End::OutOfMemory, fmt::format("takes more than {:g} GiB of memory", memory_gib));
    } else {
      unsent.remove_prefix(
          unsent.empty() ? 0
                         : std::max<ssize_t>(send(socket_, unsent.data(), unsent.size(), MSG_NOSIGNAL), 0));
      std::array<pollfd, 2> files{
          {{socket_, static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT), 0},
           {output_, POLLIN, 0}}};
      poll(files.data(), files.size(), kPollMilliseconds);
      if (files[1].revents != 0) read_log();
      if (files[0].revents != 0 && !read_into(received_, socket_)) stop(End::Exited);
    }
  }
  return std::nullopt;
}

std::string fate_of(int status) {
  if (WIFSIGNALED(status))
    return fmt::format("dies with signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return fmt::format("dies with exit status {}", WEXITSTATUS(status));
}

}  // namespace passproof
