#include "harness/reports/ledger_text.h"

#include "core/support/strings.h"

namespace passproof {

namespace {

/// "a.py:3-5, 9; b.py:7".
std::string lines_text(const std::vector<std::string>& lines) {
  std::map<std::string, std::set<int>> by_file;
  for (const std::string& line : lines)
    by_file[line.substr(0, line.rfind(':'))].insert(std::stoi(line.substr(line.rfind(':') + 1)));
  return join(by_file, "; ", [](const auto& entry) {
    const auto& [file, numbers] = entry;
    std::string text;
    for (const int number : numbers) {
      if (!numbers.contains(number - 1)) text += fmt::format("{}{}", text.empty() ? "" : ", ", number);
      if (numbers.contains(number - 1) && !numbers.contains(number + 1)) text += fmt::format("-{}", number);
    }
    return file + ":" + text;
  });
}

}  // namespace

int64_t percent(int64_t part, int64_t whole) { return whole == 0 ? 0 : (100 * part + whole / 2) / whole; }

std::string describe(const Ledger& ledger, const Emphasis& emphasis) {
  auto counts = ledger.verdicts;
  if (ledger.counts_rewrites) counts.front() = ledger.rewrites.front();
  const auto stressed = [&](size_t verdict, const std::string& text) {
    return emphasis && counts[verdict] > 0 ? emphasis(static_cast<Verdict>(verdict), text) : text;
  };
  std::string line =
      stressed(0, !ledger.counts_rewrites ? fmt::format("{} of {} proved", counts[0], ledger.cases)
                  : ledger.changed > 0    ? fmt::format("{} of {} rewrites proved", counts[0], ledger.changed)
                                          : "no rewrite");
  for (size_t i = 1; i < counts.size(); ++i) {
    if (counts[i] > 0) line += ", " + stressed(i, fmt::format("{} {}", counts[i], kVerdictNames[i]));
  }
  line += ledger.counts_rewrites
              ? fmt::format("; it changed {} of {} graphs", ledger.changed, ledger.cases)
              : fmt::format("; it had work to do in {}%", percent(ledger.changed, ledger.cases));
  return line + fmt::format("; {:.2f} s", ledger.seconds);
}

std::string describe(const GivenCase& given) {
  const bool is_idle = !given.changed && given.verdict == Verdict::Proved;
  const std::string word = is_idle                                 ? "unchanged"
                           : given.verdict == Verdict::Unsupported ? "not judged"
                                                                   : to_string(given.verdict);
  return printable(fmt::format("{}: {}{}", given.name, word,
                               given.note.empty() ? "" : "; " + given.note.substr(0, given.note.find('\n'))));
}

std::string remarks_on(const Ledger& ledger) {
  std::string text;
  if (ledger.resumed_at > 0)
    text += fmt::format("  resumed after {} cases of a run that was cut short\n", ledger.resumed_at);
  if (ledger.rewritten_neighbours > 0)
    text += fmt::format("  neighbours: it rewrote {} of {} more graphs, and {} of those are proved\n",
                        ledger.rewritten_neighbours, ledger.neighbours, ledger.proved_neighbours);
  if (ledger.hazards > 0)
    text += fmt::format("  {} with a hazard, which this --floats allows; {}\n", ledger.hazards,
                        ledger.first_hazard);

  if (!ledger.first_blocker.empty()) text += fmt::format("  not proved: {}\n", ledger.first_blocker);
  if (ledger.declined > 0)
    text += fmt::format("  {} declined, which is no bug: {}\n", ledger.declined,
                        ledger.first_refusal.substr(0, ledger.first_refusal.find('\n')));
  for (const SavedFinding& known : ledger.known)
    text += fmt::format("  in the baseline, {} cases: {}\n", known.count, known.case_file.string());
  if (!ledger.unreached.empty()) text += fmt::format("  no graph reached {}\n", lines_text(ledger.unreached));
  return printable(text);
}

}  // namespace passproof
