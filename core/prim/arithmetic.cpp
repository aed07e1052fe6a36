// Elementwise arithmetic. Floats follow IEEE 754 and integers wrap.

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

using Followed = std::optional<Dim>;
using Arguments = std::span<const Dim>;

Wide nonzero(Wide divisor) {
  OpCall::require(divisor != 0, "integer division by zero");
  return divisor;
}

constexpr auto kSubtract = [](auto a, auto b) { return a - b; };
constexpr auto kNegate = [](auto a) { return -a; };
constexpr auto kRelu = []<class Lane>(Lane a) { return a <= 0 ? Lane{0} : a; };
constexpr auto kAbsolute = [](auto a) { return larger(a, -a); };
constexpr auto kSign = []<class Lane>(Lane a) { return a > 0 ? Lane{1} : a < 0 ? Lane{-1} : a; };

/// The one quotient that does not fit its type stops the processor.
const Contested& overflowing_quotient() { return "Div, Mod: the lowest integer is divided by -1"_contested; }

void sign(OpCall& op) {
  op.contest(byte_width(op.dtype(0)) == 2 && is_float(op.dtype(0)) && std::isnan(peak(op.in(0))),
             "Sign: onnxruntime gives 0 for a NaN of 16 bits"_contested);
  on_numbers<kSign>(op);
}

void division_shape(OpCall& op) {
  const Tensor& divisor = op.operand(1).value;
  for (int64_t at = 0; is_signed(divisor.dtype()) && !op.operand(0).integers() && !op.node().is_borrowed &&
                       at < divisor.size();
       ++at) {
    if (divisor.integer(at) == -1) op.may_fail();
  }
  broadcast_shape(op);
}

/// Gives `function` two integers that can be divided.
template <class Function>
void divide_integers(OpCall& op, Function function) {
  const Wide lowest = lowest_integer(op.dtype(0));
  op.contest(op.out().size() == 0 && op.in(1).size() > 0 && std::ranges::count(op.in(1).indices(), 0) > 0,
             "Div, Mod: no integers are divided by zero, which onnxruntime refuses all the same"_contested);
  map_elements<Wide>(op, [&](Wide a, Wide b) {
    if (b == -1) op.contest(a == lowest, overflowing_quotient());
    return function(a, nonzero(b));
  });
}

void divide(OpCall& op) {
  if (is_float(op.dtype(0))) return map_elements<double>(op, [](double a, double b) { return a / b; });
  divide_integers(op, [](Wide a, Wide b) { return a / b; });
}

void modulo_shape(OpCall& op) {
  check(op.flag("fmod") || !is_float(op.dtype(0)) || op.opset() >= 28, "floats need fmod=1 before opset 28");
  division_shape(op);
}

double floored_remainder(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest == 0 ? std::copysign(0.0, b) : (rest < 0) == (b < 0) ? rest : rest + b;
}

void modulo(OpCall& op) {
  const bool sign_of_dividend = op.flag("fmod");
  if (is_float(op.dtype(0)))
    return map_elements<double>(
        op, [=](double a, double b) { return sign_of_dividend ? std::fmod(a, b) : floored_remainder(a, b); });
  divide_integers(op, [=](Wide a, Wide b) {
    const Wide rest = a % b;
    return sign_of_dividend || rest == 0 || (rest < 0) == (b < 0) ? rest : rest + b;
  });
}

/// As in Python and PyTorch, it goes by the remainder: a rounded quotient may have reached the next integer.
void floor_divide(OpCall& op) {
  map_elements<double>(op, [](double a, double b) {
    if (b == 0) return a / b;
    const double rest = std::fmod(a, b);
    const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return quotient == 0 ? std::copysign(0.0, a / b) : std::round(quotient);
  });
}

Wide integer_power(Wide base, Wide exponent) {
  if (exponent < 0) return 1 / nonzero(base) == 0 ? 0 : integer_power(base, -exponent);
  Wide result = 1;
  for (; exponent > 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 == 1) result = times(result, base);
  }
  return result;
}

void power(OpCall& op) {
  if (is_integer(op.dtype(0)) && !op.node().is_borrowed) {
    const double beyond = std::min(0x1p53, static_cast<double>(highest_integer(op.dtype(0))));
    map_elements<double>(op, [&](double base, double exponent) {
      op.leave_open(!(std::abs(std::pow(base, exponent)) <= beyond) || std::abs(exponent) > 0x1p53,
                    "Pow: onnxruntime raises integers as doubles, and the result does not fit"_contested);
      return 0.0;
    });
  }
  if (is_integer(op.dtype(0)) && is_integer(op.dtype(1))) return map_elements<Wide>(op, integer_power);
  map_elements<double>(op, [](double base, double exponent) { return std::pow(base, exponent); });
}

/// They broadcast only from opset 8 on.
void variadic_shape(OpCall& op) {
  for (int slot = 1; op.opset() < 8 && slot < op.operand_count(); ++slot)
    op.require_same_dims(op.dims(0), op.dims(slot), "before opset 8, the operands");
  broadcast_shape(op);
}

/// Combines any number of operands from left to right.
template <auto Combine>
void fold_operands(OpCall& op) {
  const int count = op.operand_count();
  with_lane(op.dtype(0), [&]<class Lane>(Lane) {
    map_blocks<Lane>(op, [=](const Lane* const* in, Lane* out, int64_t size) {
      std::copy_n(in[0], size, out);
      for (int slot = 1; slot < count; ++slot) std::transform(out, out + size, in[slot], out, Combine);
    });
  });
}

template <Followed (*Function)(Arguments)>
void follow(OpCall& op) {
  follow_elementwise(op, Function);
}

template <Dim (*Combine)(const Dim&, const Dim&)>
Followed folded(Arguments x) {
  Dim result = x[0];
  for (const Dim& next : x.subspan(1)) result = Combine(result, next);
  return result;
}

Followed sum_of(Arguments x) { return x[0] + x[1]; }
Followed difference_of(Arguments x) { return x[0] - x[1]; }
Followed product_of(Arguments x) { return x[0] * x[1]; }
Followed negation_of(Arguments x) { return -x[0]; }

// Truncation is the floor only where nothing is negative.
Followed quotient_of(Arguments x) {
  return x[0].least() >= 0 && x[1].least() > 0 ? Followed(floor_div(x[0], x[1])) : std::nullopt;
}

void follow_remainder(OpCall& op) {
  const bool floors = op.integer("fmod") == 0;
  follow_elementwise(op, [floors](Arguments x) {
    return (floors || x[0].least() >= 0) && x[1].least() > 0 ? Followed(x[0] - floor_div(x[0], x[1]) * x[1])
                                                             : std::nullopt;
  });
}

ValueId add_all(Parts& parts) {
  ValueId total = parts.operand(0);
  for (int slot = 1; slot < parts.op().operand_count(); ++slot)
    total = parts("Add", {total, parts.operand(slot)});
  return total;
}

void sum(Parts& parts) { parts.yield({add_all(parts)}); }

/// The same as its parts, which for a great many operands would be a large graph.
void add_in_order(OpCall& op) {
  map_blocks<double>(op, [&](const double* const* in, double* out, int64_t count) {
    std::copy_n(in[0], count, out);
    for (int slot = 1; slot < op.operand_count(); ++slot) {
      for (int64_t i = 0; i < count; ++i) out[i] = round_to(op.dtype(0), out[i] + in[slot][i]);
    }
  });
}

void mean(Parts& parts) {
  const ValueId total = add_all(parts);
  parts.yield({parts("Div", {total, parts.number(parts.op().operand_count(), total)})});
}

bool holds_infinity(const Tensor& tensor) {
  for (int64_t at = 0; is_float(tensor.dtype()) && at < tensor.size(); ++at) {
    if (std::isinf(tensor.real(at))) return true;
  }
  return false;
}

// The upper bound is applied last, so it wins when the bounds cross.
void clip(Parts& parts) {
  OpCall& op = parts.op();
  ValueId result = parts.operand(0);
  const auto limit = [&](const char* combine, const char* attribute, int slot) {
    ValueId bound = op.opset() < 11 ? parts.number(op.real(attribute), result) : parts.operand(slot);
    if (bound == kNone) {
      return op.contest(
          std::ranges::any_of(
              op.operands(),
              [](const Fact* operand) { return operand != nullptr && holds_infinity(operand->value); }),
          "Clip: an infinity meets a missing bound, which stands for the largest number"_contested);
    }
    if (op.has(slot)) op.require_single(slot);
    op.contest(op.has(slot) && std::isnan(peak(op.operand(slot).value)), "Clip: a bound is NaN"_contested);
    if (parts.type(bound).dims != Dims{}) bound = parts.reshape(bound, {parts.list({})});
    result = parts(combine, {result, bound});
  };
  op.contest(op.opset() < 11 && op.real("min") > op.real("max"),
             "Clip: before opset 11, the bounds cross"_contested);
  limit("Max", "min", 1);
  limit("Min", "max", 2);
  parts.yield({result});
}

}  // namespace

OpList arithmetic_ops() {
  constexpr std::string_view kBinary = "T:num, T -> T";
  constexpr Traits kExact = kElementwise | kFinite;
  constexpr Traits kInexact = kElementwise | kRounds;
  return {
      {"Add", kBinary, "", broadcast_shape, on_numbers<kAdd>, kInexact | kTotal | kKeepsPoles, 7, nullptr,
       follow<sum_of>},
      {"Sub", kBinary, "", broadcast_shape, on_numbers<kSubtract>, kInexact | kTotal | kKeepsPoles, 7,
       nullptr, follow<difference_of>},
      {"Mul", kBinary, "", broadcast_shape, on_numbers<kMultiply>, kInexact | kTotal | kKeepsPoles, 7,
       nullptr, follow<product_of>},
      {"Div", kBinary, "", division_shape, divide, kInexact | kChecksElements, 7, nullptr,
       follow<quotient_of>},
      changed_in(28, {"Mod", kBinary, "fmod:int=0", modulo_shape, modulo, kInexact | kChecksElements | kStep,
                      10, nullptr, follow_remainder}),
      {"FloorDiv", "T:float, T -> T", "", broadcast_shape, floor_divide, kInexact | kStep | kNative, 1},
      {"Pow", "T:float|index, num -> T", "", broadcast_shape, power, kInexact | kChecksElements},
      changed_in(8, {"Max", "T:num* -> T", "", variadic_shape, fold_operands<kLarger>, kExact, 6, nullptr,
                     follow<folded<max>>}),
      changed_in(8, {"Min", "T:num* -> T", "", variadic_shape, fold_operands<kSmaller>, kExact, 6, nullptr,
                     follow<folded<min>>}),
      {"Neg", "T:signed -> T", "", same_shape, on_numbers<kNegate>, kExact | kKeepsPoles, 6, nullptr,
       follow<negation_of>},
      {"Abs", "T:num -> T", "", same_shape, on_numbers<kAbsolute>, kExact | kKeepsPoles, 6},
      {"Sign", "T:num -> T", "", same_shape, sign, kExact | kBounded | kStep, 9},
      {"Relu", "T:signed -> T", "", same_shape, on_numbers<kRelu>, kExact, 6},
      changed_in(8, {"Sum", "T:float* -> T", "", variadic_shape, add_in_order,
                     kRounds | kTrailing | kKeepsPoles, 6, sum}),
      changed_in(8, {"Mean", "T:float* -> T", "", variadic_shape, nullptr, kTrailing, 6, mean}),
      changed_in(11,
                 composite("Clip", "T:num, T?@11+, T?@11+ -> T",
                           "min:float=-3.40282347e38@10- max:float=3.40282347e38@10-", clip, 6, kTrailing)),
  };
}

}  // namespace passproof
