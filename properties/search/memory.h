// Remembers lemmas by their shape, so that the second layer of a model replays the steps of the first. The
// kernel checks them again, since the constants are others.
#pragma once

#include <set>
#include <unordered_map>

#include "properties/kernel/lemma.h"

namespace passproof::search {

struct Tactic;

class Memory {
 public:
  bool knows(const kernel::Lemma& lemma) const {
    return !proved_.empty() && proved_.contains(shape_of(lemma));
  }
  /// Whether the steps of the lemma of that shape show all goals of this one.
  bool replay(kernel::Lemma& lemma) const;
  void add(std::shared_ptr<const kernel::Lemma> proved);

  bool has_failed(const kernel::Lemma& lemma, const Tactic* tactic) const {
    return failures_.contains({shape_of(lemma), tactic});
  }
  void add_failure(const kernel::Lemma& lemma, const Tactic* tactic) {
    failures_.emplace(shape_of(lemma), tactic);
  }

 private:
  static uint64_t shape_of(const kernel::Lemma& lemma);

  std::unordered_map<uint64_t, std::shared_ptr<const kernel::Lemma>> proved_;
  std::set<std::pair<uint64_t, const Tactic*>> failures_;
};

}  // namespace passproof::search
