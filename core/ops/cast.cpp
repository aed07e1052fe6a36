// Changes of element type.

#include "core/ops/families.h"
#include "core/ops/kernel.h"
#include "core/ops/parts.h"

namespace passproof {
namespace {

void cast_shape(OpCall& op) {
  op.result(0).type.dtype = dtype_from_onnx(op.integer("to"));
  same_shape(op);
}

// Storing an element rounds it, wraps it or finds it undefined, which is all that a cast does.
constexpr auto kUnchanged = [](auto value) { return value; };

void follow_cast(OpCall& op) {
  if (op.result(0).type.dtype == DType::Bool) return;
  follow_elementwise(op, [](std::span<const Dim> x) { return x[0]; });
}

void cast_like(Parts& parts) { parts.yield({parts.cast(parts.operand(0), parts.dtype(parts.operand(1)))}); }

void bit_cast_shape(OpCall& op) {
  cast_shape(op);
  const int from = byte_width(op.dtype(0));
  const int to = byte_width(op.result(0).type.dtype);
  check(from == to || from == 0 || to == 0, "the two types must have the same width");
}

void bit_cast(OpCall& op) { op.in(0).bytes().copy(op.out().mutable_bytes(), op.out().bytes().size()); }

}  // namespace

OpList cast_ops() {
  return {
      {"Cast", "any -> _", "to:int! saturate:int=1@19+ round_mode:string=up@24+", cast_shape,
       on_numbers<kUnchanged>, kElementwise, 6, nullptr, follow_cast},
      composite("CastLike", "any, T:any~ -> T", "saturate:int=1@19+ round_mode:string=up@24+", cast_like, 15),
      {"BitCast", "any -> _", "to:int!", bit_cast_shape, bit_cast, kElementwise, 26},
  };
}

}  // namespace passproof
