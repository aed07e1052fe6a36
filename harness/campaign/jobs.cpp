#include "harness/campaign/jobs.h"

#include <cmath>
#include <string>
#include <vector>

#include "core/support/packing.h"
#include "harness/passes/batches.h"

namespace passproof {

// A neighbour is there to be refuted, and needs no proof.
constexpr double kSecondsForANeighbour = 0.25;
// In the first round of a command.
constexpr size_t kTimesAlone = 2;

Jobs::Jobs(const Pipeline& pipeline, const CampaignOptions& options, const Source& source)
    : pipeline_(pipeline), options_(options), source_(source) {
  // The pass of a user is soon called from this process too, and workers start side by side.
  for (Pass* pass : pipeline_) pass->start(options_.jobs + (pass->is_the_users && options_.feedback ? 1 : 0));
  Solver::warm_up();
}

Jobs::~Jobs() {
  pause();
  stop_lane(options_.jobs);
}

void Jobs::start_passes() const {
  for (Pass* pass : pipeline_) pass->start(options_.jobs);
}

void Jobs::stop_lane(int lane) {
  jobs_.erase(lane);
  for (Pass* pass : pipeline_) pass->stop(lane);
}

void Jobs::pause() {
  for (int lane = 0; lane < options_.jobs; ++lane) stop_lane(lane);
}

CheckOptions Jobs::check_of(int64_t turn, int lane) const {
  const int64_t number = options_.number_of(turn);
  CheckOptions check = options_.check;
  check.call.lane = lane;
  check.call.is_watched = options_.feedback && lane != options_.jobs;
  check.wants_traits = options_.feedback && !options_.is_model(turn);
  check.counts_hazards = turn < kFirstNeighbour;
  if (turn >= kFirstNeighbour) check.proof_seconds = std::min(check.proof_seconds, kSecondsForANeighbour);
  if (options_.is_model(turn) && !options_.models[number].file.empty()) {
    check.model_file = options_.models[number].file;
    check.sampling.hints = options_.models[number].hints;
    check.call.timeout = options_.model_timeout;
    check.proof_seconds = HUGE_VAL;
  }
  if (options_.is_model(turn) && options_.models[number].as_saved) {
    const CheckOptions& saved = *options_.models[number].as_saved;
    check.contract = saved.contract;
    check.contract.meanings.definitions = options_.check.contract.meanings.definitions;
    check.sampling.first = saved.sampling.first;
    check.sampling.trials = saved.sampling.trials;
  }
  if (source_.first_turn() <= std::ssize(options_.models)) check.call.times_alone = kTimesAlone;
  check.sampling.seed = Random(~options_.seed, number).next();
  if (!check.dump_smt.empty()) {
    // A command is no part of a file's name.
    const std::string pass = to_string(pipeline_);
    check.dump_prefix = fmt::format("{}-{:06}-", pass.substr(0, pass.find(':')), number);
  }
  return check;
}

void Jobs::start_job(int64_t first_turn) {
  if (!source_.has(first_turn) || jobs_.contains(lane_of(first_turn))) return;
  start_passes();
  jobs_.try_emplace(lane_of(first_turn), [&](const Channel& channel) { work(first_turn, channel); });
}

std::unique_ptr<Worker> Jobs::call_ahead(int64_t first_turn, int lane) const {
  auto* const optimizer = dynamic_cast<Optimizer*>(pipeline_.front());
  if (optimizer == nullptr || pipeline_.size() > 1 || options_.is_model(first_turn)) return nullptr;
  // What was printed before must not come out twice.
  std::fflush(stdout);
  const auto call_all = [&](const Channel& channel) {
    std::vector<Graph> graphs;
    for (int64_t turn = first_turn; source_.has(turn); turn += std::max(options_.jobs, 1))
      graphs.push_back(source_.graph_of(turn));
    Call call = check_of(first_turn, lane).call;
    call.is_disposable = true;
    optimize_each(*optimizer, graphs, call, [&](const Attempt& attempt) { channel.send(encode(attempt)); });
  };
  return std::make_unique<Worker>(call_all, Worker::Noise::Hidden);
}

// A fork for each call would take longer than the call and its proof.
Summary Jobs::check_here(int64_t turn) {
  CheckOptions check = check_of(turn);
  if (!caller_ && pipeline_.front()->is_forked) caller_ = call_ahead(turn, 0);
  if (const auto message = caller_ ? caller_->receive(check.call.timeout) : std::nullopt)
    check.call.recorded = decode<Attempt>(*message);
  // After a crash or a hang, the check makes the call again in a fork of its own.
  if (!check.call.recorded) caller_.reset();
  return summarize(pipeline_, source_.graph_of(turn), check);
}

void Jobs::work(int64_t first_turn, const Channel& channel) const {
  const int lane = lane_of(first_turn);
  const std::unique_ptr<Worker> caller = call_ahead(first_turn, lane);
  for (int64_t turn = first_turn; source_.has(turn); turn += options_.jobs) {
    CheckOptions check = check_of(turn, lane);
    // If the caller has met an error, so will the check, which reports it.
    if (const auto message = caller ? caller->receive(HUGE_VAL) : std::nullopt)
      check.call.recorded = decode<Attempt>(*message);
    channel.send(encode_summary([&] {
      // This process has a copy of the models to itself, so a large one need not be copied again.
      if (options_.is_model(turn))
        return summarize(pipeline_, std::move(*options_.models[options_.number_of(turn)].graph), check);
      Summary summary = summarize(pipeline_, source_.graph_of(turn), check);
      const bool may_be_cut =
          source_.is_batched() && check.call.recorded && check.call.recorded->end == Attempt::End::Finished;
      if (may_be_cut && summary.verdict == Verdict::Refuted)
        summary = summarize(pipeline_, source_.graph_of(turn), check_of(turn, lane));
      return summary;
    }));
  }
}

std::optional<Summary> Jobs::receive(int64_t turn, double seconds_left) try {
  if (options_.jobs == 0) return check_here(turn);
  const Stopwatch stopwatch;
  {
    // The jobs inherit it.
    const Deadline deadline(seconds_left);
    for (int job = 0; job < options_.jobs; ++job) start_job(turn + job);
  }
  const Deadline deadline(seconds_left - stopwatch.seconds() + (options_.is_model(turn) ? kGraceSeconds : 0));
  std::optional<Summary> summary =
      receive_summary(jobs_.at(lane_of(turn)), pipeline_, check_of(turn).call.timeout);
  if (!summary || summary->died) stop_lane(lane_of(turn));
  const bool is_hurried =
      summary && is_out_of_time() && !options_.is_model(turn) && summary->verdict != Verdict::Refuted;
  return is_hurried ? std::nullopt : summary;
} catch (const InputError& error) {
  throw InputError("{}: {}", options_.name_of(turn), error.what());
}

}  // namespace passproof
