#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace passproof {

enum class Floats : uint8_t { Real, Exact };
constexpr std::array<std::string_view, 2> kFloatsNames{"real", "exact"};
inline std::string to_string(Floats floats) { return std::string(kFloatsNames[static_cast<size_t>(floats)]); }

}  // namespace passproof
