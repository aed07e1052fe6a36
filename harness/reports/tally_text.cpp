#include "harness/reports/tally_text.h"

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

std::string describe(const Tally& tally, const Emphasis& emphasis) {
  auto counts = tally.verdicts;
  if (tally.counts_rewrites) counts.front() = tally.rewrites.front();
  const auto stressed = [&](size_t verdict, const std::string& text) {
    return emphasis && counts[verdict] > 0 ? emphasis(static_cast<Verdict>(verdict), text) : text;
  };
  std::string line =
      stressed(0, !tally.counts_rewrites ? fmt::format("{} of {} proved", counts[0], tally.cases)
                  : tally.changed > 0    ? fmt::format("{} of {} rewrites proved", counts[0], tally.changed)
                                         : "no rewrite");
  for (size_t i = 1; i < counts.size(); ++i) {
    if (counts[i] > 0) line += ", " + stressed(i, fmt::format("{} {}", counts[i], kVerdictNames[i]));
  }
  line += tally.counts_rewrites
              ? fmt::format("; it changed {} of {} graphs", tally.changed, tally.cases)
              : fmt::format("; it had work to do in {}%", percent(tally.changed, tally.cases));
  return line + fmt::format("; {:.2f} s", tally.seconds);
}

std::string remarks_on(const Tally& tally) {
  std::string text;
  if (tally.resumed_at > 0)
    text += fmt::format("  resumed after {} cases of a run that was cut short\n", tally.resumed_at);
  if (tally.rewritten_neighbours > 0)
    text += fmt::format("  neighbours: it rewrote {} of {} more graphs, and {} of those are proved\n",
                        tally.rewritten_neighbours, tally.neighbours, tally.proved_neighbours);
  if (tally.hazards > 0)
    text += fmt::format("  {} with a hazard, which --floats stable makes a finding; {}\n", tally.hazards,
                        tally.first_hazard);
  if (tally.checked_nothing())
    text += "  nothing was checked: name the operators that it rewrites with --ops, or give it a model\n";
  if (!tally.first_blocker.empty()) text += fmt::format("  not proved: {}\n", tally.first_blocker);
  if (tally.declined > 0)
    text += fmt::format("  {} declined, which is no bug: {}\n", tally.declined,
                        tally.first_refusal.substr(0, tally.first_refusal.find('\n')));
  for (const SavedFinding& known : tally.known)
    text += fmt::format("  in the baseline, {} cases: {}\n", known.count, known.case_file.string());
  if (!tally.unreached.empty()) text += fmt::format("  no graph reached {}\n", lines_text(tally.unreached));
  return printable(text);
}

}  // namespace passproof
