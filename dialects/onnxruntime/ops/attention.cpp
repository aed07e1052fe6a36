// onnxruntime's attention operators, defined by ONNX's. They mean what its CPU kernels compute.
#include <algorithm>
#include <cmath>

#include "core/prim/softmax.h"
#include "dialects/onnxruntime/ops/vendor.h"

namespace passproof {
namespace {

int64_t head_count(const OpCall& op, std::string_view attribute = "num_heads") {
  check(op.integer(attribute) >= 1, "'{}' must be at least 1", attribute);
  return op.integer(attribute);
}

/// From [batch, position, head * feature] to [batch, head, position, feature].
ValueId by_head(Parts& parts, ValueId data, int64_t heads) {
  OpCall::require(parts.rank(data) == 3, "queries, keys and values must have rank 3");
  const ValueId size = parts("Div", {parts.shape(data, 2, 3), parts.list({heads})});
  return parts.transpose(parts.reshape(data, {parts.shape(data, 0, 2), parts.list({heads}), size}),
                         {0, 2, 1, 3});
}

ValueId by_position(Parts& parts, ValueId data) {
  const ValueId moved = parts.transpose(data, {0, 2, 1, 3});
  return parts.reshape(
      moved, {parts.shape(moved, 0, 2), parts("Mul", {parts.shape(data, 1, 2), parts.shape(data, 3, 4)})});
}

/// Operands of ONNX's Attention, by head.
struct Layer {
  ValueId query;
  ValueId key;
  ValueId value;
  ValueId bias = kNone;
  ValueId past_key = kNone;
  ValueId past_value = kNone;
};

/// Returns the result by position, and all keys and values.
std::vector<ValueId> attend(Parts& parts, const Layer& layer, Attributes attributes) {
  const OpCall& op = parts.op();
  if (op.real("scale") != 0) attributes["scale"] = static_cast<float>(op.real("scale"));
  std::vector<ValueId> results = parts.borrowed(
      "Attention", {layer.query, layer.key, layer.value, layer.bias, layer.past_key, layer.past_value}, 3,
      std::move(attributes));
  results[0] = by_position(parts, results[0]);
  return results;
}

/// Which keys a mask keeps. It holds a flag for each, or the lengths, or the ends and then the starts.
ValueId kept_keys(Parts& parts, int slot, ValueId total, const Dims& queries) {
  OpCall& op = parts.op();
  const Dim& batch = queries[0];
  const ValueId mask = parts.operand(slot);
  if (op.rank(slot) == 2 || op.rank(slot) == 3) {
    op.require_equal(op.dims(slot)[0], batch, "the batch sizes of the mask and of the data");
    if (op.rank(slot) == 3)
      op.require_equal(op.dims(slot)[1], queries[2], "the rows of the mask and the queries");
    return parts.unsqueeze(parts("Greater", {mask, parts.number(0, mask)}),
                           axes_between(1, 5 - op.rank(slot)));
  }
  if (op.rank(slot) != 1) throw Unsupported("a mask of rank {}", op.rank(slot));
  const Tensor& given = op.operand(slot).value;
  for (const int64_t bound : given ? given.indices() : Ints{})
    op.require(bound >= 0, "a length, a start or an end is negative");
  if (!given && op.dims(slot)[0] != batch) op.may_fail();
  const ValueId keys =
      parts("Range", {parts.integer(0), parts.reshape(total, {parts.list({})}), parts.integer(1)});
  const auto bounds = [&](ValueId list) { return parts.unsqueeze(parts.cast(list, DType::I64), {1, 2, 3}); };
  if (op.dims(slot)[0] != batch * 2) {
    if (op.dims(slot)[0] != batch && !never_equal(op.dims(slot)[0], batch * 2)) throw NotStatic();
    op.require_equal(op.dims(slot)[0], batch, "the number of lengths and the batch size");
    return parts("Less", {keys, bounds(mask)});
  }
  const std::vector<ValueId> halves = parts.several("Split", {mask}, 2, {{"num_outputs", 2}});
  return parts(
      "And", {parts("Less", {keys, bounds(halves[0])}), parts("GreaterOrEqual", {keys, bounds(halves[1])})});
}

/// These kernels hide a later key by the lowest float, which is no lower than a bias that hides the others.
void beware_of_later_keys(OpCall& op, int bias_slot) {
  op.beware_of({bias_slot, true});
  op.contest(
      hides_a_row(op.operand(bias_slot).value, true, true),
      "Attention of onnxruntime: it is causal, and a bias of the lowest float or less may hide all that a query sees"_contested);
}

/// A mask does not hide a key, but adds `mask_filter_value` to its score.
std::vector<ValueId> attend_with_mask(Parts& parts, Layer layer, int mask_slot, int bias_slot) {
  OpCall& op = parts.op();
  ValueId total = parts.shape(layer.key, 2, 3);
  Dim key_count = parts.dims(layer.key)[2];
  if (layer.past_key != kNone) {
    OpCall::require(parts.rank(layer.past_key) == 4, "past keys must have rank 4");
    total = parts("Add", {parts.shape(layer.past_key, 2, 3), total});
    key_count = key_count + parts.dims(layer.past_key)[2];
  }
  // Only a mask has a use for it.
  op.note_read("mask_filter_value");
  for (const ValueId data : {layer.query, layer.key, layer.value}) {
    for (const Dim& size : parts.dims(data))
      op.contest_below(size, 1, "Attention: there are no queries, keys or values"_contested);
  }
  const Dim queries = parts.dims(layer.query)[2];
  // A single query sees every key.
  const bool is_causal = op.flag("unidirectional") && queries != 1;
  op.leave_open(
      is_causal && queries != parts.dims(layer.key)[2],
      "MultiHeadAttention: it is unidirectional, and the queries may not be as many as the new keys"_contested);
  if (op.has(bias_slot)) {
    op.require_equal(op.dims(bias_slot, 4)[2], parts.dims(layer.query)[2],
                     "the rows of the bias and the queries");
    op.require_equal(op.dims(bias_slot)[3], key_count, "the columns of the bias and the keys");
    layer.bias = parts.operand(bias_slot);
    if (is_causal) beware_of_later_keys(op, bias_slot);
  }
  if (op.has(mask_slot)) {
    const ValueId kept = kept_keys(parts, mask_slot, total, parts.dims(layer.query));
    op.require_equal(parts.dims(kept).back(), key_count, "the lengths of the mask and of the keys");
    if (is_causal && op.real("mask_filter_value") <= -largest_finite(parts.dtype(layer.query))) {
      op.beware_of({kNone, true});
      const Tensor& shown = parts.fact(kept).value;
      op.contest(
          shown && std::ranges::count(shown.indices(), 0) > 0,
          "Attention of onnxruntime: it is causal, and its mask_filter_value is the lowest float or less"_contested);
    }
    const ValueId penalty = parts("Where", {kept, parts.number(0, layer.query),
                                            parts.number(op.real("mask_filter_value"), layer.query)});
    layer.bias = layer.bias == kNone ? penalty : parts("Add", {layer.bias, penalty});
  }
  return attend(parts, layer, {{"is_causal", is_causal ? 1 : 0}});
}

void projected_attention(Parts& parts) {
  enum Operand : uint8_t { kData, kWeights, kBias, kMask, kPast, kScoreBias, kPastLength };
  OpCall& op = parts.op();
  if (op.flag("do_rotary") || op.flag("past_present_share_buffer") || op.has(kPastLength))
    throw Unsupported("rotary embeddings or a shared buffer");
  // It takes the width from the bias, and reads a symbolic one as 0.
  op.mislead_loader(op.has(kBias) && !product(op.dims(kBias)).is_constant());
  const int64_t width = fixed(op.dims(kWeights, 2)[1]);
  const Ints widths = op.ints("qkv_hidden_sizes", Ints(3, width / 3));
  op.require(widths.size() == 3 && std::ranges::min(widths) > 0 && std::ranges::max(widths) < width &&
                 widths[0] + widths[1] + widths[2] == width,
             "the weights do not split into queries, keys and values");
  if (op.has(kBias)) op.require_same_dims(op.dims(kBias), {width}, "the bias and the weights");
  std::vector<ValueId> projections;
  for (int64_t start = 0; const int64_t own : widths) {
    ValueId projection =
        parts("MatMul", {parts.operand(kData), parts.slice(parts.operand(kWeights), 1, start, start + own)});
    if (op.has(kBias))
      projection = parts("Add", {projection, parts.slice(parts.operand(kBias), 0, start, start + own)});
    projections.push_back(by_head(parts, projection, head_count(op)));
    start += own;
  }
  Layer layer{projections[0], projections[1], projections[2]};
  op.require(widths[0] == widths[1], "the queries and the keys differ in width");
  if (op.has(kPast)) {
    op.require(op.result_count() == 2 && !op.has(kScoreBias),
               "a past needs the present, and allows no attention_bias");
    op.require_equal(op.dims(kPast, 5)[0], 2, "the past's first dimension and 2");
    layer.past_key = parts("Gather", {parts.operand(kPast), parts.integer(0)});
    layer.past_value = parts("Gather", {parts.operand(kPast), parts.integer(1)});
  }
  const std::vector<ValueId> results = attend_with_mask(parts, layer, kMask, kScoreBias);
  if (op.result_count() == 1) return parts.yield({results[0]});
  parts.yield(
      {results[0],
       parts("Concat", {parts.unsqueeze(results[1], {0}), parts.unsqueeze(results[2], {0})}, {{"axis", 0}})});
}

void multi_head_attention(Parts& parts) {
  enum Operand : uint8_t {
    kQuery,
    kKey,
    kValue,
    kBias,
    kMask,
    kScoreBias,
    kPastKey,
    kPastValue,
    kPastLength
  };
  OpCall& op = parts.op();
  if (!op.has(kKey) || !op.has(kValue) || op.operand_count() > kPastLength || op.result_count() > 3)
    throw Unsupported("packed operands, a shared buffer, or the scores as a result");
  op.leave_open(
      op.has(kPastKey) && op.result_count() < 3,
      "MultiHeadAttention: without the present among its results, onnxruntime ignores the past"_contested);
  op.require(op.rank(kKey) == op.rank(kValue), "the keys and the values differ in rank");
  if (op.rank(kKey) == 4) {
    op.require_same_dims(op.dims(kKey), op.dims(kValue), "keys and values that are split into heads");
    op.leave_open(
        op.has(kPastKey) || op.result_count() > 1,
        "MultiHeadAttention: keys that are split into heads come with a past or the present"_contested);
  }
  op.require(!op.has(kMask) || op.rank(kMask) != 1 || op.dims(kMask)[0] == op.dims(kQuery, 3)[0],
             "a list as the mask must have one length for each sequence");
  if (op.has(kPastKey) && op.has(kPastValue))
    op.require_same_dims(op.dims(kPastKey), op.dims(kPastValue), "the past keys and values");
  std::vector<ValueId> projections;
  int64_t start = 0;
  for (const int slot : {kQuery, kKey, kValue}) {
    ValueId projection = parts.operand(slot);
    const bool is_by_head = slot != kQuery && op.rank(slot) == 4;
    if (is_by_head && op.has(kBias)) throw Unsupported("a bias on keys that are split into heads");
    if (op.has(kBias)) {
      const int64_t end = start + fixed(op.dims(slot, 3)[2]);
      projection =
          parts("Add", {projection, parts.slice(parts.operand(kBias), 0, std::exchange(start, end), end)});
    }
    projections.push_back(is_by_head ? projection : by_head(parts, projection, head_count(op)));
    op.require_equal(op.dims(slot)[0], op.dims(kQuery)[0], "the batch sizes");
    op.require_equal(parts.dims(projections.back())[1], head_count(op),
                     "the heads of an operand and num_heads");
  }
  op.require_equal(parts.dims(projections[0])[3], parts.dims(projections[1])[3],
                   "the sizes of a query's and a key's heads");
  if (op.has(kBias)) op.require_same_dims(op.dims(kBias), {start}, "the bias and the widths");
  parts.yield(attend_with_mask(parts,
                               {projections[0], projections[1], projections[2], kNone,
                                parts.operand(kPastKey), parts.operand(kPastValue)},
                               kMask, kScoreBias));
}

/// `data` is by head, and the two tables are in `slot` and the next.
ValueId rotated(Parts& parts, ValueId data, ValueId positions, int slot, int64_t interleaved) {
  const int64_t features = 2 * fixed(parts.op().dims(slot, 2)[1]);
  return parts("RotaryEmbedding",
               {data, parts.operand(slot), parts.operand(slot + 1), parts.without_wrapping(positions)},
               {{"interleaved", interleaved}, {"rotary_embedding_dim", features}});
}

void vendor_rotary_embedding(Parts& parts) {
  OpCall& op = parts.op();
  if (op.flag("is_packed_batching") || op.real("scale") != 1) throw Unsupported("packed batches, or a scale");
  const int64_t features = 2 * fixed(op.dims(2, 2)[1]);
  op.require_same_dims(op.dims(2), op.dims(3), "the two tables");
  op.require(features > 0, "the tables are empty");
  const bool is_partial = op.integer("rotary_embedding_dim") != 0;
  if (is_partial && op.integer("rotary_embedding_dim") != features)
    throw Unsupported("tables that are wider than the rotation");
  op.require(!is_partial || op.integer("num_heads") > 0, "rotary_embedding_dim needs num_heads");
  ValueId data = parts.operand(0);
  if (op.rank(0) != 4)
    data = by_head(parts, data,
                   is_partial ? head_count(op) : std::max<int64_t>(fixed(op.dims(0, 3)[2]) / features, 1));
  if (!is_partial)
    op.require_equal(parts.dims(data)[3], features, "a head's size and twice the tables' width");
  if (op.integer("num_heads") != 0)
    op.require_equal(parts.dims(data)[1], op.integer("num_heads"), "the heads of the data and num_heads");
  ValueId positions = parts.operand(1);
  if (op.rank(1) < 2) {
    op.require_single(1);
    positions = parts("Expand", {parts("Add", {parts.positions(data, 2), positions}),
                                 parts("Concat", {parts.shape(data, 0, 1), parts.list({1})}, {{"axis", 0}})});
  } else {
    op.require_same_dims(op.dims(1), {parts.dims(data)[0], parts.dims(data)[2]},
                         "the positions and the data");
  }
  const ValueId result = rotated(parts, data, positions, 2, op.integer("interleaved"));
  parts.yield({op.rank(0) == 4 ? result : by_position(parts, result)});
}

enum GroupedOperand : uint8_t {
  kQueries,
  kKeys,
  kValues,
  kOldKeys,
  kOldValues,
  kLastKey,
  kTotalLength,
  kCosines,
  kSines,
  kPlaces,
  kAddend
};

Layer grouped_heads(Parts& parts) {
  const OpCall& op = parts.op();
  const int64_t heads = head_count(op);
  const int64_t shared = head_count(op, "kv_num_heads");
  check(op.has(kKeys) == op.has(kValues) && op.has(kOldKeys) == op.has(kOldValues),
        "keys and values come together");
  if (op.has(kKeys))
    return {by_head(parts, parts.operand(kQueries), heads), by_head(parts, parts.operand(kKeys), shared),
            by_head(parts, parts.operand(kValues), shared)};
  const ValueId all = by_head(parts, parts.operand(kQueries), heads + 2 * shared);
  const std::vector<ValueId> pieces =
      parts.several("Split", {all, parts.list({heads, shared, shared})}, 3, {{"axis", 1}});
  return {pieces[0], pieces[1], pieces[2]};
}

void require_what_the_kernel_takes(Parts& parts, const Layer& layer) {
  OpCall& op = parts.op();
  const Dims query = parts.dims(layer.query);
  for (const Dim& size : query) op.require_at_least(size, 1, "a dimension of the queries");
  for (const ValueId data : {layer.key, layer.value})
    op.require_same_dims(parts.dims(data), {query[0], head_count(op, "kv_num_heads"), query[2], query[3]},
                         "keys, values and queries");
  const bool rotates = op.flag("do_rotary");
  const bool has_tables = rotates || op.has(kCosines) || op.has(kSines);
  op.note_read("rotary_interleaved");
  op.require(fixed(query[3]) % (has_tables ? 16 : 8) == 0 &&
                 (!has_tables || fixed(op.dims(kCosines, 2)[1]) % 8 == 0),
             "a head must have a multiple of 8 features, and a rotation turn a multiple of 16");
  op.require(op.rank(kLastKey) >= 1, "the lengths are a scalar");
  op.require(op.rank(kTotalLength) <= 1, "the total length must be one number");
  const Dim total = op.scalar(kTotalLength);
  op.require_at_least(total - query[2], 0, "the total length, less the queries,");
  if (rotates)
    op.contest_below(op.dims(kCosines)[0], total,
                     "GroupQueryAttention: the rotary tables are shorter than the total length"_contested);
  op.require_equal(min(min(query[0], query[2]) - 1, total - query[2]), 0,
                   "with several queries after a past, the batch size and 1");
  if (op.has(kOldKeys)) {
    op.require_same_dims(op.dims(kOldKeys, 4), op.dims(kOldValues), "the past keys and values");
    op.require_at_least(op.dims(kOldKeys)[2] + query[2] - total, 0,
                        "the past and the new keys, less the total length,");
  }
  if (op.has(kAddend))
    op.require_same_dims({op.dims(kAddend, 4)[2], op.dims(kAddend)[3]}, {query[2], total},
                         "the bias and the scores");
  if (op.has(kPlaces))
    op.require_same_dims(op.dims(kPlaces), {query[0], query[2]}, "the positions and the queries");
  op.leave_open(
      rotates && op.has(kPlaces) && (query[2] != 1 || (query[0] != 1 && total.least() < 2)),
      "GroupQueryAttention: on a prompt, onnxruntime counts on from the first position and ignores the others"_contested);
  const Tensor& last_keys = op.operand(kLastKey).value;
  if (!last_keys) op.may_fail();
  for (int64_t at = 0; at < last_keys.size(); ++at) {
    op.require(last_keys.index(at) >= 0, "a sequence has no keys");
    op.require_at_least(total - 1, last_keys.index(at), "the last position");
    op.contest(op.integer("local_window_size") >= 0 && Dim(last_keys.index(at) + 1) != total && query[2] != 1,
               "GroupQueryAttention: a window may hold nothing but padding"_contested);
  }
}

// Each sequence of the batch has a past of its own length, after which the new keys and values are written.
void group_query_attention(Parts& parts) {
  OpCall& op = parts.op();
  if (op.operand_count() > kAddend + 1 || op.result_count() > 3 || op.integer("smooth_softmax") > 0 ||
      !op.flag("causal") || op.flag("sliding_window_cache") || op.text("k_quant_type") != "NONE" ||
      op.text("v_quant_type") != "NONE")
    throw Unsupported("sinks, norms, a quantized or sliding cache, or the scores as a result");
  op.leave_open(op.result_count() < 3, "GroupQueryAttention: the present is not among its results"_contested);
  Layer layer = grouped_heads(parts);
  op.require_equal(product(op.dims(kLastKey)), parts.dims(layer.query)[0],
                   "the number of lengths and the batch size");
  require_what_the_kernel_takes(parts, layer);
  const ValueId steps = parts.shape(layer.query, 2, 3);
  const ValueId total = parts.reshape(parts.cast(parts.operand(kTotalLength), DType::I64), {parts.list({1})});
  const ValueId lengths = parts(
      "Add",
      {parts.reshape(parts.cast(parts.operand(kLastKey), DType::I64), {parts.list({-1})}), parts.integer(1)});
  const ValueId past =
      parts("Where", {parts("Equal", {total, steps}), parts.integer(0), parts("Sub", {lengths, steps})});
  const ValueId positions = parts("Add", {parts.positions(layer.query, 2), parts.unsqueeze(past, {1})});
  for (ValueId* data : {&layer.query, &layer.key}) {
    if (op.flag("do_rotary"))
      *data = rotated(parts, *data, op.has(kPlaces) ? parts.operand(kPlaces) : positions, kCosines,
                      op.integer("rotary_interleaved"));
  }
  if (!op.has(kOldKeys))
    op.require_equal(op.scalar(kTotalLength), parts.dims(layer.query)[2],
                     "without a past, the total length and the queries");
  for (const auto& [slot, data] : {std::pair(kOldKeys, &layer.key), std::pair(kOldValues, &layer.value)}) {
    if (!op.has(slot)) continue;
    const ValueId old = parts.operand(slot);
    const ValueId is_past =
        parts("Less", {parts.unsqueeze(parts.positions(old, 2), {1}), parts.unsqueeze(past, {1, 2, 3})});
    const ValueId growth = parts("Max", {parts("Sub", {total, parts.shape(old, 2, 3)}), parts.integer(0)});
    const ValueId room =
        parts("Pad", {parts("Where", {is_past, old, parts.number(0, old)}),
                      parts("Concat", {parts.list({0}), growth}, {{"axis", 0}}), kNone, parts.list({2})});
    *data = parts("TensorScatter", {room, *data, past});
  }
  const ValueId keys = parts.positions(layer.key, 2);
  const ValueId age = parts("Sub", {parts.unsqueeze(positions, {1, 3}), keys});
  layer.bias = parts("And", {parts("GreaterOrEqual", {age, parts.integer(0)}),
                             parts("Less", {keys, parts.unsqueeze(lengths, {1, 2, 3})})});
  if (op.integer("local_window_size") >= 0)
    layer.bias =
        parts("And", {layer.bias, parts("Less", {age, parts.integer(op.integer("local_window_size"))})});
  if (op.has(kAddend)) {
    beware_of_later_keys(op, kAddend);
    const ValueId missing =
        parts("Concat", {parts.list({0}), parts("Sub", {parts.shape(keys, 0, 1), total})}, {{"axis", 0}});
    const ValueId addend = parts("Pad", {parts.operand(kAddend), missing, kNone, parts.list({3})});
    layer.bias = parts("Where", {layer.bias, addend, parts.number(-HUGE_VAL, addend)});
  }
  parts.yield(attend(parts, layer, {{"softcap", static_cast<float>(op.real("softcap"))}}));
}

}  // namespace

OpList onnxruntime_attention_ops() {
  return {
      vendor_op("Attention", "T:float, T, T?, i32?, T?, T?, i32? -> T, T?",
                "num_heads:int scale:float=0 mask_filter_value:float=-10000 unidirectional:int=0 "
                "qkv_hidden_sizes:ints? "
                "do_rotary:int=0 rotary_embedding_dim:int=0 past_present_share_buffer:int=0",
                projected_attention),
      vendor_op("MultiHeadAttention", "T:float, T?, T?, T?, i32?, T?, T?, T?, i32?, i32? -> T, T?, T?, _?",
                "num_heads:int scale:float=0 mask_filter_value:float=-10000 unidirectional:int=0",
                multi_head_attention),
      vendor_op(
          "GroupQueryAttention",
          "T:float, T?, T?, any?, any?, i32, i32!, T?, T?, i64?, T?, any?, any?, any?, any?, any?, any? -> "
          "T, _?, _?, _?",
          "num_heads:int kv_num_heads:int scale:float=0 softcap:float=0 causal:int=1 "
          "local_window_size:int=-1 "
          "do_rotary:int=0 rotary_interleaved:int=0 smooth_softmax:int=-1 qk_output:int=0 "
          "sliding_window_cache:int=0 "
          "k_quant_type:string=NONE v_quant_type:string=NONE kv_cache_bit_width:int? qk_norm_epsilon:float? "
          "q_norm_epsilon:float? k_norm_epsilon:float?",
          group_query_attention),
      vendor_op("RotaryEmbedding", "T:float, i64, T, T -> T",
                "interleaved:int=0 num_heads:int=0 rotary_embedding_dim:int=0 scale:float=1 "
                "is_packed_batching:int=0",
                vendor_rotary_embedding, kFused | kNeedsElements),
  };
}

}  // namespace passproof
