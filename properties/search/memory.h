// Remembers lemmas by their shape, so that the second layer of a model replays the steps of the first. The
// kernel checks them again, since the constants are others.
#pragma once

#include <unordered_map>

#include "properties/kernel/lemma.h"

namespace passproof::search {

class Memory {
 public:
  bool knows(const kernel::Lemma& lemma) const {
    return !proved_.empty() && proved_.contains(shape_of(lemma));
  }
  /// Whether the steps of the lemma of that shape show all goals of this one.
  bool replay(kernel::Lemma& lemma) const;
  void add(std::shared_ptr<const kernel::Lemma> proved);

 private:
  static uint64_t shape_of(const kernel::Lemma& lemma);

  std::unordered_map<uint64_t, std::shared_ptr<const kernel::Lemma>> proved_;
};

}  // namespace passproof::search
