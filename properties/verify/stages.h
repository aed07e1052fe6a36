// The stages of `verify`. The table in stages.cpp says which of them run, and in which order.
#pragma once

#include "properties/verify/pair.h"

namespace passproof {

Verification run_stages(const Graph& before, const Graph& after, const VerifyOptions& options);

namespace stages {

// running.cpp
void check_form(Pair& pair);
void find_inputs(Pair& pair);
void try_changed_weight(Pair& pair);
void compare_runs(Pair& pair);
void compare_element_types(Pair& pair);
void try_unusual_inputs(Pair& pair);
void locate_fault(Pair& pair);
void look_for_hazard(Pair& pair);
void measure_outputs(Pair& pair);

// proving.cpp
void decide_large_pair(Pair& pair);
void prove_for_all_sizes(Pair& pair);
void challenge_proof(Pair& pair);
void accept_proof(Pair& pair);
void prove_at_sampled_sizes(Pair& pair);

// conversion.cpp
void erase_roundings(Pair& pair);
void measure_conversion(Pair& pair);
void restore_weights(Pair& pair);
void prove_structure(Pair& pair);
void refute_structure(Pair& pair);
void judge_errors(Pair& pair);
void limit_error(Pair& pair);

// ranks.cpp
void verify_at_some_ranks(Pair& pair);
void prove_for_every_rank(Pair& pair);

}  // namespace stages

}  // namespace passproof
