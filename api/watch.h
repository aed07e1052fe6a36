// Which places of a linked pass a call goes through, as far as its questions to a Graph show. A campaign
// steers by them, as it does by the branches of a Python pass.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace passproof::v1 {

/// Does nothing outside `places_reached_by`.
void reach(uint64_t place);
inline void reach(const void* caller) { reach(reinterpret_cast<uint64_t>(caller)); }

/// In the order of their first visits, which unlike their addresses is the same in every run.
std::vector<uint64_t> places_reached_by(const std::function<void()>& call);

}  // namespace passproof::v1
