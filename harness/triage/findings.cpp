#include "harness/triage/findings.h"

#include <unistd.h>

#include <algorithm>

#include "core/files/graph_file.h"
#include "core/files/samples.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "harness/cases/finding_text.h"
#include "harness/triage/bug_report.h"

namespace passproof {
namespace {

constexpr size_t kLongestTitle = 60;

/// "rewrite-EQ", or for an optimizer "onnxscript-value-clip-relu".
std::string title_of(const Finding& finding) {
  const Symptom& symptom = finding.symptom;
  const std::string family = symptom.pass.substr(0, symptom.pass.find(':'));
  if (finding.expect != Verdict::Refuted) return family + "-unproved";
  if (finding.pass->has_postconditions) return fmt::format("{}-{}", symptom.pass, symptom.property);
  std::string title = fmt::format("{}-{}", family, to_string(symptom.kind));
  if (finding.cause.needs_overridable) title += "-overridable";
  for (const std::string& op : finding.cause.ops)
    title += title.size() + op.size() < kLongestTitle ? "-" + op : "";
  // An unknown operator may be called anything.
  std::ranges::transform(title, title.begin(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 ? std::tolower(letter) : '-';
  });
  return title;
}

void write_finding(const Finding& finding, const std::string& text, const Path& folder) {
  write_file(folder / "case.ppg", text);
  save_portably(finding.before, folder, "before");
  if (finding.pass->reproducer && finding.expect == Verdict::Refuted) {
    save_bug_report(finding, folder);
    if (finding.after && !finding.pass->answer_tools->exchanges_files)
      save_graph(*finding.after, folder / "after.ppg");
  } else if (finding.after) {
    save_portably(*finding.after, folder, "after");
  }
  if (finding.failure.witness)
    save_tensors(*finding.failure.witness, input_names(finding.before), folder, "input");
}

/// `fill` writes into a hidden draft, so the folder is whole or absent. Returns its case file.
Path publish(const Path& out, const std::string& name, const std::function<void(const Path&)>& fill) {
  const Path draft = out / fmt::format(".{}.{}", name, getpid());
  const Path folder = out / name;
  std::error_code error;
  try {
    fill(draft);
  } catch (...) {
    std::filesystem::remove_all(draft, error);
    throw;
  }
  // Renaming fails if the folder exists, and then it holds this very finding.
  std::filesystem::rename(draft, folder, error);
  if (error && !std::filesystem::exists(folder / "case.ppg"))
    throw InputError("{}: cannot write: {}", folder.string(), error.message());
  std::filesystem::remove_all(draft, error);
  return folder / "case.ppg";
}

}  // namespace

std::string save_portably(const Graph& graph, const Path& folder, const std::string& stem) {
  try {
    const std::string name = stem + std::string(dialect_of(graph).extension);
    save_graph(graph, folder / name);
    return name;
  } catch (const Unsupported&) {
    save_graph(graph, folder / (stem + ".ppg"));
    return stem + ".ppg";
  }
}

SavedFinding save_finding(Finding finding, int original_nodes, const Path& out) {
  if (out.empty()) return {std::move(finding), original_nodes};
  const std::string text = to_text(case_of(finding));
  const std::string name = fmt::format("{}-{:012x}", title_of(finding), stable_hash(text) >> 16);
  Path case_file;
  try {
    case_file = publish(out, name, [&](const Path& draft) { write_finding(finding, text, draft); });
  } catch (const InputError& error) {
    throw InputError("{}\nThis finding could not be saved:\n{}", error.what(), report(finding));
  }
  SavedFinding saved = saved_at(case_file, std::move(finding));
  saved.original_nodes = original_nodes;
  return saved;
}

Path copy_finding(const Path& case_file, const Path& out) {
  const Path folder = case_file.parent_path();
  return publish(out, folder.filename(), [&](const Path& draft) {
    for (const Path& file : std::filesystem::directory_iterator(folder)) {
      if (is_regular_file(file)) write_file(draft / file.filename(), read_file(file));
    }
  });
}

SavedFinding saved_at(const Path& case_file, Finding finding) {
  const auto beside = [&](const std::string& stem) {
    const Graph& graph = stem == "after" && finding.after ? *finding.after : finding.before;
    for (const std::string_view extension : {dialect_of(graph).extension, kTextExtension}) {
      if (Path file = case_file.parent_path() / (stem + std::string(extension));
          std::filesystem::exists(file))
        return file;
    }
    return Path();
  };
  const int nodes = operator_count(finding.before);
  const std::array files{beside("before"), beside("after")};
  return {std::move(finding), nodes, 1, case_file, files[0], files[1]};
}

SavedFinding save_finding_as(Finding finding, int original_nodes, const Path& path) {
  if (path.extension() != ".ppg" && dialect_writing(path) == nullptr)
    return save_finding(std::move(finding), original_nodes, path);
  const bool as_case = path.extension() == ".ppg";
  if (as_case) {
    write_file(path, to_text(case_of(finding)));
  } else {
    save_graph(finding.before, path);
  }
  return {.finding = std::move(finding),
          .original_nodes = original_nodes,
          .case_file = as_case ? path : Path(),
          .before_file = path};
}

std::string report(const SavedFinding& saved, const std::string& replay) {
  std::string remark = fmt::format(", reduced from {} operators to {}", saved.original_nodes,
                                   operator_count(saved.finding.before));
  if (saved.count > 1) remark += fmt::format(", in {} cases", saved.count);
  return report(saved.finding, remark) +
         section("found in", saved.is_beside_models
                                 ? "a mutated piece or a generated graph, and not a given model"
                                 : saved.model) +
         section("replay", replay);
}

Case case_of(const Finding& finding) {
  Case saved{finding.before,          finding.symptom,       Verdict::Refuted, finding.failure.witness,
             finding.failure.message, finding.pass->version, finding.contract, finding.pass->form};
  Graph after = finding.after.value_or(Graph());
  Graph before = finding.before;
  assume_definitions(before, after, finding.contract.meanings.definitions);
  saved.graph.definitions = std::move(after.definitions);
  if (finding.expect == Verdict::Refuted) return saved;
  saved.symptom.property.clear();
  saved.expect = finding.expect;
  return saved;
}

}  // namespace passproof
