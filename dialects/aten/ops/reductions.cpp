// PyTorch's operators that work along dimensions.
#include <algorithm>
#include <cmath>

#include "core/prim/softmax.h"
#include "core/support/limits.h"
#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

/// The dimensions that `dim` names. No list and an empty one both mean all.
Ints reduced_axes(Call& call, ValueId x) {
  Ints axes;
  if (call.has("dim"))
    axes = call.op().node().attribute<int64_t>("dim") != nullptr ? Ints{call.axis("dim", x)}
                                                                 : call.axes("dim", x);
  std::ranges::sort(axes);
  return axes.empty() || call.rank(x) == 0 ? axes_between(0, call.rank(x)) : axes;
}

bool keeps_dims(Call& call) { return call.has("keepdim") && call.flag("keepdim"); }

ValueId reduced(Call& call, std::string_view op, ValueId x, const Ints& axes, bool keeps) {
  return axes.empty() ? x : call->reduce(op, x, axes, keeps);
}

ValueId reduced(Call& call, std::string_view op, ValueId x) {
  return reduced(call, op, x, reduced_axes(call, x), keeps_dims(call));
}

/// Integers and bools are summed as i64, unless `dtype` says otherwise.
Meaning accumulating(const std::function<ValueId(Call&, ValueId)>& accumulate) {
  return [accumulate](Call& call) {
    const DType type =
        call.dtype_or(is_float(call.dtype(call.self())) ? call.dtype(call.self()) : DType::I64);
    const ValueId x = call.converted("self", type);
    return call.cast(accumulate(call, is_float(type) ? x : call.cast(x, DType::I64)), type);
  };
}

Meaning total(std::string_view op) {
  return accumulating([op](Call& call, ValueId x) { return reduced(call, op, x); });
}

Meaning running(std::string_view op) {
  return accumulating([op](Call& call, ValueId x) {
    const int64_t axis = call.axis("dim", x);
    return call.rank(x) == 0 ? x : call(op, {x, call->integer(axis)});
  });
}

ValueId count_along(Call& call, ValueId x, const Ints& axes) {
  ValueId count = call->integer(1);
  for (const int64_t axis : axes) count = call("Mul", {count, call.size(x, axis)});
  return call.cast(count, call.dtype(x));
}

ValueId mean_along(Call& call, ValueId x, const Ints& axes, bool keeps) {
  check(is_float(call.dtype(x)), "it only takes floats");
  const bool is_empty = std::ranges::any_of(axes, [&](int64_t axis) { return call.dims(x)[axis] == 0; });
  if (is_empty) return call("Div", {reduced(call, "ReduceSum", x, axes, keeps), call.number(0, x)});
  return reduced(call, "ReduceMean", x, axes, keeps);
}

Results mean(Call& call) {
  const ValueId x = call.converted("self", call.dtype_or(call.dtype(call.self())));
  return mean_along(call, x, reduced_axes(call, x), keeps_dims(call));
}

Meaning spread(bool takes_root) {
  return [takes_root](Call& call) -> Results {
    const ValueId x = call.self();
    call->outgrow_its_type();
    const Ints axes = reduced_axes(call, x);
    const ValueId centre = mean_along(call, x, axes, true);
    const ValueId offset = call("Sub", {x, centre});
    const ValueId squares = call("Mul", {offset, offset});
    const double correction = call.has("correction") ? call.real("correction")
                              : call.has("unbiased") ? call.flag("unbiased")
                                                     : 1;
    const auto freedom = [&] {
      return call("Max",
                  {call("Sub", {count_along(call, x, axes), call.number(correction, x)}), call.number(0, x)});
    };
    const ValueId variance = correction == 0 ? mean_along(call, squares, axes, keeps_dims(call))
                                             : call("Div", {reduced(call, "ReduceSum", squares), freedom()});
    return {takes_root ? call("Sqrt", {variance}) : variance,
            keeps_dims(call) ? centre : call.squeeze(centre, axes)};
  };
}

ValueId extreme_along(Call& call, std::string_view op, ValueId x) {
  for (const int64_t axis : reduced_axes(call, x))
    call.op().require_at_least(call.dims(x)[axis], 1, "a reduced dimension");
  return reduced(call, op, x);
}

Meaning extreme(std::string_view op) {
  return [op](Call& call) { return extreme_along(call, op, call.self()); };
}

ValueId position_of(Call& call, std::string_view op) {
  const ValueId x = call.numeric(call.self());
  if (call.has("dim")) call.axis("dim", x);
  if (call.has("dim") && call.rank(x) > 0)
    return call(op, {x}, {{"axis", call.axis("dim", x)}, {"keepdims", keeps_dims(call) ? 1 : 0}});
  const ValueId flat = call(op, {call.reshape(x, {call.list({-1})})}, {{"axis", 0}, {"keepdims", 0}});
  return keeps_dims(call) ? call->unsqueeze(flat, axes_between(0, call.rank(x))) : flat;
}

Meaning extreme_and_position(std::string_view op, std::string_view arg_op) {
  return [=](Call& call) -> Results {
    return {extreme_along(call, op, call.self()), position_of(call, arg_op)};
  };
}

Meaning quantifier(std::string_view op) {
  return [op](Call& call) {
    const ValueId truth = call.converted("self", DType::Bool);
    // Here alone, an empty list reduces nothing.
    const auto* listed = call.op().given<Ints>("dim");
    keeps_dims(call);
    const ValueId result = listed != nullptr && listed->empty() ? truth : reduced(call, op, truth);
    return call.dtype(call.self()) == DType::U8 ? call.cast(result, DType::U8) : result;
  };
}

void contest_empty_integers(Call& call, ValueId x) {
  call.op().leave_open(
      !is_float(call.dtype(x)) && std::ranges::count(call.dims(x), Dim(0)) > 0,
      "aten, softmax: the tensor is not of floats, which PyTorch overlooks if it has no elements"_contested);
}

Meaning normalized(std::string_view op) {
  return [op](Call& call) {
    const bool widens = call.has("half_to_float") && call.flag("half_to_float");
    const ValueId x = call.converted("self", call.dtype_or(widens ? DType::F32 : call.dtype(call.self())));
    call.op().contest(
        widens, "aten._softmax, aten._log_softmax: half_to_float is set, which only a GPU takes"_contested);
    contest_empty_integers(call, x);
    const int64_t axis = call.axis("dim", x);
    if (call.rank(x) == 0) return call.squeeze(call(op, {call.at_least_1d(x)}), {0});
    return call(op, {x}, {{"axis", axis}});
  };
}

Results safe_softmax(Call& call) {
  const ValueId x = call.at_least_1d(call.converted("self", call.dtype_or(call.dtype(call.self()))));
  const int64_t axis = call.axis("dim", x);
  contest_empty_integers(call, x);
  const ValueId scores = call.move_axis(x, axis, call.rank(x) - 1);
  const ValueId shares = call("MaskedSoftmax", {scores, call->constant(Tensor(DType::Bool, {}))},
                              {{"empty_rows", static_cast<int64_t>(EmptyRows::Zeros)}});
  return call.rank(call.self()) == 0 ? call.squeeze(shares, {0})
                                     : call.move_axis(shares, call.rank(x) - 1, axis);
}

ValueId norm_along(Call& call, ValueId x, double order, const Ints& axes, bool keeps) {
  check(is_float(call.dtype(x)), "it only takes floats");
  call->outgrow_its_type();
  for (const int64_t axis : order < 0 || std::isinf(order) ? axes : Ints{})
    call.op().contest_below(
        call.dims(x)[axis], 1,
        "aten.linalg_vector_norm: a norm of negative or infinite order is taken of no elements"_contested);
  const auto over = [&](std::string_view op, ValueId terms) { return reduced(call, op, terms, axes, keeps); };
  if (order == 2) return call("Sqrt", {over("ReduceSum", call("Mul", {x, x}))});
  if (order == 0) return over("ReduceSum", call.cast(call.cast(x, DType::Bool), call.dtype(x)));
  call.op().contest(
      std::isfinite(order) && std::abs(order) > 16,
      "aten.linalg_vector_norm: the order is so large that the powers leave the range of floats"_contested);
  const ValueId size = call("Abs", {x});
  if (order == 1 || std::isinf(order))
    return over(order == 1 ? "ReduceSum" : order > 0 ? "ReduceMax" : "ReduceMin", size);
  return call("Pow",
              {over("ReduceSum", call("Pow", {size, call.number(order, x)})), call.number(1 / order, x)});
}

Results vector_norm(Call& call) {
  const DType own = call.dtype(call.self());
  check(is_float(own) && promote_types(own, call.dtype_or(own)) == call.dtype_or(own),
        "it takes floats, which 'dtype' may only widen");
  const ValueId x = call.converted("self", call.dtype_or(call.dtype(call.self())));
  return norm_along(call, x, call.real("ord"), reduced_axes(call, x), keeps_dims(call));
}

Results distances(Call& call) {
  const Dims first = call.dims(call.tensor("x1"));
  const Dims second = call.dims(call.tensor("x2"));
  OpCall::require(first.size() >= 2 && second.size() >= 2 && call.real("p") >= 0,
                  "it takes matrices, and a 'p' that is not negative");
  call.op().require_equal(first.back(), second.back(), "the columns");
  const int64_t mode = call.has("compute_mode") ? call.integer("compute_mode") : 0;
  call.op().contest(byte_width(call.dtype(call.tensor("x1"))) < 4 || mode < 0 || mode > 2,
                    "aten._cdist_forward: the floats are short, or the mode is unknown"_contested);
  const ValueId gaps =
      call("Sub", {call->unsqueeze(call.tensor("x1"), {-2}), call->unsqueeze(call.tensor("x2"), {-3})});
  const bool is_empty = call.dims(gaps).back() == 0;
  return norm_along(call, gaps, is_empty ? 1 : call.real("p"), {call.rank(gaps) - 1}, false);
}

/// Unless the sort is stable, PyTorch does not say in which order equal elements come.
ValueId without_ties(Call& call, ValueId x, ValueId positions, const Attributes& order, int64_t axis) {
  if (call.dims(x)[axis].most() < 2) return positions;
  const ValueId sorted = call->several("TopK", {x, call->shape(x, axis, axis + 1)}, 2, order)[0];
  const ValueId earlier = call->slice(sorted, axis, 0, -1);
  ValueId tied = call("Equal", {earlier, call->slice(sorted, axis, 1, INT64_MAX)});
  if (is_float(call.dtype(x)))
    tied = call("Or", {tied, call("And", {call("IsNaN", {earlier}),
                                          call("IsNaN", {call->slice(sorted, axis, 1, INT64_MAX)})})});
  const auto padded = [&](const Ints& pads) {
    return call("Pad", {tied, call.list(pads), kNone, call.list({axis})});
  };
  const ValueId is_open = call("Slice", {call("Or", {padded({1, 0}), padded({0, 1})}), call.list({0}),
                                         call->shape(positions, axis, axis + 1), call.list({axis})});
  // What a NaN gives as an integer is unspecified too.
  const ValueId numbers = call("Where", {is_open, call->constant(Tensor::scalar(DType::F32, NAN)),
                                         call->constant(Tensor(DType::F32, {}))});
  return call("Add", {positions, call.cast(numbers, DType::I64)});
}

Results ranked(Call& call) {
  const ValueId x = call.at_least_1d(call.numeric(call.self()));
  const int64_t axis = call.axis("dim", x);
  const bool is_top = call.has("k");
  call.op().leave_open(is_top && (!call.flag("sorted") || call.rank(call.self()) == 0),
                       "aten.topk: the order is left open, or the tensor has no dimensions"_contested);
  const Attributes order{{"axis", axis}, {"largest", call.flag(is_top ? "largest" : "descending") ? 1 : 0}};
  const std::vector<ValueId> top =
      call->several("TopK", {x, is_top ? call.sizes("k") : call->shape(x, axis, axis + 1)}, 2, order);
  const bool is_stable = call.has("stable") && call.flag("stable");
  Results results{call.cast(top[0], call.dtype(call.self())),
                  is_stable ? top[1] : without_ties(call, x, top[1], order, axis)};
  for (ValueId& result : results) result = call.rank(call.self()) == 0 ? call.squeeze(result, {0}) : result;
  return results;
}

Results differences(Call& call) {
  std::vector<ValueId> pieces{call.optional("prepend"), call.self(), call.optional("append")};
  std::erase(pieces, kNone);
  call.op().leave_open(
      call.integer("n") < 1 ||
          std::ranges::any_of(pieces,
                              [&](ValueId piece) { return call.dtype(piece) != call.dtype(call.self()); }),
      "aten.diff: n is not positive, or the tensors differ in type"_contested);
  const int64_t axis = call.axis("dim", call.self());
  ValueId x = call.concat(pieces, axis);
  limits().rank.enforce(call.integer("n"));
  for (int64_t turn = 0; turn < call.integer("n"); ++turn)
    x = call(call.dtype(x) == DType::Bool ? "Xor" : "Sub",
             {call->slice(x, axis, 1, INT64_MAX), call->slice(x, axis, 0, -1)});
  return x;
}

}  // namespace

Operators reduction_operators() {
  const std::string one = "self dim:int keepdim:bool=0";
  const std::string some = "self dim:ints? keepdim:bool=0";
  const std::string typed = " dtype:dtype?";
  Operators all{
      {"sum", "self" + typed, total("ReduceSum")},
      {"sum.dim_IntList", some + typed, total("ReduceSum")},
      {"prod", "self" + typed, total("ReduceProd")},
      {"prod.dim_int", one + typed, total("ReduceProd")},
      {"mean", "self" + typed, mean},
      {"mean.dim", some + typed, mean},
      {"cumsum", "self dim:int" + typed, running("CumSum")},
      {"cumprod", "self dim:int" + typed, running("CumProd")},
      {"logsumexp", "self dim:ints keepdim:bool=0",
       [](Call& call) {
         call.op().contest(call.ints("dim").empty(), "aten.logsumexp: it names no dimension"_contested);
         return reduced(call, "ReduceLogSumExp", call.converted("self", call.float_type({"self"})));
       }},
      {"linalg_vector_norm", "self ord:number=2 dim:ints? keepdim:bool=0" + typed, vector_norm},
      {"_cdist_forward", "x1 x2 p:number compute_mode:int?", distances, Storage::Own, 1, kNeedsElements},
      {"softmax.int", "self dim:int" + typed, normalized("Softmax")},
      {"log_softmax.int", "self dim:int" + typed, normalized("LogSoftmax")},
      {"_softmax", "self dim:int half_to_float:bool", normalized("Softmax")},
      {"_log_softmax", "self dim:int half_to_float:bool", normalized("LogSoftmax")},
      {"_safe_softmax", "self dim:int" + typed, safe_softmax},
      {"sort", "self dim:int=-1 descending:bool=0", ranked, Storage::Own, 2},
      {"sort.stable", "self stable:bool? dim:int=-1 descending:bool=0", ranked, Storage::Own, 2},
      {"topk", "self k:size dim:int=-1 largest:bool=1 sorted:bool=1", ranked, Storage::Own, 2},
      {"diff", "self n:int=1 dim:int=-1 prepend? append?", differences, Storage::Own, 1, kNeedsElements},
  };
  for (const auto& [name, op, arg_op] :
       {std::tuple<std::string, const char*, const char*>("max", "ReduceMax", "ArgMax"),
        {"min", "ReduceMin", "ArgMin"}}) {
    all.push_back({name, "self", extreme(op)});
    all.push_back({"a" + name, "self dim:ints= keepdim:bool=0", extreme(op)});
    all.push_back({name + ".dim", one, extreme_and_position(op, arg_op), Storage::Own, 2});
    all.push_back({"arg" + name, "self dim:int? keepdim:bool=0",
                   [arg_op](Call& call) { return position_of(call, arg_op); }});
  }
  for (const auto& [name, op] :
       {std::pair<std::string, const char*>("any", "ReduceMax"), {"all", "ReduceMin"}}) {
    all.push_back({name, "self", quantifier(op)});
    all.push_back({name + ".dim", one, quantifier(op)});
    all.push_back({name + ".dims", some, quantifier(op)});
  }
  for (const std::string name : {"var", "std", "var_mean", "std_mean"}) {
    const Meaning meaning = spread(name.starts_with("std"));
    const int count = name.ends_with("mean") ? 2 : 1;
    all.push_back({name, "self unbiased:bool=1", meaning, Storage::Own, count});
    all.push_back(
        {name + ".dim", "self dim:ints? unbiased:bool=1 keepdim:bool=0", meaning, Storage::Own, count});
    all.push_back({name + ".correction", "self dim:ints? correction:number? keepdim:bool=0", meaning,
                   Storage::Own, count});
  }
  for (Operator& entry : all) {
    // These make their results first, and the others copy an operand's order.
    for (const std::string_view name :
         {"sum", "mean", "amax", "amin", "_softmax", "softmax", "_log_softmax", "log_softmax", "cumsum"})
      entry.storage = packet_of(entry.name) == name ? Storage::Contiguous : entry.storage;
  }
  return all;
}

}  // namespace passproof::aten
