// Gives a runtime the last word on a pair.
#pragma once

#include "core/support/worker.h"
#include "properties/verify/runtime_pair.h"
#include "properties/verify/verify.h"

namespace passproof {

class Consultation {
 public:
  /// A large pair starts to run now, beside the proof. The options' assumptions must have been settled.
  Consultation(std::array<RuntimeSide, 2> sides, const VerifyOptions& options);
  Consultation(const Consultation&) = delete;
  Consultation& operator=(const Consultation&) = delete;
  ~Consultation();

  /// As `measure_errors`, in the runtime. Empty if it cannot run both graphs.
  Measurement measure(Samples& samples);

  /// Adds the runtime's opinion to what passproof has found by itself, which may change the verdict.
  void conclude(Verification& result);

 private:
  RuntimePair pair() const;
  bool can_be_paired() const;
  void stop_runtimes() const;
  std::vector<RuntimeTrial> run_samples(const RuntimePair& both) const;
  std::optional<int> calm_samples();
  void review_refutation(const Failure& failure, RuntimeOpinion& opinion) const;
  void search_samples(Verification& result, RuntimeOpinion& opinion) const;
  std::string departure_on(const std::vector<Tensor>& inputs) const;

  std::array<RuntimeSide, 2> sides_;
  const VerifyOptions& options_;
  Stopwatch stopwatch_;
  int measured_samples_ = 0;
  std::optional<Worker> ahead_;
};

}  // namespace passproof
