#include "properties/search/look_alikes.h"

#include <algorithm>

#include "properties/refuter/closeness.h"

namespace passproof::search {
namespace {

constexpr int kMostOnEachSide = 16;

void add_nearest(const std::set<ValueId>& values, ValueId anchor, std::vector<ValueId>& found) {
  auto first = values.lower_bound(anchor);
  auto last = first;
  std::ranges::advance(first, -kMostOnEachSide, values.begin());
  std::ranges::advance(last, kMostOnEachSide, values.end());
  found.insert(found.end(), first, last);
}

}  // namespace

void LookAlikes::add(int group, ValueId value) {
  const Tensor& sample = run_.of(value);
  std::set<ValueId>& peers =
      sample ? by_contents_[{group, sample.dtype(), sample.shape(), closeness_class(sample, run_.leniency())}]
             : without_contents_[group];
  if (peers.insert(value).second) all_[group].push_back(value);
}

std::vector<ValueId> LookAlikes::of(int group, ValueId value, ValueId anchor) {
  std::vector<ValueId> found;
  if (const Tensor& sample = run_.of(value)) {
    const int64_t own = closeness_class(sample, run_.leniency());
    for (const int64_t near : {own - 1, own, own + 1}) {
      const auto peers = by_contents_.find({group, sample.dtype(), sample.shape(), near});
      if (peers != by_contents_.end()) add_nearest(peers->second, anchor, found);
    }
    add_nearest(without_contents_[group], anchor, found);
    std::ranges::sort(found);
  } else {
    found = all_[group];
  }
  std::erase_if(found, [&](ValueId other) { return !run_.may_match(other, value); });
  return found;
}

}  // namespace passproof::search
