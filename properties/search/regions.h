// Chooses how much of the miter a lemma lowers, and what it takes as given.
#pragma once

#include "properties/kernel/kernel.h"

namespace passproof::search {

using namespace kernel;

enum class Reach : uint8_t {
  Common,  ///< Back to the values that both depend on.
  Near,    ///< Only the two values' own producers and a few before them.
  Masks,   ///< As Common, and into flags and integers that follow from the sizes alone.
  Beyond,  ///< Also into what they have in common, in case its meaning matters.
  Far,     ///< Further into that: through a whole normalization.
  Inputs,  ///< As far as the budget goes.
};

/// For some symbols: the size below which a node of BEFORE seems to have too few elements.
Sizes needed_sizes(const Miter& miter);

class Regions {
 public:
  explicit Regions(Kernel& kernel) : kernel_(kernel), miter_(kernel.miter()) {}

  bool can_lower(ValueId value, Floats floats);
  /// It ends a longer chain of nodes that only AFTER has than a lemma can open.
  bool is_out_of_reach(ValueId value);
  /// AFTER's value draws on many floats of BEFORE that the other does not. No rewrite looks like that, so a
  /// run in which they agree is chance.
  bool are_strangers(ValueId old_value, ValueId own) const;
  /// The values to open in order to compare two.
  std::set<ValueId> between(ValueId a, ValueId b, Reach reach, Floats floats);

  /// Notes a node of BEFORE, whose not failing may serve as a hypothesis.
  void offer(NodeId id) { unread_.push_back(id); }
  /// Fills in the claim's givens, with nodes that ask something of the sizes of these values. They must be
  /// sure wherever the frame's node runs.
  void add_givens(Claim& claim, NodeId place, const std::vector<ValueId>& values);
  /// For a claim that a node is defined: opens what its indices or divisors are made of, and takes as given
  /// the nodes that check the same elements.
  void add_checks(Claim& claim);

 private:
  /// It holds integers or flags that follow from the sizes alone, as a Range and a causal mask do.
  bool is_positional(ValueId value);
  struct Given {
    NodeId node;
    std::set<std::string> sizes;
  };

  void read_offers();
  /// The integers from which a node's indices or divisors are computed.
  std::set<ValueId> origins_of_indices(NodeId checker, std::set<ValueId>& passed);

  Kernel& kernel_;
  const Miter& miter_;
  std::vector<bool> positional_;
  std::vector<int> unmatched_depths_;
  std::map<std::pair<ValueId, Floats>, bool> lowerable_;
  std::vector<NodeId> unread_;
  /// By what they ask of sizes.
  std::map<std::string, std::vector<Given>> givens_;
  std::vector<NodeId> checkers_;
};

}  // namespace passproof::search
