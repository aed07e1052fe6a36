#include "properties/runner/replay.h"

#include <algorithm>

#include "core/ir/error.h"
#include "properties/runner/isolated.h"

namespace passproof {

bool Replay::as_expected() const {
  if (saved.expect != Verdict::Refuted) return verdict <= saved.expect;
  const auto same_way = [&](const Symptom& symptom) {
    return symptom.property == saved.symptom.property && symptom.kind == saved.symptom.kind;
  };
  return finding && same_way(finding->symptom);
}

Replay replay(const Path& case_file, double timeout) {
  Replay result{load_case(case_file)};
  const Pipeline pipeline = parse_pipeline(result.saved.symptom.pass);
  const CheckOptions options{.sampling = {.trials = 16, .first = result.saved.witness}};
  Solver::warm_up();
  const std::optional<Summary> summary =
      summarize_isolated(pipeline, result.saved.graph, options, timeout, Subprocess::Noise::Shown);
  if (!summary) return result;
  result.verdict = summary->verdict;
  result.blocker = summary->note;
  if (result.verdict == Verdict::Refuted)
    result.finding = finding_behind(*summary, pipeline, result.saved.graph, options, timeout);
  return result;
}

std::vector<Path> case_files_in(const Path& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  std::vector<Path> files;
  for (auto entry = std::filesystem::recursive_directory_iterator(path); entry != end(entry); ++entry) {
    const Path& file = entry->path();
    // A hidden folder is a finding that is still being written.
    if (file.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (file.extension() == ".ppg" && file.stem() != "before" && file.stem() != "after") {
      files.push_back(file);
    }
  }
  if (files.empty()) throw InputError("{}: there is no case file in this folder", path.string());
  std::ranges::sort(files);
  return files;
}

}  // namespace passproof
