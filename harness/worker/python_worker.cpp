#include "harness/worker/python_worker.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "core/support/packing.h"
#include "harness/worker/sources.h"

namespace passproof {
namespace {

constexpr double kSecondsToStart = 300;
/// Those below are given other meanings in the program.
constexpr int kFirstFreeFile = 10;

std::unique_ptr<Worker> start_python(const std::string& python, const std::vector<std::string>& role) {
  const int memory = memfd_create("passproof", MFD_CLOEXEC);
  const std::string& archive = python_archive();
  if (write(memory, archive.data(), archive.size()) != std::ssize(archive))
    throw std::system_error(errno, std::generic_category(), "cannot start Python");
  const int inherited = fcntl(memory, F_DUPFD, kFirstFreeFile);
  std::vector<std::string> words{python, fmt::format("/proc/self/fd/{}", inherited)};
  words.insert(words.end(), role.begin(), role.end());
  auto worker = std::make_unique<Worker>(quiet_program(std::move(words)));
  close(memory);
  close(inherited);
  return worker;
}

/// For any reply but "finished".
Attempt attempt_in(const std::vector<std::string>& reply, const std::string& log) {
  using End = Attempt::End;
  if (reply.at(0) == "died") {
    const int status = std::stoi(reply.at(1));
    return {.end = End::Crashed,
            .action = fate_of(status),
            .log = log,
            .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
  }
  static const std::map<std::string, std::pair<End, std::string>> ends{
      {"raised", {End::Crashed, "raises"}},
      {"declined", {End::Declined, "raises"}},
      {"invalid", {End::Invalid, ""}},
      {"unjudged", {End::Unjudged, "ran, but"}}};
  const auto& [end, action] = ends.at(reply[0]);
  return {end, "", action, reply.at(1), reply.at(2), reply.at(3)};
}

}  // namespace

void PythonWorker::launch() {
  // One that has ended before it was heard has left its reason.
  if (worker_ && (!greeting_ || worker_->is_running())) return;
  greeting_.reset();
  worker_ = settings_.host.empty() ? start_python(settings_.python, role_)
                                   : std::make_unique<Worker>(std::filesystem::path(settings_.host));
}

const std::vector<std::string>& PythonWorker::greeting() {
  launch();
  if (greeting_) return *greeting_;
  const std::vector<std::string> reply = unpack(worker_->receive(kSecondsToStart).value_or(""));
  if (!reply.empty() && reply[0] == "finished") return greeting_.emplace(reply.begin() + 1, reply.end());
  const std::unique_ptr<Worker> ended = std::move(worker_);
  if (!reply.empty()) throw FailedImport(reply.at(1), reply.back());
  if (ended->end() == Worker::End::CutShort) throw OutOfTime("Python {}", ended->fate());
  if (ended->end() == Worker::End::NotStarted) throw Unavailable("it {}", ended->fate());
  throw FailedImport("it " + attempt_of(*ended).message(), "");
}

std::optional<std::vector<std::string>> PythonWorker::ask(const std::vector<std::string_view>& request,
                                                          double timeout, size_t model_bytes) try {
  greeting();
  const std::string packed = pack(request);
  const double memory_gib = settings_.memory_gib_for(std::max(packed.size(), model_bytes));
  std::vector<std::string> reply = unpack(worker_->exchange(packed, timeout, memory_gib).value_or(""));
  if (!reply.empty() && reply[0] == "finished") {
    reply.erase(reply.begin());
    return reply;
  }
  failure_ = reply.empty() ? attempt_of(*worker_) : attempt_in(reply, worker_->log());
  return std::nullopt;
} catch (const OutOfTime&) {
  failure_ = {.end = Attempt::End::Unjudged, .action = "had not started when the time was up"};
  return std::nullopt;
}

}  // namespace passproof
