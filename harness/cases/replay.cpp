#include "harness/cases/replay.h"

#include <algorithm>

#include "core/support/error.h"
#include "harness/cases/isolated.h"
#include "harness/passes/catalog.h"

namespace passproof {
namespace {

void run_again(Replayed& result, const Pipeline& pipeline, double timeout) {
  const Case& saved = result.saved;
  CheckOptions options = options_for(saved);
  // A known hang need not be waited for as long as a slow model.
  const bool hangs = saved.expect == Verdict::Refuted && saved.symptom.kind == FailureKind::Timeout;
  if (!hangs || timeout < options.call.timeout) options.call.timeout = timeout;
  for (Pass* pass : pipeline) {
    pass->start(1);
    if (!saved.version.empty() && saved.version != pass->version)
      throw Unavailable("it is for {} {}, and {} is installed", saved.symptom.pass, saved.version,
                        pass->version);
  }
  Solver::warm_up();
  CaseResult outcome = check_safely(pipeline, saved.graph, options);
  result.verdict = outcome.verdict;
  result.blocker = outcome.blocker;
  result.finding = std::move(outcome.finding);
}

}  // namespace

bool Replayed::as_expected() const {
  if (unavailable) return false;
  if (saved.expect != Verdict::Refuted) return meets(verdict, saved.expect);
  const auto same_way = [&](const Symptom& symptom) {
    return symptom.property == saved.symptom.property && symptom.kind == saved.symptom.kind;
  };
  // A runtime may refuse an AFTER whose wrong results only the interpreter could compute.
  const bool is_refused = finding && finding->pass->runtimes &&
                          finding->symptom.kind == FailureKind::Invalid &&
                          saved.symptom.kind <= FailureKind::Dtype;
  return finding && (same_way(finding->symptom) || is_refused);
}

Replayed replay(Case saved, double timeout, OptimizerSettings settings) {
  if (!saved.form.empty()) settings.form = saved.form;
  Replayed result{std::move(saved)};
  const Pipeline pipeline = parse_pipeline(result.saved.symptom.pass, settings);
  result.is_the_users = any_has(pipeline, &Pass::is_the_users);
  try {
    run_again(result, pipeline, timeout);
  } catch (const Unavailable& error) {
    result.unavailable = true;
    result.blocker = error.what();
  }
  return result;
}

std::optional<Case> case_in_folder(const Path& file, PassNames passes) {
  Document document = load_document(file);
  if (!document.case_block && file.stem() != "case") return std::nullopt;
  return read_case(std::move(document), file, passes);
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
  std::ranges::sort(files);
  return files;
}

}  // namespace passproof
