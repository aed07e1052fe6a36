// Attention and rotary embeddings, defined by their parts.

#include <array>
#include <cmath>
#include <set>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/softmax.h"

namespace passproof {
namespace {

enum AttentionOperand : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };

/// To [batch, head, position, feature], from that or from [batch, position, head * feature].
ValueId split_heads(Parts& parts, int slot, std::string_view head_count) {
  OpCall& op = parts.op();
  const ValueId data = parts.operand(slot);
  op.require(op.rank(slot) == op.rank(0) && (op.rank(0) == 3 || op.rank(0) == 4),
             "the operands must all have rank 3, or all rank 4");
  if (op.rank(slot) == 4) {
    if (op.has(head_count) && op.integer(head_count) != 0)
      op.contest_unequal(
          op.dims(slot)[1], op.integer(head_count),
          "Attention, RotaryEmbedding: the stated number of heads is not that of the data"_contested);
    return data;
  }
  check(op.integer(head_count) >= 1, "'{}' must be at least 1", head_count);
  const ValueId heads = parts.list({op.integer(head_count)});
  const ValueId size = parts("Div", {parts.shape(data, 2, 3), heads});
  return parts.transpose(parts.reshape(data, {parts.shape(data, 0, 2), heads, size}), {0, 2, 1, 3});
}

ValueId merge_heads(Parts& parts, ValueId data) {
  if (parts.op().rank(0) == 4) return data;
  const ValueId by_position = parts.transpose(data, {0, 2, 1, 3});
  const ValueId width = parts("Mul", {parts.shape(data, 1, 2), parts.shape(data, 3, 4)});
  return parts.reshape(by_position, {parts.shape(by_position, 0, 2), width});
}

/// Consecutive query heads share one key or value head.
ValueId shared_among(Parts& parts, ValueId query, ValueId data) {
  if (parts.dims(data)[1] == parts.dims(query)[1]) return data;
  const ValueId heads = parts.shape(query, 1, 2);
  const ValueId repeats =
      parts("Concat", {parts("Div", {heads, parts.shape(data, 1, 2)}), parts.list({1, 1})}, {{"axis", 0}});
  const ValueId repeated = parts("Expand", {parts.unsqueeze(data, {2}), repeats});
  return parts.reshape(repeated, {parts.shape(data, 0, 1), heads, parts.shape(data, 2, 4)});
}

/// The mask, as long as the keys. From opset 24 on, a short one excludes those beyond its end.
ValueId whole_mask(Parts& parts, ValueId scores) {
  OpCall& op = parts.op();
  if (!op.node().is_borrowed) op.beware_of({kMask, false});
  op.contest(
      hides_a_row(op.operand(kMask).value, op.flag("is_causal"), false),
      "Attention: a row of the mask may be the lowest float throughout, for which onnxruntime gives zeros"_contested);
  const bool selects = op.dtype(kMask) == DType::Bool;
  ValueId mask = selects ? parts.operand(kMask) : parts.cast(parts.operand(kMask), parts.dtype(scores));
  op.require(op.rank(kMask) >= 1, "the mask is a scalar");
  const Contested& short_mask =
      "Attention: the mask is stretched along the queries or the keys, which onnxruntime refuses"_contested;
  op.contest(op.rank(kMask) < 2, short_mask);
  if (op.rank(kMask) >= 2) op.contest_unequal(op.dims(kMask).end()[-2], parts.dims(scores)[2], short_mask);
  if (op.opset() < 25 || op.dims(kMask).back().most() <= 1)
    op.contest_unequal(op.dims(kMask).back(), parts.dims(scores)[3], short_mask);
  if (op.opset() >= 24 && op.dims(kMask).back() != parts.dims(scores)[3]) {
    const ValueId missing = parts("Sub", {parts.shape(scores, 3, 4), parts.shape(mask, -1, op.rank(kMask))});
    op.require_at_least(parts.dims(scores)[3] - op.dims(kMask).back(), 0,
                        "the keys' lead over the mask in length");
    mask = parts("Pad", {mask, parts("Concat", {parts.list({0}), missing}, {{"axis", 0}}),
                         parts.number(selects ? 0 : -HUGE_VAL, mask), parts.list({-1})});
  }
  op.require_stretches(parts.dims(mask), parts.dims(scores), "the mask");
  return mask;
}

/// Conditions under which a query does not see a key, because of where the two stand.
std::vector<ValueId> out_of_sight(Parts& parts, ValueId scores) {
  OpCall& op = parts.op();
  const int64_t left = op.integer("left_window_size");
  const int64_t right = op.flag("is_causal") ? 0 : op.integer("right_window_size");
  check(left >= -1 && op.integer("right_window_size") >= -1, "a window's size must be at least -1");
  std::vector<ValueId> conditions;
  ValueId offset = op.has(kPastKey) ? parts.shape(parts.operand(kPastKey), 2, 3) : kNone;
  if (op.has(kKeyLengths)) {
    check(!op.has(kPastKey), "key lengths cannot be combined with past keys");
    op.require_same_dims(op.dims(kKeyLengths), {parts.dims(scores)[0]}, "the key lengths and the batch");
    const Tensor& given = op.operand(kKeyLengths).value;
    if (!given) op.may_fail();
    for (const int64_t length : given ? given.indices() : Ints{}) {
      op.require(length >= 0, "a key length is negative");
      op.require_at_least(parts.dims(scores)[3], length, "the number of keys");
    }
    const ValueId lengths = parts.unsqueeze(parts.operand(kKeyLengths), {1, 2, 3});
    conditions.push_back(parts("GreaterOrEqual", {parts.positions(scores, 3), lengths}));
    offset = parts("Sub", {lengths, parts.shape(scores, 2, 3)});
  }
  if (left < 0 && right < 0) return conditions;
  ValueId queries = parts.unsqueeze(parts.positions(scores, 2), {1});
  if (offset != kNone) queries = parts("Add", {queries, offset});
  const ValueId lead = parts("Sub", {parts.positions(scores, 3), queries});
  if (left >= 0) conditions.push_back(parts("Less", {lead, parts.integer(-left)}));
  if (right >= 0) conditions.push_back(parts("Greater", {lead, parts.integer(right)}));
  return conditions;
}

/// Returns the scores with a float mask added, and where they are masked; kNone if nothing could be.
std::pair<ValueId, ValueId> masked(Parts& parts, ValueId scores) {
  std::vector<ValueId> conditions = out_of_sight(parts, scores);
  if (parts.op().has(kMask)) {
    const ValueId mask = whole_mask(parts, scores);
    const bool selects = parts.dtype(mask) == DType::Bool;
    conditions.push_back(selects ? parts("Not", {mask}) : parts.constant(Tensor(DType::Bool, {})));
    if (!selects) scores = parts("Add", {scores, mask});
  }
  ValueId any = kNone;
  for (const ValueId condition : conditions) any = any == kNone ? condition : parts("Or", {any, condition});
  return {scores, any};
}

void attention(Parts& parts) {
  OpCall& op = parts.op();
  check(op.has(kPastKey) == op.has(kPastValue), "past keys and past values come together");
  // It reads a symbolic size as 0.
  const auto is_symbolic = [&](int slot, int axis) {
    return op.has(slot) && axis >= 0 && axis < op.rank(slot) && !op.dims(slot)[axis].is_constant();
  };
  op.mislead_loader(
      (op.rank(kValue) == 3 && is_symbolic(kValue, 2)) ||
      (op.result_count() > 1 && (is_symbolic(kKey, op.rank(kKey) - 2) || is_symbolic(kPastKey, 2) ||
                                 is_symbolic(kKey, op.rank(kKey) - 1) || is_symbolic(kValue, 3))));
  for (const int slot : {kQuery, kKey, kValue})
    op.contest_if_empty(slot, "Attention: there are no queries, keys or values"_contested);
  op.contest(op.result_count() == 2 ||
                 (op.has(kPastKey) ? op.result_count() < 3 : op.has(kKeyLengths) && op.result_count() > 1),
             "Attention: a past comes without the whole present, or the present with key lengths"_contested);
  op.contest((op.has("scale") && !(op.real("scale") > 0)) || op.real("softcap") < 0,
             "Attention: the scale is not positive, or the cap is negative"_contested);
  op.leave_open(op.has("softmax_precision") &&
                    !std::set<int64_t>{1, 10, 11, 16}.contains(op.integer("softmax_precision")),
                "Attention: softmax_precision is no float type"_contested);
  op.contest(op.rank(kQuery) == 4 && op.opset() >= 25 && (op.has("q_num_heads") || op.has("kv_num_heads")),
             "Attention: from opset 25 on, the number of heads is stated for data of rank 4"_contested);
  const int64_t shown_stage = op.integer("qk_matmul_output_mode");
  op.leave_open(shown_stage < 0 || shown_stage > 3,
                "Attention: qk_matmul_output_mode is not from 0 to 3"_contested);
  op.contest(op.dtype(kValue) != op.dtype(kQuery),
             "Attention: the values have another type than the queries"_contested);
  const auto with_past = [&](int past, ValueId present) {
    return op.has(past) ? parts("Concat", {parts.operand(past), present}, {{"axis", 2}}) : present;
  };
  const ValueId query = split_heads(parts, kQuery, "q_num_heads");
  const ValueId key = with_past(kPastKey, split_heads(parts, kKey, "kv_num_heads"));
  const ValueId value = with_past(kPastValue, split_heads(parts, kValue, "kv_num_heads"));

  for (const ValueId data : {key, value})
    op.require_equal(parts.dims(data)[0], parts.dims(query)[0], "the batch sizes");
  op.require_equal(parts.dims(key)[1], parts.dims(value)[1], "the heads of the keys and of the values");
  const Dim new_keys = op.dims(kKey).end()[-2];
  if (op.has(kPastKey) && op.flag("is_causal") && new_keys != 1 && new_keys != parts.dims(query)[2])
    op.contest_below(
        parts.dims(query)[2], 2,
        "Attention: one causal query follows a past and several new keys, all of which onnxruntime lets it see"_contested);
  // Runtimes round halves only at the end.
  const DType wide = op.dtype(0) == DType::F64 ? DType::F64 : DType::F32;
  const ValueId product =
      parts("MatMul", {parts.cast(query, wide),
                       parts.transpose(shared_among(parts, query, parts.cast(key, wide)), {0, 1, 3, 2})});
  const ValueId scores =
      op.has("scale") ? parts("Mul", {product, parts.number(op.real("scale"), product)})
                      : parts("Div", {product, parts("Sqrt", {parts.cast(parts.shape(query, 3, 4), wide)})});
  ValueId capped = scores;
  if (op.real("softcap") > 0) {
    const ValueId cap = parts.number(op.real("softcap"), scores);
    capped = parts("Mul", {parts("Tanh", {parts("Div", {scores, cap})}), cap});
  }
  op.contest(
      op.result_count() > 3 && op.integer("qk_matmul_output_mode") == 2,
      "Attention: the masked scores are a result, where onnxruntime has the lowest number for minus infinity"_contested);
  const auto [biased, hidden] = masked(parts, capped);
  const ValueId precise = parts.cast(
      biased, op.has("softmax_precision") ? dtype_numbered(op.integer("softmax_precision")) : wide);
  // onnxruntime's own operators, which borrow this one, give NaN for a row without keys.
  const ValueId weights = parts.cast(
      hidden == kNone
          ? parts("Softmax", {precise})
          : parts("MaskedSoftmax", {precise, hidden},
                  {{"empty_rows",
                    static_cast<int64_t>(op.node().is_borrowed ? EmptyRows::NoValue : EmptyRows::Zeros)}}),
      wide);
  const ValueId mixed = parts("MatMul", {weights, parts.cast(shared_among(parts, query, value), wide)});
  const ValueId shown = shown_stage == 2 && hidden != kNone
                            ? parts("Where", {hidden, parts.number(-HUGE_VAL, biased), biased})
                            : std::array{scores, capped, biased, weights}[shown_stage];
  parts.yield(
      {parts.cast(merge_heads(parts, mixed), op.dtype(0)), key, value, parts.cast(shown, op.dtype(0))});
}

void rotary_embedding(Parts& parts) {
  OpCall& op = parts.op();
  const ValueId data = split_heads(parts, 0, "num_heads");
  const int64_t size = fixed(parts.dims(data)[3]);
  const int64_t rotated = op.integer("rotary_embedding_dim") == 0 ? size : op.integer("rotary_embedding_dim");
  op.require(rotated >= 0 && rotated <= size && rotated % 2 == 0,
             "{} of {} features cannot be rotated in pairs", rotated, size);
  op.require_same_dims(op.dims(1), op.dims(2), "the two caches");
  if (op.has(3))
    op.contest_below(op.dims(1, 2)[0], parts.dims(data)[2],
                     "RotaryEmbedding: the sequence is longer than the caches"_contested);
  const auto per_position = [&](int slot) {
    const ValueId table =
        op.has(3) ? parts("Gather", {parts.operand(slot), parts.without_wrapping(parts.operand(3))})
                  : parts.operand(slot);
    op.require_same_dims(parts.dims(table), {parts.dims(data)[0], parts.dims(data)[2], rotated / 2},
                         "a cache and the data");
    return parts.unsqueeze(table, {1});
  };
  const ValueId cosine = per_position(1);
  const ValueId sine = per_position(2);
  const bool interleaved = op.flag("interleaved");
  const ValueId x = interleaved ? parts.slice(data, 3, 0, rotated, 2) : parts.slice(data, 3, 0, rotated / 2);
  const ValueId y =
      interleaved ? parts.slice(data, 3, 1, rotated, 2) : parts.slice(data, 3, rotated / 2, rotated);
  const ValueId new_x = parts("Sub", {parts("Mul", {cosine, x}), parts("Mul", {sine, y})});
  const ValueId new_y = parts("Add", {parts("Mul", {sine, x}), parts("Mul", {cosine, y})});

  const int64_t pair_axis = interleaved ? 4 : 3;
  const ValueId pairs =
      parts("Concat", {parts.unsqueeze(new_x, {pair_axis}), parts.unsqueeze(new_y, {pair_axis})},
            {{"axis", pair_axis}});
  const ValueId turned = parts.reshape(pairs, {parts.shape(data, 0, 3), parts.list({rotated})});
  parts.yield(
      {merge_heads(parts, parts("Concat", {turned, parts.slice(data, 3, rotated, size)}, {{"axis", 3}}))});
}

}  // namespace

OpList attention_ops() {
  return {
      changed_in(
          25,
          composite(
              "Attention", "T:float, T, V:float, any?, T?, V?, i64?@24+ -> T, T?, V?, T?",
              "is_causal:int=0 kv_num_heads:int? q_num_heads:int? qk_matmul_output_mode:int=0 scale:float? "
              "softcap:float=0 softmax_precision:int? left_window_size:int=-1@25+ "
              "right_window_size:int=-1@25+",
              attention, 23, kFused | kUnchecked)),
      composite("RotaryEmbedding", "T:float, T, T, i64? -> T",
                "interleaved:int=0 num_heads:int? rotary_embedding_dim:int=0", rotary_embedding, 23,
                kFused | kUnchecked | kNeedsElements),
  };
}

}  // namespace passproof
