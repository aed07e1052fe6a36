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

using Standing = Diagnosed::Standing;

bool is_saved_case(const Model& model) { return model.as_saved.has_value(); }

class Campaign {
 public:
  Campaign(const Pipeline& pipeline, const CampaignOptions& options)
      : pipeline_(pipeline), options_(options) {}

  Ledger run(const std::function<void(const Ledger&)>& progress) && {
    const Path& out = options_.triage.out;
    const bool out_was_there = std::filesystem::exists(out);
    const Deadline last_moment(seconds_left() + options_.overtime);
    try {
      load_bugs();
      resume();
      while (goes_on() && has_a_turn()) {
        take_result();
        ledger_.seconds = earlier_seconds_ + stopwatch_.seconds();
        if (stopwatch_.seconds() > saved_at_ + kSecondsBetweenCheckpoints || interrupted()) save();
        if (progress) progress(ledger_);
      }
    } catch (const OutOfTime&) {  // NOLINT(bugprone-empty-catch): what is left undone is noted next.
    }
    note_what_is_left();
    if (ledger_.findings.empty() && ledger_.resumed_at == 0 &&
        options_.sequel == CampaignOptions::Sequel::Generated)
      ledger_.unreached = source_.unreached_lines();
    std::error_code ignored;
    if (!interrupted() && fingerprint_) std::filesystem::remove(checkpoint_, ignored);
    if (!out_was_there) std::filesystem::remove(out, ignored);
    return std::move(ledger_);
  }

 private:
  double seconds_left() const {
    return options_.seconds > 0 ? options_.seconds - stopwatch_.seconds() : HUGE_VAL;
  }

  bool is_stopped_by_a_failure() const {
    return !options_.keep_going &&
           (!ledger_.findings.empty() || (!ledger_.unproved.empty() && options_.jobs == 0));
  }

  bool goes_on() const { return seconds_left() > 0 && !is_out_of_time() && !is_stopped_by_a_failure(); }

  void load_bugs() {
    const Call call{.timeout = options_.check.call.timeout, .lane = options_.jobs, .is_quiet = true};
    if (!options_.baseline.empty()) bugs_.load(options_.baseline, true, pipeline_, call);
    // These only spare a second copy of a finding.
    const Deadline deadline(seconds_left() / 2);
    bugs_.load(options_.triage.out, false, pipeline_, call);
  }

  bool has_a_turn() {
    if (source_.has(source_.next_turn())) return true;
    jobs_.end_round();
    failures_in_round_ = 0;
    const Deadline deadline(seconds_left());
    return source_.start_round(ledger_.cases, bugs_.all()) && !is_out_of_time();
  }

  void note_what_is_left() {
    ledger_.seconds = earlier_seconds_ + stopwatch_.seconds();
    const std::string_view reason = interrupted()               ? "the run was interrupted"
                                    : is_stopped_by_a_failure() ? "the run ended at its first finding"
                                                                : "the time was up";
    for (int64_t turn = ledger_.cases; options_.is_model(turn); ++turn)
      ledger_.given.push_back({.name = options_.name_of(turn), .note = std::string(reason)});
    const bool has_had_its_time = seconds_left() <= 0 && !options_.is_model(ledger_.cases);
    if (options_.has_turn(ledger_.cases) && !has_had_its_time)
      ledger_.gaps.push_back(fmt::format("{} before {} was judged", reason, options_.name_of(ledger_.cases)));
  }

  void take_result() {
    const int64_t turn = source_.next_turn();
    std::optional<Summary> summary = jobs_.receive(turn, seconds_left());
    if (!summary) return;
    source_.learn(turn, *summary, bugs_);
    if (turn >= kFirstNeighbour) return take_neighbour(*summary, turn);
    if (summary->verdict == Verdict::Refuted) {
      record(*summary, turn);
    } else if (!meets(summary->verdict, options_.required.value_or(Verdict::Refuted)) && !summary->declined &&
               !summary->died && ledger_.unproved.empty() && goes_on()) {
      record_shortfall(turn);
    }
    if (options_.is_model(turn))
      return ledger_.add_given(*summary, options_.name_of(turn),
                               options_.models[options_.number_of(turn)].as_saved.has_value());
    ledger_.add(*summary, options_.name_of(turn));
    ++ledger_.generated;
  }

  /// A neighbour is there to show a new bug. Only then does it count as a case.
  void take_neighbour(Summary& summary, int64_t turn) {
    const size_t findings = ledger_.findings.size();
    const bool has_failed = summary.verdict == Verdict::Refuted;
    // The others of the round are likely to show the same bug, which a baseline may not be taken to excuse.
    if (has_failed && (++failures_in_round_ <= kFailuresTakenInARound || findings == 0))
      record(summary, turn);
    ledger_.add_neighbour(summary);
    if (ledger_.findings.size() > findings) ledger_.add(summary, options_.name_of(turn));
    if (has_failed && summary.verdict == Verdict::Unsupported && !summary.declined)
      ledger_.gaps.push_back(fmt::format("{}: {}", options_.name_of(turn), summary.note));
  }

  void record(Summary& summary, int64_t turn) {
    // A finding on disk must never be without a checkpoint that leads to it.
    if (saved_at_ == 0) save();
    // If this is the end, the diagnosis had better have the processors to itself.
    if (!options_.keep_going && options_.baseline.empty()) jobs_.pause();
    const CheckOptions check = jobs_.check_of(turn);
    const Graph graph = source_.graph_of(turn);
    std::optional<Finding> finding;
    try {
      finding = finding_behind(summary, pipeline_, graph, check);
    } catch (const OutOfTime&) {  // NOLINT(bugprone-empty-catch): the case is then not judged.
    }
    const Standing standing =
        finding ? bugs_.record(*std::move(finding), options_.number_of(turn), check, options_.triage)
                : Standing::Unconfirmed;
    list_bugs();
    if (standing == Standing::Confirmed) return;
    // A call that was only slow, as on a busy machine, has a verdict after all.
    if (summary.symptom.kind == FailureKind::Timeout && !is_out_of_time())
      summary = summarize_isolated(pipeline_, graph, check).value_or(summary);
    if (summary.verdict != Verdict::Refuted) return;
    summary.verdict = Verdict::Unsupported;
    summary.declined = standing == Standing::Void;
    summary.note = summary.declined ? "the framework itself rejects the graph, or does not show the failure"
                                    : "it failed, and that could not be confirmed";
  }

  void record_shortfall(int64_t turn) {
    Graph graph = source_.graph_of(turn);
    const int nodes = operator_count(graph);
    ledger_.unproved.push_back(
        save_finding(diagnose_shortfall(pipeline_, std::move(graph), *options_.required, jobs_.check_of(turn),
                                        options_.triage.reduce_seconds),
                     nodes, options_.triage.out));
  }

  void list_bugs() {
    ledger_.findings = bugs_.met(false);
    ledger_.known = bugs_.met(true);
    for (SavedFinding& saved : ledger_.findings) {
      if (saved.first < std::ssize(options_.models)) saved.model = options_.models[saved.first].name;
      saved.is_beside_models = !options_.models.empty() && saved.model.empty();
    }
  }

  Path key_of(const KnownBugs::Bug& bug) const {
    return bug.saved.case_file.lexically_proximate(options_.triage.out);
  }

  void save() {
    saved_at_ = stopwatch_.seconds();
    if (!fingerprint_) return;
    Checkpoint checkpoint = checkpoint_of(pipeline_, options_, ledger_);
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
        !options_.has_turn(checkpoint->ledger.cases))
      return;
    // Its counts stand only if each of its bugs still fails.
    for (const auto& entry : checkpoint->bugs) {
      if (std::ranges::none_of(bugs_.all(), [&](const auto& bug) { return key_of(bug) == entry.first; }))
        return;
    }
    static_cast<Counts&>(ledger_) = checkpoint->ledger;
    ledger_.resumed_at = ledger_.cases;
    earlier_seconds_ = ledger_.seconds;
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
  Ledger ledger_ =
      ledger_for(pipeline_, !std::ranges::all_of(options_.models, is_saved_case), !options_.models.empty());
  Stopwatch stopwatch_;  ///< From when the passes have started.
  double saved_at_ = 0;
  int failures_in_round_ = 0;
  double earlier_seconds_ = 0;  ///< Of a run that was killed.
};

}  // namespace

Ledger run_campaign(const Pipeline& pipeline, const CampaignOptions& options,
                    const std::function<void(const Ledger&)>& progress) {
  return Campaign(pipeline, options).run(progress);
}

}  // namespace passproof
