// Scaled dot-product attention, and its gradients.
#include <algorithm>
#include <cmath>

#include "core/prim/softmax.h"
#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

const Contested& kMisfit =
    "aten, attention: a tensor is empty, or has sizes that do not fit, which the fused kernel does not check"_contested;

/// Repeats each head of a key or a value for the queries that share it.
ValueId for_each_query(Call& call, ValueId shared, ValueId query) {
  const int heads = call.rank(shared) - 3;
  const bool may_share = !call.has("enable_gqa") || call.flag("enable_gqa");
  if (!may_share || heads < 0 || call.rank(query) != call.rank(shared) ||
      call.dims(shared)[heads] == call.dims(query)[heads])
    return shared;
  call.op().leave_open(call.dims(shared)[heads] == Dim(0), kMisfit);
  const ValueId wanted = call->shape(query, heads, heads + 1);
  const ValueId copies = call("Div", {wanted, call->shape(shared, heads, heads + 1)});
  const ValueId spread =
      call("Expand", {call->unsqueeze(shared, {heads + 1}), call.concat({copies, call.list({1, 1})}, 0)});
  return call.reshape(spread,
                      {call->shape(shared, 0, heads), wanted, call->shape(shared, heads + 1, heads + 3)});
}

bool drops_weights(const Node& node) {
  const auto share = node.attributes.find("dropout_p");
  return operand_named(node, "dropout_p") != kNone ||
         (share != node.attributes.end() && number_of(share->second).real(0) != 0);
}

void require_fit(Call& call, const Dim& a, const Dim& b) {
  call.op().leave_open(a.is_constant() && b.is_constant() && a != b, kMisfit);
  call.op().contest_unequal(a, b, kMisfit);
}

void require_what_flash_attention_takes(Call& call) {
  OpCall& op = call.op();
  const Dims query = call.dims(call.tensor("query"));
  const Dims key = call.dims(call.tensor("key"));
  OpCall::require(query.size() == 4 && key.size() == 4, "'query' and 'key' need four dimensions");
  require_fit(call, key[0], query[0]);
  const Dims value = call.dims(call.tensor("value"));
  OpCall::require(value.size() == 4, "'value' needs four dimensions");
  for (size_t axis = 0; axis < 4; ++axis) {
    require_fit(call, value[axis], key[axis]);
    op.contest_below(query[axis], 1, kMisfit);
    op.contest_below(key[axis], 1, kMisfit);
  }
  op.require_at_least(query[1] - key[1], 0, "the heads of 'query', less those of 'key',");
  op.leave_open(query[1].is_constant() && key[1].is_constant() && key[1] != Dim(0) &&
                    query[1].constant() % key[1].constant() != 0,
                kMisfit);
  if (!call.has("attn_mask")) return;
  const ValueId mask = call.tensor("attn_mask");
  op.leave_open(std::ranges::count(call.dims(mask), Dim(0)) > 0, kMisfit);
  OpCall::require(call.dtype(mask) != DType::Bool && (call.rank(mask) == 2 || call.rank(mask) == 4),
                  "'attn_mask' must hold floats, in two or four dimensions");
}

ValueId transposed(Call& call, ValueId x) { return call.move_axis(x, call.rank(x) - 1, call.rank(x) - 2); }

struct Scores {
  ValueId values;
  ValueId hidden;
  ValueId scale;
  ValueId key;  ///< With a head for each of the query's.
};

Scores scores_of(Call& call) {
  if (!call.equals("dropout_p", 0)) throw Unsupported("it draws random numbers");
  const ValueId query = call.tensor("query");
  call->outgrow_its_type();
  call.op().contest(
      call.has("enable_gqa") && call.flag("enable_gqa") &&
          std::min({call.rank(query), call.rank(call.tensor("key")), call.rank(call.tensor("value"))}) < 3,
      "aten, attention: enable_gqa comes without a dimension for the heads"_contested);
  call.op().contest(call.has("enable_gqa") && call.flag("enable_gqa") &&
                        (call.rank(query) != call.rank(call.tensor("key")) ||
                         call.rank(query) != call.rank(call.tensor("value"))),
                    "aten, attention: enable_gqa comes with operands of different ranks"_contested);
  const ValueId key = for_each_query(call, call.tensor("key"), query);
  OpCall::require(std::min({call.rank(query), call.rank(key), call.rank(call.tensor("value"))}) >= 2,
                  "'query', 'key' and 'value' need two dimensions");
  const Dims values = call.dims(call.tensor("value"));
  require_fit(call, values[values.size() - 2], call.dims(key)[call.rank(key) - 2]);
  call.op().leave_open(values[0] == Dim(0) || call.dims(query).back() == Dim(0), kMisfit);
  const ValueId scale = call.has("scale") ? call.unrounded("scale", call.dtype(query))
                        : call.dims(query).back().is_constant()
                            ? call.number(1 / std::sqrt(call.dims(query).back().constant()), query)
                            : call.rsqrt(call.cast(call.size(query, -1), call.dtype(query)));
  ValueId scores = call("Mul", {call("MatMul", {query, transposed(call, key)}), scale});
  ValueId hidden = call->constant(Tensor(DType::Bool, {}));
  if (call.has("attn_mask")) {
    const ValueId mask = call.tensor("attn_mask");
    call.op().require_stretches(call.dims(mask), call.dims(scores), "'attn_mask' and the scores");
    check(call.dtype(mask) == DType::Bool || call.dtype(mask) == DType::F32 ||
              call.dtype(mask) == call.dtype(query),
          "'attn_mask' cannot be {}", to_string(call.dtype(mask)));
    call.op().contest(
        call.rank(mask) < 2 || call.flag("is_causal"),
        "aten, attention: the mask has fewer than two dimensions, or comes with is_causal"_contested);
    call.op().contest(
        call.dtype(mask) == DType::F32 && call.dtype(query) == DType::F64,
        "aten, attention: the mask is of f32 and the queries of f64, which PyTorch misreads"_contested);
    if (call.dtype(mask) == DType::Bool) hidden = call("Not", {mask});
    if (call.dtype(mask) != DType::Bool) scores = call("Add", {scores, call.cast(mask, call.dtype(scores))});
  }
  if (call.flag("is_causal")) {
    call.op().contest(call.has("scale") && !(call.real("scale") > 0),
                      "aten, attention: it is causal, and the scale is not positive"_contested);
    const int last = call.rank(scores) - 1;
    hidden = call("Or", {hidden, call("Greater", {call->positions(scores, last),
                                                  call->unsqueeze(call->positions(scores, last - 1), {1})})});
  }
  return {scores, hidden, scale, key};
}

ValueId attended(Call& call, const Scores& scores) {
  const ValueId shares = call("MaskedSoftmax", {scores.values, scores.hidden},
                              {{"empty_rows", static_cast<int64_t>(EmptyRows::Zeros)}});
  return call("MatMul", {shares, for_each_query(call, call.tensor("value"), call.tensor("query"))});
}

/// That of the logarithms, which the backward pass needs.
DType type_of_sums(Call& call) { return promote_types(call.dtype(call.tensor("query")), DType::F32); }

ValueId visible(Call& call, const Scores& scores) {
  const ValueId wide = call.cast(scores.values, type_of_sums(call));
  return call("Where", {scores.hidden, call.number(-HUGE_VAL, wide), wide});
}

Results flash_attention(Call& call) {
  require_what_flash_attention_takes(call);
  const Scores scores = scores_of(call);
  if (call.op().result_count() == 1) return attended(call, scores);
  const ValueId logarithms = call->reduce("ReduceLogSumExp", visible(call, scores), {3}, false);
  const ValueId is_empty = call("Equal", {logarithms, call.number(-HUGE_VAL, logarithms)});
  return {attended(call, scores), call("Where", {is_empty, call.number(0, logarithms), logarithms})};
}

/// The gradient of a shared head is the sum over the queries that share it.
ValueId for_each_shared(Call& call, ValueId gradient, ValueId shared) {
  if (call.dims(gradient)[1] == call.dims(shared)[1]) return gradient;
  const ValueId copies = call("Div", {call->shape(gradient, 1, 2), call->shape(shared, 1, 2)});
  return call->reduce("ReduceSum",
                      call.reshape(gradient, {call->shape(shared, 0, 2), copies, call->shape(shared, 2, 4)}),
                      {2}, false);
}

Results flash_attention_gradients(Call& call) {
  OpCall& op = call.op();
  // What it is given comes from the forward call, so the kernel checks little of it.
  const Contested& unlike =
      "aten, attention: the tensors of a backward call are unlike those of a forward call"_contested;
  const ValueId query = call.tensor("query");
  const ValueId incoming = call.tensor("grad_out");
  const ValueId logarithms = call.tensor("logsumexp");
  try {
    require_what_flash_attention_takes(call);
  } catch (const Undefined&) {
    op.leave_open(true, unlike);
  }
  const Dims dims = call.dims(query);
  for (const std::string_view name : {"grad_out", "out", "logsumexp", "query", "key", "value"}) {
    const ValueId own = call.tensor(name);
    const bool is_logarithms = name == "logsumexp";
    op.leave_open(call.rank(own) != (is_logarithms ? 3 : 4) ||
                      call.dtype(own) != (is_logarithms ? type_of_sums(call) : call.dtype(query)),
                  unlike);
    for (int axis = 0; axis < call.rank(own); ++axis) {
      if (name != "key" && name != "value") require_fit(call, call.dims(own)[axis], dims[axis]);
    }
  }
  op.leave_open(!is_float(call.dtype(query)) ||
                    (call.has("attn_mask") && call.dtype(call.tensor("attn_mask")) != call.dtype(query)),
                unlike);
  const Scores scores = scores_of(call);
  const ValueId shares =
      call.cast(call("Exp", {call("Sub", {visible(call, scores), call->unsqueeze(logarithms, {3})})}),
                call.dtype(query));
  const ValueId of_shares =
      call("MatMul", {incoming, transposed(call, for_each_query(call, call.tensor("value"), query))});
  const ValueId mean = call->reduce("ReduceSum", call("Mul", {incoming, call.tensor("out")}), {3});
  const ValueId of_scores =
      call("Mul", {call("Mul", {shares, call("Sub", {of_shares, mean})}), scores.scale});
  return {call("MatMul", {of_scores, scores.key}),
          for_each_shared(call, call("MatMul", {transposed(call, of_scores), query}), call.tensor("key")),
          for_each_shared(call, call("MatMul", {transposed(call, shares), incoming}), call.tensor("value"))};
}

}  // namespace

Operators attention_operators() {
  return {
      {"scaled_dot_product_attention",
       "query key value attn_mask? dropout_p:number=0.0 is_causal:bool=0 scale:number? enable_gqa:bool=0",
       [](Call& call) { return attended(call, scores_of(call)); }, Storage::Unordered, 1, 0, drops_weights},
      {"_scaled_dot_product_flash_attention_for_cpu",
       "query key value dropout_p:number=0.0 is_causal:bool=0 attn_mask? scale:number?", flash_attention,
       Storage::Like, 2, 0, drops_weights},
      {"_scaled_dot_product_flash_attention_for_cpu_backward",
       "grad_out query key value out logsumexp dropout_p:number is_causal:bool attn_mask? scale:number?",
       flash_attention_gradients, Storage::ByPosition, 3},
  };
}

}  // namespace passproof::aten
