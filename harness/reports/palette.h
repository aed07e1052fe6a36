// The colours of the drawings and of the page. A drawing is made in the light ones, and the page's style
// finds each by its value, so no two may be equal.
#pragma once

#include <array>
#include <string_view>

namespace passproof::reports {

struct Color {
  std::string_view name;
  std::string_view light;
  std::string_view dark;
};

constexpr Color kPaper{"paper", "#ffffff", "#171b22"};
constexpr Color kShade{"shade", "#f4f5f8", "#0e1116"};
constexpr Color kBox{"box", "#f8f9fb", "#212733"};
constexpr Color kRule{"rule", "#d5d9e0", "#343c4a"};
constexpr Color kLine{"line", "#8b93a1", "#737e91"};
constexpr Color kMuted{"muted", "#59616f", "#a0aabb"};
constexpr Color kInk{"ink", "#1b2029", "#e5e9f0"};
constexpr Color kAmber{"amber", "#96590a", "#ebb755"};
constexpr Color kAmberTint{"amber-tint", "#fff4d9", "#382d16"};
constexpr Color kRed{"red", "#c2212f", "#ff8f91"};
constexpr Color kRedTint{"red-tint", "#ffe9e8", "#431f24"};
constexpr Color kBlue{"blue", "#1c5fc4", "#85b5ff"};
constexpr Color kBlueTint{"blue-tint", "#e7f0ff", "#1a2b47"};
constexpr Color kGreen{"green", "#17753d", "#69d28f"};
constexpr Color kGreenTint{"green-tint", "#e0f5e6", "#163322"};

inline constexpr std::array kPalette{kPaper,   kShade, kBox,      kRule,      kLine,
                                     kMuted,   kInk,   kAmber,    kAmberTint, kRed,
                                     kRedTint, kBlue,  kBlueTint, kGreen,     kGreenTint};

}  // namespace passproof::reports
