// Activations, defined by their parts.

#include <cmath>
#include <numbers>

#include "core/eval/parts.h"
#include "core/prim/families.h"

namespace passproof {
namespace {

/// Writes formulas of the first operand.
struct Formula {
  Parts& parts;
  ValueId x = parts.operand(0);

  ValueId number(double value) const { return parts.number(value, x); }
  ValueId attribute(std::string_view name) const { return number(parts.op().real(name)); }
  ValueId add(ValueId a, ValueId b) const { return parts("Add", {a, b}); }
  ValueId times(ValueId a, ValueId b) const { return parts("Mul", {a, b}); }
  ValueId exp_minus_one(ValueId a) const { return parts("Sub", {parts("Exp", {a}), number(1)}); }
  /// x itself unless it is negative.
  ValueId below_zero(ValueId value) const {
    return parts("Where", {parts("Less", {x, number(0)}), value, x});
  }
  ValueId hard_sigmoid(ValueId slope, ValueId offset) const {
    return parts("Clip", {add(times(x, slope), offset), number(0), number(1)});
  }
};

ValueId leaky_relu(const Formula& f) { return f.below_zero(f.times(f.x, f.attribute("alpha"))); }
ValueId elu(const Formula& f) { return f.below_zero(f.times(f.exp_minus_one(f.x), f.attribute("alpha"))); }
ValueId selu(const Formula& f) { return f.times(elu(f), f.attribute("gamma")); }

ValueId celu(const Formula& f) {
  f.parts.op().leave_open(f.parts.op().real("alpha") == 0, "Celu: alpha is 0"_contested);
  const ValueId alpha = f.attribute("alpha");
  return f.below_zero(f.times(f.exp_minus_one(f.parts("Div", {f.x, alpha})), alpha));
}

ValueId prelu(const Formula& f) {
  OpCall& op = f.parts.op();
  op.require_stretches(op.dims(1), op.dims(0), "the slope");
  return f.below_zero(f.times(f.x, f.parts.operand(1)));
}

ValueId thresholded_relu(const Formula& f) {
  return f.parts("Where", {f.parts("Greater", {f.x, f.attribute("alpha")}), f.x, f.number(0)});
}

ValueId hard_sigmoid(const Formula& f) {
  const ValueId slope = f.attribute("alpha");
  return f.hard_sigmoid(slope, f.attribute("beta"));
}

ValueId hard_swish(const Formula& f) {
  const ValueId slope = f.number(1.0 / 6);
  return f.times(f.x, f.hard_sigmoid(slope, f.number(0.5)));
}

ValueId softsign(const Formula& f) {
  return f.parts("Div", {f.x, f.parts("Add", {f.parts("Abs", {f.x}), f.number(1)})});
}
ValueId mish(const Formula& f) { return f.times(f.x, f.parts("Tanh", {f.parts("Softplus", {f.x})})); }
ValueId swish(const Formula& f) {
  return f.times(f.x, f.parts("Sigmoid", {f.times(f.x, f.attribute("alpha"))}));
}

ValueId gelu(const Formula& f) {
  Parts& parts = f.parts;
  ValueId curve = kNone;
  if (parts.op().choice("approximate", {"none", "tanh"}) == 0) {
    curve = parts("Erf", {parts("Div", {f.x, f.number(std::numbers::sqrt2)})});
  } else {
    const ValueId cubic = parts("Mul", {f.times(f.x, f.times(f.x, f.x)), f.number(0.044715)});
    curve = parts("Tanh", {parts("Mul", {f.add(f.x, cubic), f.number(std::sqrt(2 / std::numbers::pi))})});
  }
  return parts("Mul", {f.times(f.x, f.number(0.5)), f.add(curve, f.number(1))});
}

ValueId shrink(const Formula& f) {
  Parts& parts = f.parts;
  parts.op().leave_open(!is_float(parts.dtype(f.x)),
                        "Shrink: ONNX does not say how integers are shrunk by floats"_contested);
  const ValueId limit = f.attribute("lambd");
  const ValueId bias = f.attribute("bias");
  const ValueId upper =
      parts("Where", {parts("Greater", {f.x, limit}), parts("Sub", {f.x, bias}), f.number(0)});
  return parts("Where", {parts("Less", {f.x, parts("Neg", {limit})}), f.add(f.x, bias), upper});
}

template <ValueId (*Gate)(const Formula&)>
ValueId gated(const Formula& f) {
  OpCall& op = f.parts.op();
  op.require_same_dims(op.dims(0), op.dims(1), "the gate and the value");
  return f.times(Gate(f), f.parts.operand(1));
}

template <ValueId (*Define)(const Formula&)>
OpDef activation(std::string_view name, std::string_view attributes, int since, Traits traits = 0,
                 std::string_view signature = "T:float -> T") {
  return composite(
      name, signature, attributes, [](Parts& parts) { parts.yield({Define({parts})}); }, since,
      traits | kTrailing);
}

}  // namespace

OpList activation_ops() {
  return {
      activation<leaky_relu>("LeakyRelu", "alpha:float=0.01", 6),
      activation<elu>("Elu", "alpha:float=1", 6, kApproximated),
      activation<selu>("Selu", "alpha:float=1.67326319 gamma:float=1.05070102", 6, kApproximated),
      activation<celu>("Celu", "alpha:float=1", 12, kApproximated),
      activation<prelu>("PRelu", "", 7, kUnchecked, "T:float|index|u32|u64, T -> T"),
      activation<thresholded_relu>("ThresholdedRelu", "alpha:float=1", 10, kStep),
      activation<hard_sigmoid>("HardSigmoid", "alpha:float=0.2 beta:float=0.5", 6, kBounded),
      activation<hard_swish>("HardSwish", "", 14),
      activation<softsign>("Softsign", "", 1),
      activation<mish>("Mish", "", 18, kApproximated),
      activation<swish>("Swish", "alpha:float=1", 24, kApproximated),
      activation<gelu>("Gelu", "approximate:string=none", 20, kApproximated),
      activation<gated<swish>>("SwiGLU", "alpha:float=1", 28, kApproximated, "T:float, T -> T"),
      activation<gated<gelu>>("GeGLU", "approximate:string=none", 29, kApproximated, "T:float, T -> T"),
      activation<shrink>("Shrink", "bias:float=0 lambd:float=0.5", 9, kStep, "T:num -> T"),
  };
}

}  // namespace passproof
