// The processes that check one round of a campaign. For an optimizer, one process of each job calls it while
// another judges its earlier results. Job j calls in lane j.
#pragma once

#include <map>
#include <optional>

#include "harness/campaign/source.h"

namespace passproof {

class Jobs {
 public:
  /// Starts the passes.
  Jobs(const Pipeline& pipeline, const CampaignOptions& options, const Source& source);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  ~Jobs();

  /// For the caller's own use, in a lane that no job has.
  CheckOptions check_of(int64_t turn) const { return check_of(turn, options_.jobs); }
  /// Turns must be taken in order. A given model gets the best verdict that there is time for. Nothing after
  /// Ctrl-C, or for another case that is not finished by then.
  std::optional<Summary> receive(int64_t turn, double seconds_left);
  /// Until the next `receive`.
  void pause();
  void end_round() {
    jobs_.clear();
    caller_.reset();
  }

 private:
  CheckOptions check_of(int64_t turn, int lane) const;
  int lane_of(int64_t turn) const { return static_cast<int>((turn - source_.first_turn()) % options_.jobs); }
  /// A process that calls an optimizer on this job's graphs, and sends each Attempt. Null for any other pass.
  std::unique_ptr<Worker> call_ahead(int64_t first_turn, int lane) const;
  Summary check_here(int64_t turn);
  void start_passes() const;
  void start_job(int64_t first_turn);
  void stop_lane(int lane);
  void work(int64_t first_turn, const Channel& channel) const;

  const Pipeline& pipeline_;
  const CampaignOptions& options_;
  const Source& source_;
  std::map<int, Worker> jobs_;      ///< By lane.
  std::unique_ptr<Worker> caller_;  ///< Without jobs.
};

}  // namespace passproof
