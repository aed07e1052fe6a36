// What the faulty copy of the search shares with forge.cpp.
#pragma once

#include <cstdint>
#include <string_view>

namespace passproof {

inline std::string_view planted_fault;
inline int64_t offered_steps = 0;

}  // namespace passproof
