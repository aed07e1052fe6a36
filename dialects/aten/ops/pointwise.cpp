// PyTorch's operators that work element by element, and Python's own on numbers.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/support/strings.h"
#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

using Unary = std::function<ValueId(Call&, ValueId)>;
using Binary = std::function<ValueId(Call&, ValueId, ValueId)>;

Operator pointwise(std::string name, std::string notation, Meaning meaning, Traits traits = 0) {
  return {std::move(name),      std::move(notation), std::move(meaning), Storage::Pointwise, 1,
          kElementwise | traits};
}

Unary just(std::string_view op) {
  return [op](Call& call, ValueId x) { return call(op, {x}); };
}

/// Integers are computed as the default float.
Operator real_function(std::string name, const Unary& function, const std::string& more = "") {
  return pointwise(std::move(name), "self" + more, [function](Call& call) {
    return function(call, call.converted("self", call.float_type({"self"})));
  });
}

Operator float_function(std::string name, const Unary& function, const std::string& more = "") {
  return pointwise(std::move(name), "self" + more, [function](Call& call) {
    call.op().leave_open(call.has("weight") && !is_float(call.dtype(call.self())),
                         "aten.lerp: the ends are no floats, and only the weight may be"_contested);
    check(is_float(call.dtype(call.self())), "it only takes floats");
    return function(call, call.self());
  });
}

Operator number_function(std::string name, const Unary& function, const std::string& more = "") {
  return pointwise(std::move(name), "self" + more,
                   [function](Call& call) { return function(call, call.self()); });
}

/// Integers stay as they are.
Operator rounding(std::string name, const Unary& function) {
  return pointwise(
      std::move(name), "self",
      [function](Call& call) {
        return is_float(call.dtype(call.self())) ? function(call, call.self()) : call.self();
      },
      kStep);
}

Operator float_test(std::string name, const Unary& test, bool of_integers) {
  return pointwise(
      std::move(name), "self",
      [test, of_integers](Call& call) {
        if (is_float(call.dtype(call.self()))) return test(call, call.self());
        return call.expand_as(call->constant(Tensor::scalar(DType::Bool, of_integers ? 1 : 0)), call.self());
      },
      kWatchesNan);
}

Meaning promoted(const Binary& function, bool to_float = false) {
  return [function, to_float](Call& call) {
    const DType type = to_float ? call.float_type({"self", "other"}) : call.result_type({"self", "other"});
    call.op().contest(type == DType::Bool && (call.op().node().op.starts_with("remainder") ||
                                              call.op().node().op.starts_with("fmod")),
                      "aten, many: it computes on bools, for which the kernel is missing"_contested);
    return function(call, call.converted("self", type), call.converted("other", type));
  };
}

/// PyTorch multiplies and divides a short float by a number, or by a tensor of one, as that is in f32.
Meaning scaling(const Binary& function, bool to_float = false) {
  return [function, to_float](Call& call) {
    const DType type = to_float ? call.float_type({"self", "other"}) : call.result_type({"self", "other"});
    const ValueId x = call.converted("self", type);
    const ValueId other = call.tensor("other");
    if (!is_float(type) || byte_width(type) > 2 || call.dtype(other) == type)
      return function(call, x, call.converted("other", type));
    if (call.op().has("other")) return function(call, x, call.unrounded("other", type));
    // Whether it has one element must be known.
    if (const Dim count = product(call.dims(other)); never_equal(count, 1) || fixed(count) != 1)
      return function(call, x, call.cast(other, type));
    return call.cast(function(call, call.cast(x, DType::F32), call.cast(other, DType::F32)), type);
  };
}

Binary on_numbers(std::string_view op, const Attributes& attributes = {}) {
  return [op, attributes](Call& call, ValueId a, ValueId b) {
    return call(op, {call.numeric(a), call.numeric(b)}, attributes);
  };
}

Binary or_on_bools(std::string_view op, std::string_view on_bools) {
  return [=](Call& call, ValueId a, ValueId b) {
    return call(call.dtype(a) == DType::Bool ? on_bools : op, {a, b});
  };
}

ValueId is_below(Call& call, ValueId x, double limit) { return call("Less", {x, call.number(limit, x)}); }
ValueId is_above(Call& call, ValueId x, double limit) { return call("Greater", {x, call.number(limit, x)}); }
ValueId times(Call& call, ValueId x, double factor) { return call("Mul", {x, call.number(factor, x)}); }
ValueId plus(Call& call, ValueId x, double term) { return call("Add", {x, call.number(term, x)}); }
ValueId one_minus(Call& call, ValueId x) { return call("Sub", {call.number(1, x), x}); }

ValueId negated(Call& call, ValueId x) {
  return is_unsigned(call.dtype(x)) ? call("Sub", {call.number(0, x), x}) : call("Neg", {x});
}

ValueId truncated(Call& call, ValueId x) {
  return call("Where", {is_below(call, x, 0), call("Ceil", {x}), call("Floor", {x})});
}

ValueId sign_of(Call& call, ValueId x) {
  if (call.dtype(x) == DType::Bool) return x;
  if (!is_float(call.dtype(x))) return call("Sign", {x});
  // A NaN has the sign 0.
  return call("Where", {is_above(call, x, 0), call.number(1, x),
                        call("Where", {is_below(call, x, 0), call.number(-1, x), call.number(0, x)})});
}

/// For a function whose kernel takes other steps than its formula does.
void contest_infinities(Call& call) {
  for (const Fact* operand : call.op().operands())
    call.op().contest(operand != nullptr && operand->value && !is_finite(operand->value),
                      "aten.gelu, aten.lerp: an operand is not finite"_contested);
}

ValueId gelu(Call& call, ValueId x) {
  contest_infinities(call);
  const bool is_tanh = call.text("approximate") == "tanh";
  check(is_tanh || call.text("approximate") == "none", "'approximate' must be none or tanh");
  const auto inner = [&] {
    const ValueId cube = call("Mul", {call("Mul", {x, x}), x});
    return times(call, call("Add", {x, times(call, cube, 0.044715)}), std::sqrt(2 / std::numbers::pi));
  };
  const ValueId curve =
      is_tanh ? call("Tanh", {inner()}) : call("Erf", {times(call, x, std::numbers::sqrt2 / 2)});
  return call("Mul", {times(call, x, 0.5), plus(call, curve, 1)});
}

ValueId between(Call& call, ValueId x, ValueId low, ValueId high) {
  const ValueId raised = low == kNone ? x : or_on_bools("Max", "Or")(call, x, low);
  return high == kNone ? raised : or_on_bools("Min", "And")(call, raised, high);
}

ValueId relu6_of(Call& call, ValueId x) { return between(call, x, call.number(0, x), call.number(6, x)); }
ValueId sixth_of(Call& call, ValueId x) { return call("Div", {x, call.number(6, x)}); }

Results clamp(Call& call) {
  check(call.has("min") || call.has("max"), "it needs 'min' or 'max'");
  const DType type = call.result_type({"self", "min", "max"});
  const auto bound = [&](std::string_view name) {
    // A bound beyond the integers of the type is none.
    const bool is_idle = is_integer(type) && call.op().has(name) &&
                         (name == "min" ? call.real(name) < static_cast<double>(lowest_integer(type))
                                        : call.real(name) > static_cast<double>(highest_integer(type)));
    return call.has(name) && !is_idle ? call.converted(name, type) : kNone;
  };
  return between(call, call.converted("self", type), bound("min"), bound("max"));
}

ValueId elu(Call& call, ValueId x, ValueId alpha, ValueId inner) {
  return call("Where", {is_above(call, x, 0), x, call("Mul", {call("Expm1", {inner}), alpha})});
}

ValueId softplus(Call& call, ValueId x) {
  call->outgrow_its_type();
  const ValueId beta = call.unrounded("beta", call.dtype(x));
  const ValueId steep = call.scaled(x, "beta");
  const ValueId soft = call("Log1p", {call("Exp", {steep})});
  return call("Where", {call("Greater", {steep, call.unrounded("threshold", call.dtype(x))}), x,
                        call.equals("beta", 1) ? soft : call("Div", {soft, beta})});
}

ValueId subtract(Call& call, ValueId a, ValueId b) {
  for (const std::string_view name : {"self", "other"})
    check(call.dtype(call.tensor(name)) != DType::Bool, "bools cannot be subtracted");
  return call("Sub", {a, call.scaled(b, "alpha")});
}

Results divide(Call& call) {
  if (!call.has("rounding_mode")) return scaling(on_numbers("Div"), true)(call);
  const bool floors = call.text("rounding_mode") == "floor";
  check(floors || call.text("rounding_mode") == "trunc", "'rounding_mode' must be floor or trunc");
  return scaling([floors](Call& inner, ValueId a, ValueId b) {
    if (floors) return inner.floor_divide(a, b);
    return is_float(inner.dtype(a)) ? truncated(inner, inner("Div", {a, b})) : inner("Div", {a, b});
  })(call);
}

Results power(Call& call) {
  const DType type = call.result_type({"self", "exponent"});
  const ValueId base = call.converted("self", type);
  if (call.equals("exponent", 1)) return base;
  if (call.equals("exponent", 2)) return call.multiply(base, base);
  if (call.equals("exponent", 3)) return call.multiply(call.multiply(base, base), base);
  if (!is_float(type)) {
    OpCall::require(!call.op().has("exponent") || call.real("exponent") >= 0,
                    "integers have no negative powers");
    if (call.is_number("exponent") && !call.op().has("exponent")) call.op().may_fail();
    const ValueId whole = call.cast(base, DType::I64);
    const ValueId exponent = call.cast(call.converted("exponent", type), DType::I64);
    // A negative power of 0 is 0, as one of 2 is.
    const ValueId divides_by_zero =
        call("And", {call("Equal", {whole, call->integer(0)}), is_below(call, exponent, 0)});
    return call.cast(call("Pow", {call("Where", {divides_by_zero, call->integer(2), whole}), exponent}),
                     type);
  }
  if (call.equals("exponent", 0.5)) return call("Sqrt", {base});
  if (call.equals("exponent", -0.5)) return call.rsqrt(base);
  if (call.equals("exponent", -1)) return call("Reciprocal", {base});
  return call("Pow", {base, call.converted("exponent", type)});
}

ValueId angle(Call& call, ValueId y, ValueId x) {
  // Only its reciprocal tells -0 from 0.
  const auto is_negative = [&](ValueId value) {
    return call("Or", {is_below(call, value, 0), is_below(call, call("Reciprocal", {value}), 0)});
  };
  const ValueId height = call("Abs", {y});
  const ValueId width = call("Abs", {x});
  const ValueId diagonal = call("Where", {is_above(call, width, 0), call.number(1, x), call.number(0, x)});
  const ValueId slope =
      call("Where", {call("Equal", {height, width}), diagonal, call("Div", {height, width})});
  const ValueId acute = call("Atan", {slope});
  const ValueId upper =
      call("Where", {is_negative(x), call("Sub", {call.number(std::numbers::pi, x), acute}), acute});
  return call("Where", {is_negative(y), call("Neg", {upper}), upper});
}

Results where(Call& call) {
  const DType type = call.result_type({"self", "other"});
  check(is_mask_type(call.dtype(call.tensor("condition"))), "'condition' must hold bools");
  return call("Where", {call.converted("condition", DType::Bool), call.converted("self", type),
                        call.converted("other", type)});
}

Results masked_fill(Call& call) {
  const DType type = call.dtype(call.self());
  check(call.rank(call.tensor("value")) == 0, "'value' must have no dimensions");
  call.require_fits("value", type);
  // A tensor of another type is read as a number, which may not fit.
  if (!call.op().has("value") && call.dtype(call.tensor("value")) != type)
    call.op().contest(
        !call.is_number("value") &&
            (promote_types(type, call.dtype(call.tensor("value"))) != type || type == DType::F16),
        "aten.masked_fill, aten.fill: the value is a tensor of a wider type, and may not fit"_contested);
  return call("Where", {call.tensor("mask"), call.converted("value", type), call.self()});
}

Meaning adding(std::string_view op) {
  return [op](Call& call) {
    const DType type = call.result_type({"self", "tensor1", "tensor2"});
    check(op != "Div" || is_float(call.dtype(call.tensor("tensor1"))) ||
              is_float(call.dtype(call.tensor("tensor2"))),
          "it does not divide integers");
    const ValueId term =
        call(op, {call.scaled(call.converted("tensor1", type), "value"), call.converted("tensor2", type)});
    return call("Add", {call.converted("self", type), term});
  };
}

ValueId lerp(Call& call, ValueId start) {
  check(call.is_number("weight") || call.rank(call.tensor("weight")) == 0 ||
            call.dtype(call.tensor("weight")) == call.dtype(start),
        "'weight' differs in type");
  call.op().contest(!call.is_number("weight") && call.dtype(call.tensor("weight")) != call.dtype(start) &&
                        call.rank(start) + call.rank(call.tensor("end")) == 0,
                    "aten.lerp: all three tensors are scalars, and the weight has another type"_contested);
  contest_infinities(call);
  const ValueId way = call("Sub", {call.tensor("end"), start});
  return call("Add", {start, call("Mul", {call.unrounded("weight", call.dtype(start)), way})});
}

Results nan_to_num(Call& call) {
  ValueId x = call.self();
  const DType type = call.dtype(x);
  for (const std::string_view name : {"nan", "posinf", "neginf"}) call.op().note_read(name);
  if (!is_float(type)) return x;
  const auto replace = [&](ValueId test, std::string_view name, double fallback) {
    x = call("Where", {test, call.has(name) ? call.as(name, type) : call.number(fallback, x), x});
  };
  replace(call("IsNaN", {call.self()}), "nan", 0);
  replace(call("IsInf", {call.self()}, {{"detect_negative", 0}}), "posinf", largest_finite(type));
  replace(call("IsInf", {call.self()}, {{"detect_positive", 0}}), "neginf", -largest_finite(type));
  return x;
}

/// A shift that is negative, or as long as the type, moves every bit out.
Binary shift(bool is_left) {
  return [is_left](Call& call, ValueId x, ValueId distance) {
    const DType type = call.dtype(x);
    check(is_integer(type), "it only takes integers");
    const int64_t count = bit_width(type) - (is_left || is_unsigned(type) ? 0 : 1);
    Tensor powers(type, {count});
    for (int64_t at = 0; at < count; ++at) powers.set(at, static_cast<int64_t>(uint64_t{1} << at));
    const ValueId wide = call.cast(distance, DType::I64);
    const ValueId is_out =
        call("Or", {is_below(call, wide, 0), is_above(call, wide, static_cast<double>(count - 1))});
    const ValueId factor =
        call("Gather", {call->constant(powers), call("Where", {is_out, call->integer(0), wide})});
    if (is_left) return call("Mul", {x, call("Where", {is_out, call.number(0, x), factor})});
    const ValueId rest = negated(call, call.cast(is_below(call, x, 0), type));
    return call("Where", {is_out, rest, call.floor_divide(x, factor)});
  };
}

ValueId shrunk(Call& call, ValueId x, bool is_soft) {
  const ValueId limit = call.as("lambd", call.dtype(x));
  OpCall::require(!is_soft || (call.real("lambd") >= 0 && std::isfinite(call.real("lambd"))),
                  "'lambd' must be finite, and not negative");
  const ValueId kept = is_soft ? call("Sub", {x, call("Mul", {sign_of(call, x), limit})}) : x;
  return call("Where", {call("LessOrEqual", {call("Abs", {x}), limit}), call.number(0, x), kept});
}

ValueId logit(Call& call, ValueId x) {
  call.op().contest(call.has("eps") && byte_width(call.dtype(x)) == 2,
                    "aten.logit: eps comes with a float of 16 bits"_contested);
  if (call.has("eps")) {
    const ValueId low = call.unrounded("eps", call.dtype(x));
    const ValueId high = one_minus(call, low);
    x = call("Where", {call("Less", {x, low}), low, call("Min", {x, high})});
  }
  return call("Log", {call("Div", {x, one_minus(call, x)})});
}

Meaning logical(std::string_view op) {
  return [op](Call& call) {
    // A tensor without dimensions may wrap or underflow on its way to the common type.
    const DType type = call.result_type({"self", "other"});
    return call(op, {call.cast(call.converted("self", type), DType::Bool),
                     call.cast(call.converted("other", type), DType::Bool)});
  };
}

Operators unary_operators() {
  Operators all{
      real_function("rsqrt", [](Call& call, ValueId x) { return call.rsqrt(x); }),
      real_function("log2",
                    [](Call& call, ValueId x) { return times(call, call("Log", {x}), std::numbers::log2e); }),
      real_function(
          "log10", [](Call& call, ValueId x) { return times(call, call("Log", {x}), std::numbers::log10e); }),
      real_function("exp2", [](Call& call, ValueId x) { return call("Pow", {call.number(2, x), x}); }),
      real_function("erfc", [](Call& call, ValueId x) { return one_minus(call, call("Erf", {x})); }),
      float_function("gelu", gelu, " approximate:string=none"),
      float_function("silu", [](Call& call, ValueId x) { return call("Mul", {x, call("Sigmoid", {x})}); }),
      float_function(
          "mish",
          [](Call& call, ValueId x) { return call("Mul", {x, call("Tanh", {call("Softplus", {x})})}); }),
      float_function("softplus", softplus, " beta:number=1 threshold:number=20"),
      float_function(
          "log_sigmoid",
          [](Call& call, ValueId x) { return call("Neg", {call("Softplus", {call("Neg", {x})})}); }),
      float_function("hardsigmoid",
                     [](Call& call, ValueId x) { return sixth_of(call, relu6_of(call, plus(call, x, 3))); }),
      float_function("hardswish",
                     [](Call& call, ValueId x) {
                       return sixth_of(call, call("Mul", {x, relu6_of(call, plus(call, x, 3))}));
                     }),
      float_function(
          "leaky_relu",
          [](Call& call, ValueId x) {
            return call("Where", {is_above(call, x, 0), x, call.scaled(x, "negative_slope")});
          },
          " negative_slope:number=0.01"),
      float_function(
          "elu",
          [](Call& call, ValueId x) {
            return call.scaled(
                elu(call, x, call.unrounded("alpha", call.dtype(x)), call.scaled(x, "input_scale")), "scale");
          },
          " alpha:number=1 scale:number=1 input_scale:number=1"),
      float_function(
          "celu",
          [](Call& call, ValueId x) {
            const ValueId alpha = call.unrounded("alpha", call.dtype(x));
            OpCall::require(!call.equals("alpha", 0), "'alpha' is 0");
            return elu(call, x, alpha, call("Div", {x, alpha}));
          },
          " alpha:number=1.0"),
      float_function("selu",
                     [](Call& call, ValueId x) {
                       return times(call, elu(call, x, call.number(1.6732632423543772, x), x),
                                    1.0507009873554805);
                     }),
      float_function("frac", [](Call& call, ValueId x) { return call("Sub", {x, truncated(call, x)}); }),
      float_function(
          "hardshrink", [](Call& call, ValueId x) { return shrunk(call, x, false); }, " lambd:number=0.5"),
      float_function(
          "softshrink", [](Call& call, ValueId x) { return shrunk(call, x, true); }, " lambd:number=0.5"),
      real_function("logit", logit, " eps:number?"),
      float_function("lerp.Tensor", lerp, " end weight"),
      float_function("lerp.Scalar", lerp, " end weight:number"),
      number_function("abs", just("Abs")),
      number_function("neg", negated),
      number_function("sign", sign_of),
      number_function("sgn", sign_of),
      number_function(
          "relu", [](Call& call, ValueId x) { return is_unsigned(call.dtype(x)) ? x : call("Relu", {x}); }),
      number_function("relu6", relu6_of),
      number_function(
          "hardtanh",
          [](Call& call, ValueId x) {
            return between(call, x, call.as("min_val", call.dtype(x)), call.as("max_val", call.dtype(x)));
          },
          " min_val:number=-1 max_val:number=1"),
      number_function(
          "threshold",
          [](Call& call, ValueId x) {
            return call("Where", {call("LessOrEqual", {x, call.unrounded("threshold", call.dtype(x))}),
                                  call.as("value", call.dtype(x)), x});
          },
          " threshold:number value:number"),
      number_function("square",
                      [](Call& call, ValueId x) {
                        const ValueId base = call.dtype(x) == DType::Bool ? call.cast(x, DType::I64) : x;
                        return call("Mul", {base, base});
                      }),
      number_function("bitwise_not",
                      [](Call& call, ValueId x) {
                        return call(call.dtype(x) == DType::Bool ? "Not" : "BitwiseNot", {x});
                      }),
      number_function("logical_not",
                      [](Call& call, ValueId x) { return call("Not", {call.cast(x, DType::Bool)}); }),
      rounding("floor", just("Floor")),
      rounding("ceil", just("Ceil")),
      rounding("round", just("Round")),
      rounding("trunc", truncated),
      float_test("isnan", just("IsNaN"), false),
      float_test("isinf", just("IsInf"), false),
      float_test(
          "isfinite",
          [](Call& call, ValueId x) {
            return call("Not", {call("Or", {call("IsNaN", {x}), call("IsInf", {x})})});
          },
          true),
      pointwise("nan_to_num", "self nan:number? posinf:number? neginf:number?", nan_to_num,
                kWatchesNan | kReadsType),
  };
  for (const std::string_view op :
       {"Acos",  "Acosh", "Asin",  "Asinh",      "Atan",    "Atanh", "Cos",  "Cosh", "Erf", "Exp",
        "Expm1", "Log",   "Log1p", "Reciprocal", "Sigmoid", "Sin",   "Sinh", "Sqrt", "Tan", "Tanh"})
    all.push_back(real_function(lower_case(op), just(op)));
  return all;
}

/// Each exists for a tensor and for a number as the second argument.
Operators binary_operators() {
  Operators all;
  const auto both = [&](const std::string& name, const Meaning& meaning, const std::string& more = "",
                        Traits traits = 0, const std::string& suffix = "") {
    all.push_back(pointwise(name + ".Tensor" + suffix, "self other" + more, meaning, traits));
    all.push_back(pointwise(name + ".Scalar" + suffix, "self other:number" + more, meaning, traits));
  };
  const std::string alpha = " alpha:number=1";
  both("add", promoted([](Call& call, ValueId a, ValueId b) { return call.add(a, call.scaled(b, "alpha")); }),
       alpha);
  both("sub", promoted(subtract), alpha);
  both("rsub", promoted([](Call& call, ValueId a, ValueId b) { return subtract(call, b, a); }), alpha);
  both("mul", scaling(or_on_bools("Mul", "And")));
  both("div", divide);
  both("true_divide", divide);
  both("div", divide, " rounding_mode:string?", kStep, "_mode");
  both("remainder", promoted(on_numbers("Mod")), "", kStep);
  both("fmod", promoted(on_numbers("Mod", {{"fmod", 1}})), "", kStep);
  both("eq", promoted(or_on_bools("Equal", "Equal")), "", kStep);
  both("ne", promoted([](Call& call, ValueId a, ValueId b) { return call("Not", {call("Equal", {a, b})}); }),
       "", kStep);
  both("lt", promoted(on_numbers("Less")), "", kStep);
  both("le", promoted(on_numbers("LessOrEqual")), "", kStep);
  both("gt", promoted(on_numbers("Greater")), "", kStep);
  both("ge", promoted(on_numbers("GreaterOrEqual")), "", kStep);
  for (const std::string side : {"left", "right"}) {
    const Meaning meaning = promoted(shift(side == "left"));
    all.push_back(pointwise("bitwise_" + side + "_shift.Tensor", "self other", meaning));
    all.push_back(pointwise("bitwise_" + side + "_shift.Tensor_Scalar", "self other:number", meaning));
    both("__" + side.substr(0, 1) + "shift__", meaning);
  }
  for (const auto& [on_bits, on_bools] :
       {std::pair("BitwiseAnd", "And"), {"BitwiseOr", "Or"}, {"BitwiseXor", "Xor"}}) {
    const std::string word = lower_case(on_bools);
    both("bitwise_" + word, promoted(or_on_bools(on_bits, on_bools)));
    both("__" + word + "__", promoted(or_on_bools(on_bits, on_bools)));
    all.push_back(pointwise("logical_" + word, "self other", logical(on_bools), kStep));
  }
  return all;
}

}  // namespace

Operators pointwise_operators() {
  Operators all{
      pointwise("maximum", "self other", promoted(or_on_bools("Max", "Or"))),
      pointwise("minimum", "self other", promoted(or_on_bools("Min", "And"))),
      pointwise("max.other", "self other", promoted(or_on_bools("Max", "Or"))),
      pointwise("min.other", "self other", promoted(or_on_bools("Min", "And"))),
      pointwise("floor_divide", "self other", scaling(&Call::floor_divide), kStep),
      pointwise("floor_divide.Scalar", "self other:number", scaling(&Call::floor_divide), kStep),
      pointwise("atan2", "self other", promoted(angle, true), kStep),
      pointwise("pow.Tensor_Tensor", "self exponent", power),
      pointwise("pow.Tensor_Scalar", "self exponent:number", power),
      pointwise("pow.Scalar", "self:number exponent", power),
      pointwise("clamp", "self min:number? max:number?", clamp),
      pointwise("clamp.Tensor", "self min? max?", clamp),
      pointwise("clamp_min", "self min:number", clamp),
      pointwise("clamp_min.Tensor", "self min", clamp),
      pointwise("clamp_max", "self max:number", clamp),
      pointwise("clamp_max.Tensor", "self max", clamp),
      pointwise("where.self", "condition self other", where, kChooses),
      pointwise("where.ScalarSelf", "condition self:number other", where, kChooses),
      pointwise("where.ScalarOther", "condition self other:number", where, kChooses),
      pointwise("where.Scalar", "condition self:number other:number", where, kChooses),
      {"masked_fill.Scalar", "self mask value:number", masked_fill, Storage::Contiguous},
      {"masked_fill.Tensor", "self mask value", masked_fill, Storage::Contiguous},
      pointwise("addcmul", "self tensor1 tensor2 value:number=1", adding("Mul")),
      pointwise("addcdiv", "self tensor1 tensor2 value:number=1", adding("Div")),
      pointwise("prims::fma", "a b c",
                [](Call& call) {
                  const DType type = call.result_type({"a", "b", "c"});
                  return call("Add", {call("Mul", {call.converted("a", type), call.converted("b", type)}),
                                      call.converted("c", type)});
                }),
  };
  for (const auto family : {unary_operators, binary_operators})
    std::ranges::move(family(), std::back_inserter(all));
  for (Operator& entry : all) {
    // These make their results first.
    if (entry.name == "log_sigmoid" || entry.name == "pow.Scalar") entry.storage = Storage::Contiguous;
  }
  return all;
}

Operators python_operators() {
  const auto binary = [](const std::string& name, const Meaning& meaning) {
    return Operator{"python::" + name, "self:number other:number", meaning};
  };
  const auto unary = [](const std::string& name, const Unary& function) {
    return Operator{"python::" + name, "self:number",
                    [function](Call& call) { return function(call, call.self()); }};
  };
  const auto whole = [](const Unary& function) -> Unary {
    return [function](Call& call, ValueId x) {
      return call.cast(is_float(call.dtype(x)) ? function(call, x) : x, DType::I64);
    };
  };
  return {
      binary("add", promoted(on_numbers("Add"))),
      binary("sub", promoted(on_numbers("Sub"))),
      binary("mul", promoted(on_numbers("Mul"))),
      binary("truediv",
             [](Call& call) {
               const Fact& divisor = call->fact(call.tensor("other"));
               OpCall::require(!divisor.value || divisor.value.real(0) != 0, "division by zero");
               if (!divisor.value && !(divisor.elements && divisor.elements->front().least() > 0))
                 call.op().may_fail();
               return promoted(on_numbers("Div"), true)(call);
             }),
      binary("floordiv", promoted(&Call::floor_divide)),
      binary("mod", promoted(on_numbers("Mod"))),
      binary("pow", promoted(on_numbers("Pow"))),
      binary("sym_max", promoted(on_numbers("Max"))),
      binary("sym_min", promoted(on_numbers("Min"))),
      binary("eq", promoted(on_numbers("Equal"))),
      binary("ne",
             promoted([](Call& call, ValueId a, ValueId b) { return call("Not", {call("Equal", {a, b})}); })),
      binary("lt", promoted(on_numbers("Less"))),
      binary("le", promoted(on_numbers("LessOrEqual"))),
      binary("gt", promoted(on_numbers("Greater"))),
      binary("ge", promoted(on_numbers("GreaterOrEqual"))),
      binary("and_", promoted(or_on_bools("BitwiseAnd", "And"))),
      binary("or_", promoted(or_on_bools("BitwiseOr", "Or"))),
      unary("neg", just("Neg")),
      unary("sym_not", just("Not")),
      unary("sym_float", [](Call& call, ValueId x) { return call.cast(x, DType::F64); }),
      unary("sym_sqrt", [](Call& call, ValueId x) { return call("Sqrt", {call.cast(x, DType::F64)}); }),
      unary("sym_int", whole(truncated)),
      unary("trunc", whole(truncated)),
      unary("floor", whole(just("Floor"))),
      unary("ceil", whole(just("Ceil"))),
      {"python::sym_sum", "items:sizes",
       [](Call& call) {
         const ValueId items = call.sizes("items");
         ValueId total = call->integer(0);
         for (int64_t at = 0; at < std::ssize(call.elements(items)); ++at)
           total = call("Add", {total, call("Gather", {items, call->integer(at)})});
         return total;
       }},
      {"python::list", "items:tensors",
       [](Call& call) {
         std::vector<ValueId> items = call.tensors("items");
         for (ValueId& item : items) item = call->unsqueeze(item, {0});
         return call.concat(items, 0);
       }},
  };
}

}  // namespace passproof::aten
