#include "cli/terminal.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/support/error.h"

namespace passproof::cli {
namespace {

/// Green, green, cyan, yellow, yellow and red, in the order of the verdicts.
constexpr std::array<int, kVerdictNames.size()> kColors{32, 32, 36, 33, 33, 31};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_terminal(int file) { return isatty(file) != 0 && variable("TERM") != "dumb"; }

}  // namespace

std::string colored(const Arguments& arguments, Verdict verdict, std::string_view text) {
  if (!is_terminal(arguments.json ? STDERR_FILENO : STDOUT_FILENO) || !variable("NO_COLOR").empty())
    return std::string(text);
  return fmt::format("\033[1;{}m{}\033[0m", kColors[static_cast<size_t>(verdict)], text);
}

std::string with_colored_lead(const Arguments& arguments, Verdict verdict, std::string_view report) {
  const std::string_view lead = report.substr(0, report.find(' '));
  return colored(arguments, verdict, lead).append(report.substr(lead.size()));
}

bool shows_progress() { return is_terminal(STDERR_FILENO); }

void show_progress(std::string_view text) {
  // Wrapping is switched off meanwhile, since a line that has wrapped cannot be replaced.
  if (shows_progress()) fmt::print(stderr, "\r\033[K\033[?7l{}\033[?7h", text);
}

}  // namespace passproof::cli
