// Pairs that differ in one number, which samples seldom show and which a failed proof would not name.
#pragma once

#include <optional>
#include <string>

#include "core/ir/graph.h"
#include "properties/refuter/candidate_input.h"

namespace passproof {

struct LostConstant {
  std::string description;
  Graph without;  ///< BEFORE, without those additions.
};

/// Tiny numbers that BEFORE adds, and that AFTER has nowhere.
std::optional<LostConstant> find_lost_constant(const Graph& before, const Graph& after);

struct ChangedWeight {
  std::string description;
  /// If an input selects rows of that tensor: it selects the changed one.
  std::optional<CandidateInput> shown_by;
};

/// A large constant of AFTER that is one of BEFORE, except for a few elements.
std::optional<ChangedWeight> find_changed_weight(const Graph& before, const Graph& after);

}  // namespace passproof
