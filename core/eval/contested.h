// A definition has two conditions: one under which its operator surely works, and one without which it surely
// fails. What lies between them is contested. There the specification and the runtime differ, or the result
// hangs on how a position or a length is rounded.
//
// A contested node is proved only by congruence, and no run of it refutes anything. Each point is written
// where it applies, as "Operators: what is contested"_contested, which also enters it in the list.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

namespace passproof {

struct Contested {
  explicit Contested(std::string_view text);

  std::string_view operators;
  std::string_view reason;
};

/// Sorted by their operators.
std::vector<const Contested*> contested_points();

template <size_t Size>
struct Literal {
  consteval Literal(const char (&text)[Size]) {  // NOLINT(*-explicit-constructor, *-avoid-c-arrays)
    std::copy_n(text, Size, letters.begin());
  }
  std::array<char, Size> letters{};
};

template <Literal Text>
inline const Contested kListed{Text.letters.data()};

template <Literal Text>
const Contested& operator""_contested() {
  return kListed<Text>;
}

}  // namespace passproof
