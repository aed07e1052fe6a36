#include "harness/triage/bug_report.h"

#include <algorithm>

#include "core/support/strings.h"
#include "core/text/text.h"
#include "harness/cases/finding_text.h"

namespace passproof {
namespace {

/// Longer than any run of backticks in the text, so that the text cannot end it.
std::string fence_for(std::string_view text, std::string fence) {
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fence;
}

std::string code_span(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(text, "`"), text.find('`') == std::string::npos ? "" : " ",
                     text);
}

std::string code_block(std::string_view preface, std::string_view text) {
  if (text.empty()) return "";
  return fmt::format("\n{0}\n\n{1}text\n{2}{3}{1}\n", preface, fence_for(text, "```"), text,
                     text.ends_with('\n') ? "" : "\n");
}

std::string markdown(const Finding& finding) {
  const std::string& version = finding.pass->version;
  const std::string optimizer = code_span(finding.symptom.pass + (version.empty() ? "" : " " + version));
  std::string text = fmt::format("# {} {}", optimizer, headline(finding.symptom.kind));
  if (!finding.cause.ops.empty()) text += ": " + join(finding.cause.ops, ", ", code_span);
  text += "\n" + code_block("What goes wrong:", finding.failure.message);
  const Tools& tools = *finding.pass->tools;
  const Tools& answer_tools = *finding.pass->answer_tools;
  const std::string_view extension = answer_tools.exchanges_files ? answer_tools.dialect.extension : ".ppg";
  text += code_block(!tools.exchanges_files
                         ? "The program, `before.ppg`:"
                         : fmt::format("The model, `before{}` (opset {}):", extension, finding.before.opset),
                     to_excerpt(finding.before));
  if (finding.after)
    text += code_block(fmt::format("What the optimizer makes of it, `after{}`:", extension),
                       to_excerpt(*finding.after));
  text += code_block("The inputs, `input_N.pb`, and what passproof's interpreter computes from them:",
                     evidence(finding.failure, finding.before));
  text += code_block("What graphs one change away show:", finding.observation);
  text += code_block("A second opinion:", finding.opinion.remark);
  text += code_block("The optimizer's last output:", finding.attempt.log);
  if (!finding.cause.guilty.empty())
    text += fmt::format("\nThe failure goes away with {} switched off.\n", code_span(finding.cause.guilty));
  text += fmt::format("\nTo reproduce it, {}, and fails while the bug is there.\n\nVersions: {}",
                      tools.how_to_reproduce, optimizer);
  return text + (finding.opinion.versions.empty() ? "" : ", " + finding.opinion.versions) + ".\n";
}

}  // namespace

void save_bug_report(const Finding& finding, const Path& folder) {
  if (finding.attempt.end == Attempt::End::Finished && finding.pass->answer_tools->exchanges_files)
    write_file(folder / fmt::format("after{}", finding.pass->answer_tools->dialect.extension),
               finding.attempt.model);
  write_file(folder / "repro.py",
             finding.pass->reproducer(finding.before, finding.failure, finding.contract.floats));
  write_file(folder / "report.md", markdown(finding));
}

}  // namespace passproof
