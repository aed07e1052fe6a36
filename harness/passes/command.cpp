#include "harness/passes/command.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "core/support/files.h"
#include "core/support/scratch_folder.h"
#include "harness/passes/refusals.h"

namespace passproof {
namespace {

void replace_all(std::string& text, std::string_view mark, const std::string& by) {
  for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + by.size()))
    text.replace(at, mark.size(), by);
}

/// Of the file that a word names, here or on PATH, and of the scripts beside a script, which it may import.
std::string stamps_around(const std::string& word) {
  const Path file = word.substr(word.starts_with('-') ? word.find('=') + 1 : 0);
  std::set<std::string> stamps{stamp_of(file)};
  const char* const search_path = std::getenv("PATH");
  for (const std::string_view folder : split(search_path != nullptr ? search_path : "", ':'))
    stamps.insert(stamp_of(folder / file));
  std::error_code no_folder;
  for (const Path& other : std::filesystem::directory_iterator("." / file.parent_path(), no_folder)) {
    if (file.has_extension() && other.extension() == file.extension()) stamps.insert(stamp_of(other));
  }
  return join(stamps, " ");
}

class Command : public Optimizer {
 public:
  Command(std::vector<std::string> words, OptimizerSettings settings)
      : words_(std::move(words)), settings_(std::move(settings)) {
    std::vector<std::string> tool{"command"};
    tool.insert(tool.end(), words_.begin(), words_.end());
    tools->add_triage(*this, tool, settings_);
    starts_anew = is_the_users = true;
  }

  void start_workers(int /*lanes*/) override {
    if (!settings_.is_trusted)
      throw Unavailable("a file names the command '{}', which is only run with --trust",
                        join(words_, " ", shell_word));
    if (scratch_) return;
    scratch_.emplace();
    fingerprint = join(words_, " ", [](const std::string& word) { return stamps_around(word); });
  }

  Attempt optimize(std::string_view model, const Call& call) override {
    start_workers(1);
    const Path folder = scratch_->path() / std::to_string(getpid());
    write_file(file_in(folder, "in"), model);
    Attempt attempt = run_in(folder, call.timeout, settings_.memory_gib_for(model.size()));
    std::filesystem::remove_all(folder);
    // The folder's name differs from run to run, and a finding should not.
    replace_all(attempt.complaint, folder.string() + "/", "");
    return attempt;
  }

 private:
  Path file_in(const Path& folder, std::string_view stem) const {
    return folder / fmt::format("{}{}", stem, tools->dialect.extension);
  }

  Attempt run_in(const Path& folder, double seconds, double memory_gib) const {
    const Path out = file_in(folder, "out");
    std::vector<std::string> words = words_;
    for (std::string& word : words) {
      replace_all(word, "{in}", file_in(folder, "in"));
      replace_all(word, "{out}", out);
    }
    Worker program(quiet_program(std::move(words)));
    while (program.exchange("", seconds, memory_gib)) {
    }
    if (program.end() == Worker::End::NotStarted)
      throw Unavailable("'{}' {}", words_.front(), program.fate());
    if (!program.succeeded()) return with_known_refusals(attempt_of(program));
    if (!std::filesystem::is_regular_file(out))
      return {.end = Attempt::End::Crashed, .action = "ends without writing {out}", .log = program.log()};
    return {.model = read_file(out)};
  }

  std::vector<std::string> words_;
  OptimizerSettings settings_;
  std::optional<ScratchFolder> scratch_;
};

}  // namespace

std::vector<std::string> command_words(std::string_view command) {
  std::vector<std::string> words;
  char quote = 0;
  bool in_word = false;
  for (size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    const bool separates = quote == 0 && std::isspace(static_cast<unsigned char>(letter)) != 0;
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    if (letter == '\\' && quote != '\'' && at + 1 < command.size() &&
        (quote == 0 || command[at + 1] == '"' || command[at + 1] == '\\')) {
      words.back() += command[++at];
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (in_word) {
      words.back() += letter;
    }
  }
  if (quote != 0) throw InputError("'cmd:{}' leaves a quote open", command);
  for (const std::string_view mark : {"{in}", "{out}"}) {
    if (command.find(mark) == std::string_view::npos)
      throw InputError("'cmd:{}' has no {}; the form is 'cmd:PROGRAM {{in}} {{out}}'", command, mark);
  }
  return words;
}

std::unique_ptr<Optimizer> command_optimizer(std::string_view command, const OptimizerSettings& settings) {
  return std::make_unique<Command>(command_words(command), settings);
}

}  // namespace passproof
