#include "properties/runner/campaign.h"

#include <algorithm>
#include <memory>

#include "core/ir/error.h"

namespace passproof {
namespace {

class Campaign {
 public:
  Campaign(const Pipeline& pipeline, const CampaignOptions& options)
      : pipeline_(pipeline), options_(options), workers_(options.jobs) {}

  Tally run(const std::function<void(const Tally&)>& progress) && {
    Solver::warm_up();
    double reducing = 0;
    const Stopwatch stopwatch;
    for (int64_t turn = 0; turn < options_.jobs; ++turn) start_worker(turn);
    for (int64_t turn = 0; exists(turn) && (options_.seconds == 0 || tally_.seconds < options_.seconds);
         ++turn) {
      const std::optional<Summary> summary = receive(turn);
      if (!summary) break;
      count(*summary, turn);
      tally_.seconds = stopwatch.seconds() - reducing;
      if (summary->verdict == Verdict::Refuted) {
        if (!options_.keep_going) workers_.clear();
        record(*summary, turn);
        reducing = stopwatch.seconds() - tally_.seconds;
        if (!options_.keep_going) break;
        // It may have died of this case.
        start_worker(turn + options_.jobs);
      }
      if (progress) progress(tally_);
    }
    return std::move(tally_);
  }

 private:
  /// A turn is a case's position within this shard.
  int64_t number_of(int64_t turn) const { return turn * options_.shard_count + options_.shard; }

  bool exists(int64_t turn) const {
    if (!options_.models.empty()) return number_of(turn) < std::ssize(options_.models);
    return options_.seconds > 0 || number_of(turn) < options_.cases;
  }

  std::string name_of(int64_t turn) const {
    return options_.models.empty() ? fmt::format("case {}", number_of(turn))
                                   : options_.models[number_of(turn)].name;
  }

  Graph graph_of(int64_t turn) const {
    const int64_t number = number_of(turn);
    if (!options_.models.empty()) return options_.models[number].graph;
    // The passes of a pipeline take turns to get graphs that suit them.
    Profile profile = pipeline_[number % pipeline_.size()]->profile;
    profile.nodes = options_.nodes;
    return generated_case(profile, options_.seed, number);
  }

  CheckOptions options_of(int64_t turn) const {
    CheckOptions check = options_.check;
    check.is_model = !options_.models.empty();
    if (check.is_model) check.sampling.hints = options_.models[number_of(turn)].hints;
    check.sampling.seed = Random(~options_.seed, number_of(turn)).next();
    if (!check.dump_smt.empty())
      check.dump_prefix = fmt::format("{}-{:06}-", to_string(pipeline_), number_of(turn));
    return check;
  }

  void start_worker(int64_t first_turn) {
    std::unique_ptr<Subprocess>& worker = workers_[first_turn % options_.jobs];
    worker.reset();
    if (!exists(first_turn)) return;
    worker = std::make_unique<Subprocess>([&](const Subprocess::Send& send) {
      for (int64_t turn = first_turn; exists(turn); turn += options_.jobs)
        send(check_and_encode(pipeline_, graph_of(turn), options_of(turn)));
    });
  }

  std::optional<Summary> receive(int64_t turn) {
    try {
      return receive_summary(*workers_[turn % options_.jobs], pipeline_, options_.triage.timeout);
    } catch (const InputError& error) {
      throw InputError("{}: {}", name_of(turn), error.what());
    }
  }

  void count(const Summary& summary, int64_t turn) {
    ++tally_.cases;
    tally_.changed += summary.changed ? 1 : 0;
    ++tally_.verdicts[static_cast<size_t>(summary.verdict)];
    for (size_t i = 0; i < tally_.features.size(); ++i)
      tally_.features[i] += summary.features.present[i] ? 1 : 0;
    tally_.op_kinds |= summary.features.op_kinds;
    if (summary.verdict != Verdict::Refuted && !summary.note.empty() && tally_.first_blocker.empty()) {
      tally_.first_blocker = fmt::format("{}: {}", name_of(turn), summary.note);
    }
  }

  void record(const Summary& summary, int64_t turn) {
    const auto [known, is_new] = positions_.emplace(summary.symptom, tally_.findings.size());
    if (!is_new) {
      ++tally_.findings[known->second].count;
      return;
    }
    const CheckOptions check = options_of(turn);
    tally_.findings.push_back(
        triage(finding_behind(summary, pipeline_, graph_of(turn), check, options_.triage.timeout), check,
               options_.triage));
  }

  const Pipeline& pipeline_;
  const CampaignOptions& options_;
  std::vector<std::unique_ptr<Subprocess>> workers_;
  std::map<Symptom, size_t> positions_;
  Tally tally_;
};

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
  cases += other.cases;
  changed += other.changed;
  std::ranges::transform(verdicts, other.verdicts, verdicts.begin(), std::plus());
  std::ranges::transform(features, other.features, features.begin(), std::plus());
  op_kinds |= other.op_kinds;
  seconds += other.seconds;
  findings.insert(findings.end(), other.findings.begin(), other.findings.end());
  return *this;
}

Graph generated_case(const Profile& profile, uint64_t seed, int64_t number) {
  Choices choices(Random(seed, number));
  return generate_graph(choices, profile);
}

Tally run_campaign(const Pipeline& pipeline, const CampaignOptions& options,
                   const std::function<void(const Tally&)>& progress) {
  return Campaign(pipeline, options).run(progress);
}

}  // namespace passproof
