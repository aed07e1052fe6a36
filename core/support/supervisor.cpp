#include "core/support/supervisor.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "core/support/error.h"

namespace passproof {
namespace {

struct Process {
  pid_t id;
  pid_t parent;
  int64_t resident_pages;
};

/// As proc(5) lists them.
std::vector<Process> all_processes() {
  std::vector<Process> processes;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::string line;
    if (std::isdigit(entry.path().filename().c_str()[0]) == 0) continue;
    if (!std::getline(std::ifstream(entry.path() / "stat"), line, '\0') && line.empty()) continue;
    // The name before the fields may hold anything.
    std::istringstream rest(line.substr(line.rfind(')') + 1));
    const std::vector<std::string> fields{std::istream_iterator<std::string>(rest), {}};
    if (fields.size() > 21)
      processes.push_back({std::stoi(line), std::stoi(fields[1]), std::stoll(fields[21])});
  }
  return processes;
}

/// Orphans become our children, so this reaches every generation in turn.
void kill_descendants() {
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    for (const Process& process : all_processes()) {
      if (process.parent == getpid() && kill(process.id, SIGKILL) == 0) waitpid(process.id, nullptr, 0);
    }
  }
}

/// Sets its variables in this process, and returns its words as exec takes them.
std::vector<char*> prepare(Program& program) {
  for (const auto& [name, value] : program.defaults) setenv(name.c_str(), value.c_str(), 0);
  std::vector<char*> pointers;
  pointers.reserve(program.words.size() + 1);
  for (std::string& word : program.words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The program's id, or a negated errno.
pid_t spawn(Program& wanted, const SupervisorFiles& files) {
  const std::vector<char*> pointers = prepare(wanted);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, files.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, files.output, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, files.channel, 3);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // Its own group, with no signal blocked.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  pid_t program = 0;
  const int error = posix_spawnp(&program, pointers.front(), &actions, &attributes, pointers.data(), environ);
  return error == 0 ? program : -error;
}

[[noreturn]] void supervise(pid_t starter, Program& wanted, const SupervisorFiles& files,
                            const sigset_t& awaited) {
  // Not a session: Linux would give that a share of the processors of its own, whatever our niceness.
  setpgid(0, 0);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != starter) _exit(1);
  const pid_t program = spawn(wanted, files);
  int status = program;
  for (bool ended = program < 0; !ended;) {
    if (sigwaitinfo(&awaited, nullptr) == SIGTERM) kill(program, SIGKILL);
    ended = waitpid(program, &status, WNOHANG) == program;
  }
  kill_descendants();
  _exit(write(files.status_pipe, &status, sizeof status) < 0 ? 1 : 0);
}

}  // namespace

pid_t start_supervisor(Program program, const SupervisorFiles& files) {
  sigset_t awaited;
  sigset_t usual;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, SIGTERM);
  // Blocked before the fork, so that none is lost.
  sigprocmask(SIG_BLOCK, &awaited, &usual);
  const pid_t starter = getpid();
  const pid_t supervisor = fork();
  if (supervisor == 0) supervise(starter, program, files, awaited);
  sigprocmask(SIG_SETMASK, &usual, nullptr);

  return supervisor;
}

void become(Program program) {
  const std::vector<char*> pointers = prepare(program);
  execvp(pointers.front(), pointers.data());
  throw InputError("{}: {}", program.words.front(), std::strerror(errno));
}

double resident_gib(pid_t supervisor) {
  const std::vector<Process> processes = all_processes();
  int64_t pages = 0;
  for (std::vector<pid_t> parents{supervisor}; !parents.empty();) {
    const pid_t parent = parents.back();
    parents.pop_back();
    for (const Process& process : processes) {
      if (process.parent != parent) continue;
      pages += process.resident_pages;
      parents.push_back(process.id);
    }
  }
  return static_cast<double>(pages * getpagesize()) / (1 << 30);
}

}  // namespace passproof
