// Looks for a difference where ordinary samples do not.
#pragma once

#include "properties/refuter/candidate_input.h"
#include "properties/refuter/samples.h"
#include "properties/verdict.h"

namespace passproof {

struct Prober {
  const Graph& before;
  const Graph& after;
  const Contract& contract;
  const Sampling& sampling;
  Samples& samples;

  /// On inputs that have the candidate's sizes and elements.
  std::optional<Failure> follow(const CandidateInput& candidate) const;
  /// On inputs that are drawn around AFTER's constants.
  std::optional<Failure> try_landmarks_of_after() const;
  /// On the inputs of boundaries.h, until about this much work is done.
  std::optional<Failure> try_boundaries(int64_t work) const;
  /// How a pair that is equal over the reals differs on NaN, infinities or the sign of a zero; empty if it
  /// was not seen to.
  std::string special_difference() const;

 private:
  std::optional<Failure> try_inputs(std::vector<Tensor> inputs) const;
};

}  // namespace passproof
