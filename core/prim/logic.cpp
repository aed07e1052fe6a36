// Comparisons, boolean and bitwise operators, and Where.

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

using Followed = std::optional<Dim>;

constexpr auto kEqual = [](auto a, auto b) { return a == b; };
constexpr auto kLess = [](auto a, auto b) { return a < b; };
constexpr auto kGreater = [](auto a, auto b) { return a > b; };
constexpr auto kAtMost = [](auto a, auto b) { return a <= b; };
constexpr auto kAtLeast = [](auto a, auto b) { return a >= b; };
constexpr auto kAnd = [](Wide a, Wide b) { return a & b; };
constexpr auto kOr = [](Wide a, Wide b) { return a | b; };
constexpr auto kXor = [](Wide a, Wide b) { return a ^ b; };
constexpr auto kNot = [](Wide a) { return a == 0; };
constexpr auto kComplement = [](Wide a) { return ~a; };
constexpr auto kIsNan = [](double a) { return std::isnan(a); };

void follow_equal(OpCall& op) {
  follow_elementwise(op, [](std::span<const Dim> x) -> Followed {
    if (x[0] == x[1]) return 1;
    return never_equal(x[0], x[1]) ? Followed(0) : std::nullopt;
  });
}

// An ordering is monotone in the difference, so it is decided if it agrees at both of its bounds.
template <auto Compare>
void follow_ordering(OpCall& op) {
  follow_elementwise(op, [](std::span<const Dim> x) -> Followed {
    const Dim difference = x[0] - x[1];
    // clang 19 gives the template argument itself a symbol that clashes with those of other files.
    constexpr decltype(Compare) compare{};
    const bool at_least = compare(difference.least(), 0);
    return at_least == compare(difference.most(), 0) ? Followed(at_least ? 1 : 0) : std::nullopt;
  });
}

template <auto Compare>
OpDef ordering(std::string_view name, int since) {
  return {name,    "T:num, T -> bool",      "", broadcast_shape, on_numbers<Compare>, kElementwise, since,
          nullptr, follow_ordering<Compare>};
}

void is_infinite(OpCall& op) {
  const bool negative = op.flag("detect_negative");
  const bool positive = op.flag("detect_positive");
  map_elements<double>(op, [=](double x) { return std::isinf(x) && (x < 0 ? negative : positive); });
}

void shift_shape(OpCall& op) {
  op.choice("direction", {"LEFT", "RIGHT"});
  broadcast_shape(op);
}

void shift(OpCall& op) {
  const bool left = op.text("direction") == "LEFT";
  const int bits = 8 * byte_width(op.dtype(0));
  const bool saturates = op.opset() >= 28;
  map_elements<Wide>(op, [&](Wide value, Wide distance) {
    if (distance >= 0 && distance < bits) return left ? times(value, Wide{1} << distance) : value >> distance;
    if (!saturates)
      return Wide{op.unspecified(
          "BitShift: before opset 28, a shift by the width or more gives an unspecified element"_contested)};
    return Wide{!left && value < 0 ? -1 : 0};
  });
}

void where(OpCall& op) {
  with_lane(op.dtype(1), [&]<class Lane>(Lane) {
    map_blocks<Lane>(op, [](const Lane* const* in, Lane* out, int64_t count) {
      for (int64_t i = 0; i < count; ++i) out[i] = in[0][i] != 0 ? in[1][i] : in[2][i];
    });
  });
}

void follow_where(OpCall& op) {
  follow_elementwise(op, [](std::span<const Dim> x) -> Followed {
    return x[0].is_constant() ? Followed(x[x[0] != 0 ? 1 : 2]) : std::nullopt;
  });
}

}  // namespace

OpList logic_ops() {
  constexpr std::string_view kBoolean = "bool, bool -> bool";
  constexpr std::string_view kBitwise = "T:int, T -> T";
  return {
      {"Equal", "T:any, T -> bool", "", broadcast_shape, on_numbers<kEqual>, kElementwise, 7, nullptr,
       follow_equal},
      ordering<kLess>("Less", 7),
      ordering<kGreater>("Greater", 7),
      ordering<kAtMost>("LessOrEqual", 12),
      ordering<kAtLeast>("GreaterOrEqual", 12),
      {"And", kBoolean, "", broadcast_shape, on_integers<kAnd>, kElementwise},
      {"Or", kBoolean, "", broadcast_shape, on_integers<kOr>, kElementwise},
      {"Xor", kBoolean, "", broadcast_shape, on_integers<kXor>, kElementwise},
      {"Not", "bool -> bool", "", same_shape, on_integers<kNot>, kElementwise, 1},
      {"BitwiseAnd", kBitwise, "", broadcast_shape, on_integers<kAnd>, kElementwise, 18},
      {"BitwiseOr", kBitwise, "", broadcast_shape, on_integers<kOr>, kElementwise, 18},
      {"BitwiseXor", kBitwise, "", broadcast_shape, on_integers<kXor>, kElementwise, 18},
      {"BitwiseNot", "T:int -> T", "", same_shape, on_integers<kComplement>, kElementwise, 18},
      changed_in(28, {"BitShift", "T:int, T -> T", "direction:string", shift_shape, shift,
                      kElementwise | kChecksElements, 11}),
      {"IsNaN", "float|narrow -> bool", "", same_shape, on_floats<kIsNan>, kElementwise | kWatchesNan, 9},
      {"IsInf", "float|narrow -> bool", "detect_negative:int=1 detect_positive:int=1", same_shape,
       is_infinite, kElementwise | kWatchesNan, 10},
      {"Where", "bool, T:any, T -> T", "", broadcast_shape, where, kElementwise | kFinite | kChooses, 9,
       nullptr, follow_where},
  };
}

}  // namespace passproof
