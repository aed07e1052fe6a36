// Layers that take the state that their last call left, and return the next one.
#include <algorithm>
#include <cmath>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

void causal_conv(Parts& parts) {
  OpCall& op = parts.op();
  const Dims& data = op.dims(0, 3);
  const int64_t dilation = op.integer("dilation");
  check(dilation >= 1, "the dilation must be at least 1");
  const int64_t kept = fixed((op.dims(1, 3)[2] - 1) * dilation);
  op.require(kept >= 0, "the kernel is empty");
  op.require_same_dims(op.dims(1), {data[1], 1, op.dims(1)[2]}, "the weights and the channels");
  if (op.has(3))
    op.require_same_dims(op.dims(3), {data[0], data[1], kept}, "the state and what the kernel looks back on");
  const ValueId whole = op.has(3) ? parts("Concat", {parts.operand(3), parts.operand(0)}, {{"axis", 2}})
                                  : parts("Pad", {parts.operand(0), parts.list({0, 0, kept, 0, 0, 0})});
  op.contest_if_empty(0, "CausalConvWithState: the data has no elements"_contested);
  ValueId result = data[2] == 0 ? parts.operand(0)
                                : parts("Conv", {whole, parts.operand(1), parts.operand(2)},
                                        {{"group", fixed(data[1])}, {"dilations", Ints{dilation}}});
  if (op.choice("activation", {"none", "silu", "swish"}) > 0) result = parts("Swish", {result});
  parts.yield({result, kept == 0 ? parts.slice(whole, 2, 0, 0) : parts.slice(whole, 2, -kept, INT64_MAX)});
}

enum LinearOperand : uint8_t { kQueries, kKeys, kValues, kFirstState, kDecay, kRate };

struct LinearHeads {
  int64_t queries;
  int64_t keys;
  int64_t values;
  int64_t results;

  explicit LinearHeads(const OpCall& op)
      : queries(op.integer("q_num_heads")),
        keys(op.integer("kv_num_heads")),
        values(op.integer("v_num_heads") == 0 ? keys : op.integer("v_num_heads")),
        results(std::max(queries, values)) {
    check(queries >= 1 && keys >= 1 && values >= 1 && queries % keys == 0 && values % keys == 0 &&
              (op.integer("v_num_heads") == 0 || queries == keys),
          "the numbers of heads do not fit together");
  }
};

void linear_attention_shape(OpCall& op) {
  const LinearHeads heads(op);
  const int rule = op.choice("update_rule", {"linear", "gated", "delta", "gated_delta"});
  check(op.has(kDecay) == (rule % 2 == 1) && op.has(kRate) == (rule >= 2),
        "decay and beta do not fit the update rule");
  op.result(1).type.dtype = op.dtype(op.has(kFirstState) ? kFirstState : kQueries);
  if (op.result_count() > 2) op.result(2).type.dtype = op.result(1).type.dtype;
  const Dim batch = op.dims(kQueries, 3)[0];
  const Dim steps = op.dims(kQueries)[1];
  const Dim key_size = floor_div(op.dims(kQueries)[2], heads.queries);
  const Dim value_size = floor_div(op.dims(kValues, 3)[2], heads.values);
  const auto require_width = [&](int slot, const Dim& width) {
    op.require_same_dims(op.dims(slot), {batch, steps, width}, "an operand and its place in the layer");
  };
  require_width(kQueries, key_size * heads.queries);
  require_width(kKeys, key_size * heads.keys);
  require_width(kValues, value_size * heads.values);
  if (op.has(kDecay))
    require_width(kDecay,
                  fixed(op.dims(kDecay, 3)[2]) == heads.values ? heads.values : key_size * heads.values);
  if (op.has(kRate)) require_width(kRate, fixed(op.dims(kRate, 3)[2]) == 1 ? 1 : heads.values);
  if (op.has(kFirstState))
    op.require_same_dims(op.dims(kFirstState), {batch, heads.values, key_size, value_size},
                         "the state and the heads");
  op.set_dims(0, {batch, steps, value_size * heads.results});
  op.set_dims(1, {batch, heads.values, key_size, value_size});
  op.set_dims(2, {batch, steps, heads.values, key_size, value_size});
}

/// One head of one sequence. Its state is a matrix of key features by value features.
void run_linear_head(OpCall& op, const LinearHeads& heads, int64_t sequence, int64_t head) {
  const auto [rows, columns] = std::pair(op.out(1).shape()[2], op.out(1).shape()[3]);
  const int64_t steps = op.out().shape()[1];
  const double scale = op.real("scale") != 0 ? op.real("scale") : 1 / std::sqrt(static_cast<double>(rows));
  std::vector<double> state(rows * columns);
  const int64_t place = (sequence * heads.values + head) * rows * columns;
  if (op.has(kFirstState)) op.in(kFirstState).load(place, 1, rows * columns, state.data());
  for (int64_t step = sequence * steps; step < (sequence + 1) * steps; ++step) {
    // An operand with fewer features than `count` shares each among neighbours.
    const auto read = [&](int slot, int64_t feature, int64_t count) {
      const int64_t width = op.in(slot).shape()[2];
      return op.in(slot).real(step * width + feature / (count / width));
    };
    const auto key = [&](int slot, int64_t own, int64_t i) {
      return op.in(slot).real(step * op.in(slot).shape()[2] + own * rows + i);
    };
    const auto recalled = [&](int slot, int64_t own, int64_t j) {
      double total = 0;
      for (int64_t i = 0; i < rows; ++i) total += key(slot, own, i) * state[i * columns + j];
      return total;
    };
    const int64_t key_head = head / (heads.values / heads.keys);
    for (int64_t at = 0; op.has(kDecay) && at < rows * columns; ++at)
      state[at] *= std::exp(read(kDecay, head * rows + at / columns, heads.values * rows));
    for (int64_t j = 0; j < columns; ++j) {
      double value = read(kValues, head * columns + j, heads.values * columns);
      if (op.has(kRate)) value = read(kRate, head, heads.values) * (value - recalled(kKeys, key_head, j));
      for (int64_t i = 0; i < rows; ++i) state[i * columns + j] += key(kKeys, key_head, i) * value;
      for (int64_t reader = head * (heads.results / heads.values);
           reader < (head + 1) * (heads.results / heads.values); ++reader)
        op.out().set((step * heads.results + reader) * columns + j,
                     scale * recalled(kQueries, reader / (heads.results / heads.queries), j));
    }
    if (op.result_count() > 2)
      op.out(2).store((step * heads.values + head) * rows * columns, rows * columns, state.data());
  }
  op.out(1).store(place, rows * columns, state.data());
}

void linear_attention(OpCall& op) {
  const LinearHeads heads(op);
  op.spend(op.out().size(), 64 * op.out(1).shape()[2]);
  for (int64_t i = 0; op.out(1).size() > 0 && i < op.out().shape()[0] * heads.values; ++i)
    run_linear_head(op, heads, i / heads.values, i % heads.values);
}

}  // namespace

OpList stateful_layer_ops() {
  return {
      composite("CausalConvWithState", "T:float, T, T?, T? -> T, T",
                "activation:string=none dilation:int=1@29+", causal_conv, 27, kFused | kUnchecked),
      {"LinearAttention", "T:float, T, T, float?, T?, T? -> T, _, _?",
       "chunk_size:int=64 kv_num_heads:int q_num_heads:int scale:float=0 update_rule:string=gated_delta "
       "v_num_heads:int=0@29+",
       linear_attention_shape, linear_attention, kRounds | kUnchecked | kNeedsElements, 27},
  };
}

}  // namespace passproof
