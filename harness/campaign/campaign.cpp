#include "harness/campaign/campaign.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/ir/queries.h"
#include "harness/campaign/checkpoint.h"
#include "harness/campaign/jobs.h"
#include "harness/triage/diagnosis.h"

namespace passproof {
namespace {

constexpr double kSecondsBetweenCheckpoints = 1;
constexpr int kFailuresTakenInARound = 4;

class Campaign {
 public:
  Campaign(const Pipeline& pipeline, const CampaignOptions& options)
      : pipeline_(pipeline), options_(options) {}

  Tally run(const std::function<void(const Tally&)>& progress) && {
    const Path& out = options_.triage.out;
    const bool out_was_there = std::filesystem::exists(out);
    const Call call{.timeout = options_.check.call.timeout, .lane = options_.jobs, .is_quiet = true};
    if (!options_.baseline.empty()) bugs_.load(options_.baseline, true, pipeline_, call);
    bugs_.load(out, false, pipeline_, call);
    resume();
    tally_.counts_rewrites = !are_all_ours(pipeline_);
    for (stopwatch_ = {}; goes_on();) {
      if (!source_.has(source_.next_turn())) {
        jobs_.end_round();
        failures_in_round_ = 0;
        if (!source_.start_round(tally_.cases, bugs_.all())) break;
      }
      take_result();
      if (stopwatch_.seconds() > saved_at_ + kSecondsBetweenCheckpoints || interrupted()) save();
      if (progress) progress(tally_);
    }
    if (tally_.findings.empty() && tally_.resumed_at == 0 &&
        options_.sequel == CampaignOptions::Sequel::Generated)
      tally_.unreached = source_.unreached_lines();
    std::error_code ignored;
    if (!interrupted() && fingerprint_) std::filesystem::remove(checkpoint_, ignored);
    if (!out_was_there) std::filesystem::remove(out, ignored);
    return std::move(tally_);
  }

 private:
  bool goes_on() const {
    const bool in_time =
        options_.seconds == 0 || stopwatch_.seconds() < options_.seconds || options_.is_model(tally_.cases);
    return in_time && !interrupted() &&
           (options_.keep_going ||
            (tally_.findings.empty() && (tally_.unproved.empty() || options_.jobs > 0)));
  }

  void take_result() {
    const int64_t turn = source_.next_turn();
    std::optional<Summary> summary = jobs_.receive(turn);
    if (!summary) return;
    source_.learn(turn, *summary, bugs_);
    if (turn >= kFirstNeighbour) return take_neighbour(*summary, turn);
    const Stopwatch diagnosing;
    if (summary->verdict == Verdict::Refuted) {
      record(*summary, turn);
    } else if (!meets(summary->verdict, options_.required.value_or(Verdict::Refuted)) && !summary->declined &&
               !summary->died && tally_.unproved.empty()) {
      record_shortfall(turn);
    }
    extra_seconds_ -= diagnosing.seconds();
    tally_.add(*summary, options_.name_of(turn));
    tally_.generated += options_.is_model(turn) ? 0 : 1;
    tally_.seconds = stopwatch_.seconds() + extra_seconds_;
  }

  /// A neighbour is there to show a new bug. Only then does it count as a case.
  void take_neighbour(Summary& summary, int64_t turn) {
    ++tally_.neighbours;
    tally_.rewritten_neighbours += summary.changed ? 1 : 0;
    tally_.proved_neighbours += summary.changed && summary.verdict <= Verdict::Approximates ? 1 : 0;
    // The others of the round are likely to show the same bug.
    if (summary.verdict == Verdict::Refuted && ++failures_in_round_ <= kFailuresTakenInARound) {
      const Stopwatch diagnosing;
      const size_t findings = tally_.findings.size();
      record(summary, turn);
      extra_seconds_ -= diagnosing.seconds();
      if (tally_.findings.size() > findings) tally_.add(summary, options_.name_of(turn));
    }
    tally_.seconds = stopwatch_.seconds() + extra_seconds_;
  }

  void record(Summary& summary, int64_t turn) {
    // A finding on disk must never be without a checkpoint that leads to it.
    if (saved_at_ == 0) save();
    // If this is the end, the diagnosis had better have the processors to itself.
    if (!options_.keep_going && options_.baseline.empty()) jobs_.pause();
    const CheckOptions check = jobs_.check_of(turn);
    std::optional<Finding> finding = finding_behind(summary, pipeline_, source_.graph_of(turn), check);
    if (!finding || !bugs_.record(*std::move(finding), options_.number_of(turn), check, options_.triage)) {
      // Nothing is known of this case. Nothing is held against an optimizer, whose processes we do not
      // control.
      summary.verdict = Verdict::Unsupported;
      summary.declined = tally_.counts_rewrites;
      summary.note = "a failure could not be confirmed";
    }
    list_bugs();
  }

  void record_shortfall(int64_t turn) {
    Graph graph = source_.graph_of(turn);
    const int nodes = operator_count(graph);
    tally_.unproved.push_back(
        save_finding(diagnose_shortfall(pipeline_, std::move(graph), *options_.required, jobs_.check_of(turn),
                                        options_.triage.reduce_seconds),
                     nodes, options_.triage.out));
  }

  void list_bugs() {
    tally_.findings = bugs_.met(false);
    tally_.known = bugs_.met(true);
  }

  Path key_of(const KnownBugs::Bug& bug) const {
    return bug.saved.case_file.lexically_proximate(options_.triage.out);
  }

  void save() {
    saved_at_ = stopwatch_.seconds();
    if (!fingerprint_) return;
    Checkpoint checkpoint = checkpoint_of(pipeline_, options_, tally_);
    checkpoint.fingerprint = *fingerprint_;
    for (const KnownBugs::Bug& bug : bugs_.all())
      checkpoint.bugs[key_of(bug)] = Checkpoint::Sightings::of(bug.saved);
    try {
      save_checkpoint(checkpoint_, checkpoint);
    } catch (const InputError&) {
      // A campaign that finds nothing needs no folder to write in.
      fingerprint_.reset();
    }
  }

  void resume() {
    const std::optional<Checkpoint> checkpoint = fingerprint_ ? load_checkpoint(checkpoint_) : std::nullopt;
    if (!checkpoint || checkpoint->fingerprint != fingerprint_ || checkpoint->seed != options_.seed ||
        !options_.has_turn(checkpoint->tally.cases))
      return;
    // Its counts stand only if each of its bugs still fails.
    for (const auto& entry : checkpoint->bugs) {
      if (std::ranges::none_of(bugs_.all(), [&](const auto& bug) { return key_of(bug) == entry.first; }))
        return;
    }
    tally_ = checkpoint->tally;
    tally_.resumed_at = tally_.cases;
    extra_seconds_ = tally_.seconds;
    for (KnownBugs::Bug& bug : bugs_.all()) {
      const auto listed = checkpoint->bugs.find(key_of(bug));
      // One that is not listed was saved after the checkpoint.
      bug.saved.count = 1;
      if (listed != checkpoint->bugs.end()) listed->second.copy_to(bug.saved);
    }
    list_bugs();
  }

  const Pipeline& pipeline_;
  const CampaignOptions& options_;
  Source source_{pipeline_, options_};
  Jobs jobs_{pipeline_, options_, source_};
  const Path checkpoint_ = checkpoint_file(pipeline_, options_);
  std::optional<std::string> fingerprint_ = fingerprint_of(pipeline_, options_);
  KnownBugs bugs_;
  Tally tally_;
  Stopwatch stopwatch_;
  double saved_at_ = 0;
  int failures_in_round_ = 0;
  /// Those of an earlier run, less those spent on diagnosing.
  double extra_seconds_ = 0;
};

}  // namespace

Tally run_campaign(const Pipeline& pipeline, const CampaignOptions& options,
                   const std::function<void(const Tally&)>& progress) {
  return Campaign(pipeline, options).run(progress);
}

}  // namespace passproof
