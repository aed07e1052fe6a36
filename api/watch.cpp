#include "api/watch.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace passproof::v1 {
namespace {

thread_local std::optional<std::vector<uint64_t>> places;

}  // namespace

void reach(uint64_t place) {
  if (places && std::ranges::find(*places, place) == places->end()) places->push_back(place);
}

std::vector<uint64_t> places_reached_by(const std::function<void()>& call) {
  places.emplace();
  call();
  return std::exchange(places, std::nullopt).value_or(std::vector<uint64_t>());
}

}  // namespace passproof::v1
