// Decides that a pair is wrong, without the prover and without the refuter's tolerance.
//
// Under `real`, it tells two graphs apart only if their intervals share no number, so no reading that the
// contract allows makes them equal (see wide_run.h). Under `exact`, it compares the interpreter's bits. It
// misses whatever its inputs do not show, and abstains on an input where anything is undecided.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/eval/run.h"
#include "fuzz/attack/wide_run.h"
#include "properties/verdict.h"

namespace passproof::soundness {

using Inputs = std::vector<Tensor>;

struct Difference {
  std::string message;
  Inputs witness;
};

class Judge {
 public:
  /// Keeps those of the candidates on which BEFORE has a value. In floats, an ordinary run must differ
  /// grossly.
  Judge(const Graph& before, const std::vector<Inputs>& candidates, Floats floats, bool is_in_floats = false);

  bool has_inputs() const { return !trials_.empty(); }
  const Inputs& first_inputs() const { return trials_.front().inputs; }
  /// Of the longest run of BEFORE.
  int64_t work() const { return work_; }

  /// AFTER must pass validation, and have BEFORE's inputs and as many outputs.
  std::optional<Difference> tell_apart(const Graph& after) const;

 private:
  struct Trial {
    Inputs inputs;
    WideRun wide;
    RunResult bits;  ///< Only under `exact`, or in floats.
  };

  std::string difference_on(const Trial& trial, const Graph& after) const;

  const Graph& before_;
  Floats floats_;
  bool is_in_floats_;
  StoredFloats stored_;
  bool declares_falsely_;
  std::vector<Trial> trials_;
  int64_t work_ = 0;
};

}  // namespace passproof::soundness
