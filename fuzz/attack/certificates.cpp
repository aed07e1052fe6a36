#include "fuzz/attack/certificates.h"

#include "core/support/strings.h"
#include "core/text/text.h"
#include "fuzz/attack/steps.h"
#include "generators/mutate/mutate.h"
#include "properties/certificate/replay.h"

namespace passproof::soundness {
namespace {

using Line = std::vector<std::string>;

constexpr int kInjectedSteps = 40;
constexpr double kSecondsForALine = 0.05;

void change(std::vector<Line>& lines, Random& random) {
  const auto any_line = [&] { return random.between(1, std::ssize(lines) - 2); };
  const int64_t at = any_line();
  Line& line = lines[at];
  std::string& word = line[random.between(0, std::ssize(line) - 1)];
  const Line other = lines[any_line()];
  const int64_t way = random.between(0, 5);
  if (way == 0) return std::swap(line, lines[any_line()]);
  if (way == 1) return void(lines.insert(lines.begin() + at, other));
  if (way == 2 && lines.size() > 3) return void(lines.erase(lines.begin() + at));
  if (way == 3) return line.push_back(other.back());
  const size_t digits = word.find_first_of("0123456789");
  word = digits == std::string::npos || way == 4
             ? other[random.between(0, std::ssize(other) - 1)]
             : word.substr(0, digits) + std::to_string(random.between(0, 12));
}

void derive_goals_from_anything(kernel::Lemma& lemma, Random& random) {
  RandomSteps steps(lemma, random);
  for (int i = 0; i < kInjectedSteps && lemma.open_goal(); ++i)
    steps.offer([](kernel::Rule, kernel::Term) {});
  kernel::TermList closed = steps.known();
  std::erase_if(closed, [](kernel::Term statement) { return !statement->variables.empty(); });
  try {
    while (const kernel::Term goal = lemma.open_goal()) lemma.take({kernel::Rule::Z3Linear, {goal}, closed});
  } catch (const kernel::Rejected&) {
    return;
  }
}

bool is_accepted(const std::vector<Line>& lines, const Graph& before, const Graph& after, Random& random,
                 CertificateTally& tally) {
  Solver solver;
  solver.allow(kSecondsForALine);
  Replay replay(before, after, solver, Seals::Ignored, Contract());
  for (const Line& line : lines) {
    ++tally.lines;
    try {
      if (line[0] == "qed" && replay.lemma() != nullptr && replay.lemma()->open_goal())
        derive_goals_from_anything(*replay.lemma(), random);
      replay.read(line);
      ++tally.accepted_lines;
    } catch (const Error&) {
      continue;
    }
  }
  return replay.theorem.has_value();
}

}  // namespace

void attack_certificate(const GraphPair& pair, int count, Choices& choices, CertificateTally& tally) {
  if (pair.question.is_lossy || !pair.question.assumptions.flags().empty()) return;
  const std::optional<Trials> trials = trials_of(pair, choices);
  const std::string certificate =
      trials ? prove_as_asked(pair.before, pair.after, pair.question, trials->sample, true).certificate : "";
  std::vector<Line> written;
  for (const std::string_view line : split(certificate, '\n')) written.push_back(words_of(line));
  Random random(stable_hash(certificate));
  for (int i = 0; i < count && trials && !written.empty(); ++i) {
    const std::optional<Graph> mutant = mutant_of(pair.after, choices);
    const std::optional<Difference> difference = mutant ? trials->judge->tell_apart(*mutant) : std::nullopt;
    if (!mutant || !difference) continue;
    std::vector<Line> lines = written;
    for (int64_t changes = random.between(0, 3); changes > 0; --changes) change(lines, random);
    ++tally.certificates;
    if (is_accepted(lines, pair.before, *mutant, random, tally))
      tally.forged.push_back(fmt::format("accepted, although {}\n{}\n{}", difference->message,
                                         to_text(pair.before), to_text(*mutant)));
  }
}

}  // namespace passproof::soundness
