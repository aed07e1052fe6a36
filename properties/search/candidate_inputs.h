// After a lemma has failed: asks Z3 for inputs on which it may be false.
#pragma once

#include "properties/kernel/lemma.h"
#include "properties/refuter/candidate_input.h"

namespace passproof::search {

using namespace kernel;

class CandidateInputs {
 public:
  /// The inputs are the first values of the miter.
  CandidateInputs(Solver& solver, size_t input_count) : solver_(solver), input_count_(input_count) {}

  void add_for_condition(Lemma& lemma, Term goal);
  void add_for_equation(Lemma& lemma);

  std::vector<CandidateInput> found;
  std::optional<Query> failed_query;  ///< Satisfiable.

 private:
  bool ask(Lemma& lemma, Term statement, const char* topic);

  Solver& solver_;
  size_t input_count_;
};

}  // namespace passproof::search
