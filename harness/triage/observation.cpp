#include "harness/triage/observation.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "generators/mutate/mutate.h"
#include "generators/reduce/reduce.h"
#include "harness/cases/isolated.h"
#include "harness/triage/conditions.h"
#include "harness/triage/retrial.h"

namespace passproof {
namespace {

// Of the finding, and then of a neighbour that is right.
constexpr int kNeighboursSeen = 1500;
constexpr int kNeighboursTried = 300;
constexpr int kRewritesOfACondition = 4;
constexpr int kRewritesLabelled = 60;
constexpr double kSecondsToLabel = 0.1;
constexpr double kLeastAgreement = 0.7;
// The earlier conditions are nearer to what a pass checks, and the later ones to what follows from that.
constexpr double kMarginOfALaterCondition = 0.08;

struct Labelled {
  std::vector<std::string> conditions;
  Verdict verdict;
};

class Observer {
 public:
  Observer(const Finding& finding, const CheckOptions& check)
      : finding_(finding),
        options_{.contract = finding.contract,
                 .call = {.timeout = check.call.timeout, .lane = check.call.lane, .is_quiet = true},
                 .proof_seconds = kSecondsToLabel} {}

  std::string run(const Graph& original) && {
    const Graph centre = with_few_operators(original);
    labelled_.push_back({conditions_of(centre), Verdict::Refuted});
    // Most neighbours of a wrong graph are wrong too.
    if (const std::optional<Graph> right = label_around(centre)) label_around(*right);
    const auto is_wrong = [](const Labelled& one) { return one.verdict == Verdict::Refuted; };
    const int64_t wrong = std::ranges::count_if(labelled_, is_wrong);
    const int64_t all = std::ssize(labelled_);
    if (wrong == all) return all > 1 ? fmt::format("wrong in all {} neighbours that it rewrites", all) : "";

    std::string best;
    double best_agreement = kLeastAgreement;
    for (const std::string& condition : labelled_.front().conditions) {
      const auto meets_it = [&](const Labelled& one) {
        return std::ranges::count(one.conditions, condition) > 0;
      };
      const int64_t inside = std::ranges::count_if(labelled_, meets_it);
      const int64_t wrong_inside = std::ranges::count_if(
          labelled_, [&](const Labelled& one) { return meets_it(one) && is_wrong(one); });
      // A wrong rewrite often does no harm, as on an axis of size 1. So it counts most that no wrong one is
      // left out.
      const double agreement =
          std::pow(static_cast<double>(wrong_inside) / static_cast<double>(wrong), 4) -
          static_cast<double>(inside - wrong_inside) / static_cast<double>(2 * (all - wrong));
      if (agreement <= best_agreement || 2 * wrong_inside <= inside) continue;
      best_agreement = agreement + kMarginOfALaterCondition;
      const int64_t proved = std::ranges::count_if(
          labelled_, [&](const Labelled& one) { return !meets_it(one) && one.verdict == Verdict::Proved; });
      const int64_t others = all - inside;
      best = fmt::format(
          "wrong in {} of {} neighbours where {}; {}", wrong_inside, inside, condition,
          wrong > wrong_inside ? fmt::format("wrong in {} of the {} others", wrong - wrong_inside, others)
          : proved == others
              ? fmt::format("proved in the {} others", others)
              : fmt::format("in none of the {} others, of which {} are proved", others, proved));
    }
    return best;
  }

 private:
  Graph with_few_operators(const Graph& original) const {
    int most = operator_count(original);
    CheckOptions runs_only = options_;
    runs_only.only = {"checker", "interpreter"};
    const auto still_fails = [&](const Graph& candidate) {
      if (operator_count(candidate) > most) return false;
      const std::optional<Finding> found = check_safely({finding_.pass}, candidate, runs_only).finding;
      if (!found || found->symptom != finding_.symptom) return false;
      most = operator_count(candidate) - 1;
      return true;
    };
    const int fewest = operator_count(finding_.before);
    const Graph cut = most < kSmallGraph
                          ? reduce(
                                original, still_fails, [&] { return most < fewest || is_out_of_time(); })
                          : original;
    return operator_count(cut) == fewest ? cut : finding_.before;
  }

  /// Returns a neighbour whose rewrite is right. Some are right only because the wrong value is not read, so
  /// it is the one that departs from the earliest condition.
  std::optional<Graph> label_around(const Graph& graph) {
    const std::vector<std::string> own = conditions_of(graph);
    std::optional<Graph> right;
    int64_t earliest = std::ssize(own);
    std::map<int64_t, int> rewrites_of_condition;
    Neighbours neighbours(graph, {});
    for (int seen = 0, tries = 0, rewrites = 0; seen < kNeighboursSeen && tries < kNeighboursTried &&
                                                rewrites < kRewritesLabelled && !is_out_of_time();
         ++seen) {
      std::optional<Graph> neighbour = neighbours.next();
      if (!neighbour) break;
      std::vector<std::string> conditions = conditions_of(*neighbour);
      const auto is_lost = [&](const std::string& one) { return std::ranges::count(conditions, one) == 0; };
      // Another operator of one kind renames the conditions of the first, which is no departure from them.
      const int64_t departure = operator_count(*neighbour) == operator_count(graph)
                                    ? std::ranges::find_if(own, is_lost) - own.begin()
                                    : std::ssize(own);
      if (rewrites_of_condition[departure] == kRewritesOfACondition) continue;
      ++tries;
      const CaseResult result = check_safely({finding_.pass}, *neighbour, options_);
      // A crash beside a wrong value is likely to be another bug.
      if (!result.changed || result.verdict == Verdict::Unsupported ||
          (result.finding && result.finding->attempt.end != Attempt::End::Finished))
        continue;
      ++rewrites;
      ++rewrites_of_condition[departure];
      labelled_.push_back({std::move(conditions), result.verdict});
      if (result.verdict == Verdict::Refuted || (right && departure >= earliest)) continue;
      earliest = departure;
      right = std::move(neighbour);
    }
    return right;
  }

  const Finding& finding_;
  CheckOptions options_;
  std::vector<Labelled> labelled_;
};

}  // namespace

std::string observe_neighbours(const Finding& finding, const Graph& original, const CheckOptions& check) {
  // Each call that hangs or dies costs a wait or a new worker.
  const bool is_cheap = finding.pass->is_the_users && !finding.pass->starts_anew &&
                        finding.attempt.end == Attempt::End::Finished;
  return is_cheap && operator_count(finding.before) < kSmallGraph ? Observer(finding, check).run(original)
                                                                  : "";
}

}  // namespace passproof
