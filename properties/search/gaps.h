// What a search has left unproved, and how that is put to the user.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "properties/kernel/kernel.h"
#include "properties/search/prove.h"

namespace passproof::search {

/// Something that no lemma proved.
struct Gap {
  std::set<NodeId> nodes;  ///< Of the miter.
  std::string obstacle;
};

/// A value of AFTER looked like this one of BEFORE in the run, and no lemma showed it.
struct Miss {
  ValueId old_value = kNone;
  bool is_view = false;
  std::string obstacle;
};

/// The nodes that only AFTER has and that `value` depends on, other than constants.
std::set<NodeId> unmatched_cone(const kernel::Miter& miter, ValueId value);

/// Counts the operators that are proved, and names the first gap. There must be one.
void explain(const std::vector<Gap>& gaps, const std::map<ValueId, Miss>& misses,
             const kernel::Kernel& kernel, Proof& proof);

}  // namespace passproof::search
