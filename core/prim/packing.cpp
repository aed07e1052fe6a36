// Small codes, packed into words from the lowest bit up.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

struct Packing {
  int axis;
  int64_t radix;
  int64_t group = 1;  ///< This many digits make one number.
  int64_t numbers = 1;
  int bits = 0;  ///< Of one number.
  int word_bits;

  Packing(const OpCall& op, DType word)
      : axis(normalize_axis(op.integer("axis"), op.rank(0))), word_bits(bit_width(word)) {
    check(op.has("bits") != op.has("radix") && op.has("radix") == op.has("group_size"),
          "it needs either bits, or radix and group_size");
    check(word == DType::U8 || word == DType::U32, "the words must be u8 or u32");
    radix =
        op.has("bits") ? int64_t{1} << std::clamp<int64_t>(op.integer("bits"), 0, 9) : op.integer("radix");
    if (op.has("group_size")) group = op.integer("group_size");
    check(radix >= 2 && radix <= 256 && group >= 1,
          "a code must have from 2 to 256 values, and a group at least one code");
    for (int64_t i = 0; i < group; ++i)
      check(!__builtin_mul_overflow(numbers, radix, &numbers), "a group does not fit in 63 bits");
    bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(numbers - 1)));
  }

  Dim words_for(const Dim& count) const { return ceil_div(ceil_div(count, group) * bits, word_bits); }
};

void pack_shape(OpCall& op) {
  const Packing packing(op, op.result(0).type.dtype = dtype_numbered(op.integer("output_type")));
  op.may_fail();
  Dims dims = op.dims(0);
  dims[packing.axis] = packing.words_for(dims[packing.axis]);
  op.set_dims(0, std::move(dims));
}

void pack(OpCall& op) {
  Tensor& out = op.out();
  const Packing packing(op, out.dtype());
  const Rows from(op.in(0).shape(), packing.axis);
  const Rows to(out.shape(), packing.axis);
  for (int64_t row = 0; row < from.count() && from.length > 0; ++row) {
    Wide pending = 0;
    for (int64_t next = 0, word = 0, held = 0; word < to.length;
         ++word, held -= packing.word_bits, pending >>= packing.word_bits) {
      for (; held < packing.word_bits; held += packing.bits, next += packing.group) {
        Wide number = 0;
        for (int64_t i = std::min(next + packing.group, from.length); i-- > next;) {
          const Wide code = op.in(0).integer(from.offset(row, i));
          op.require(code < packing.radix, "the code {} is not below {}", code, packing.radix);
          number = number * packing.radix + code;
        }
        pending += number << held;
      }
      out.set(to.offset(row, word), pending);
    }
  }
}

void unpack_shape(OpCall& op) {
  const Packing packing(op, op.dtype(0) == DType::Unknown ? DType::U8 : op.dtype(0));
  if (op.has("radix")) op.may_fail();
  Dims dims = op.dims(0);
  op.require_scalar(1);
  const Dim count = op.scalar(1, 0);
  op.require_equal(std::exchange(dims[packing.axis], count), packing.words_for(count),
                   "the words given and those needed");
  op.set_dims(0, std::move(dims));
}

void unpack(OpCall& op) {
  const Packing packing(op, op.dtype(0));
  const Rows from(op.in(0).shape(), packing.axis);
  const Rows to(op.out().shape(), packing.axis);
  for (int64_t row = 0; row < to.count() && to.length > 0; ++row) {
    Wide pending = 0;
    for (int64_t next = 0, word = 0, held = 0; next < to.length;
         held -= packing.bits, pending >>= packing.bits) {
      for (; held < packing.bits; held += packing.word_bits)
        pending += op.in(0).integer(from.offset(row, word++)) << held;
      auto number = static_cast<int64_t>(pending & ((Wide{1} << packing.bits) - 1));
      op.require(number < packing.numbers, "{} is no group of codes", number);
      for (const int64_t end = std::min(next + packing.group, to.length); next < end;
           ++next, number /= packing.radix)
        op.out().set(to.offset(row, next), number % packing.radix);
    }
  }
}

}  // namespace

OpList packing_ops() {
  return {
      {"Pack", "u8 -> _", "axis:int=-1 bits:int? group_size:int? output_type:int=2 radix:int?", pack_shape,
       pack, 0, 29},
      {"Unpack", "u8|u32, i64! -> u8", "axis:int=-1 bits:int? group_size:int? radix:int?", unpack_shape,
       unpack, 0, 29},
  };
}

}  // namespace passproof
