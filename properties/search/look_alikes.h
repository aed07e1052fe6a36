// Finds the values that may equal a given one, in a time that does not grow with the graph.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "properties/search/sampled_run.h"

namespace passproof::search {

class LookAlikes {
 public:
  explicit LookAlikes(SampledRun& run) : run_(run) {}

  /// Only values of one group are compared.
  void add(int group, ValueId value);
  /// Those of the group that `may_match` the value, in order. Of many, it gives the ones nearest to `anchor`.
  std::vector<ValueId> of(int group, ValueId value, ValueId anchor);

 private:
  SampledRun& run_;
  std::map<std::tuple<int, DType, Shape, int64_t>, std::set<ValueId>> by_contents_;
  std::map<int, std::set<ValueId>> without_contents_;
  std::map<int, std::vector<ValueId>> all_;
};

}  // namespace passproof::search
