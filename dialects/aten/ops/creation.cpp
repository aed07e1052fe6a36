// PyTorch's operators that make, copy and convert tensors.
#include <algorithm>
#include <cmath>

#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

/// What a tensor is filled with is rounded to its type, however it is computed with later.
ValueId stored(Call& call, std::string_view name, DType type) {
  // Only to contest a number that does not fit.
  if (call.is_number(name)) call.as(name, type);
  call.op().contest(
      !call.is_number(name) && promote_types(type, call.dtype(call.tensor(name))) != type,
      "aten.masked_fill, aten.fill: the value is a tensor of a wider type, and may not fit"_contested);
  const Tensor known = call->fact(call.tensor(name)).value;
  return known && is_float(type) ? call->constant(known.converted(type)) : call.cast(call.tensor(name), type);
}

ValueId filled(Call& call, ValueId shape, ValueId value) {
  const Tensor known = call->fact(value).value;
  return known ? call("ConstantOfShape", {shape}, {{"value", known.reshaped({1})}})
               : call("Expand", {value, shape});
}

/// `fixed_value` unless it has a parameter for it.
Meaning filling(double fixed_value) {
  return [fixed_value](Call& call) {
    const std::string_view name = call.has("value") ? "value" : "fill_value";
    const DType usual = call.has("self") ? call.dtype(call.self())
                        : call.has(name) ? call.result_type({name})
                                         : DType::F32;
    const DType type = call.dtype_or(usual);
    const ValueId value =
        call.has(name) ? stored(call, name, type) : call->constant(Tensor::scalar(type, fixed_value));
    check(call.rank(value) == 0, "'{}' must have no dimensions", name);
    return filled(call, call.has("size") || !call.has("self") ? call.sizes("size") : call.shape(call.self()),
                  value);
  };
}

Operator shaped(std::string name, std::string notation, Meaning meaning, Storage storage) {
  return {std::move(name), std::move(notation), std::move(meaning), storage, 1, 0, nullptr, true};
}

Results uninitialized(Call& call) {
  const DType type = call.dtype_or(call.has("self") ? call.dtype(call.self()) : DType::F32);
  const ValueId shape = call.has("size") ? call.sizes("size") : call.shape(call.self());
  const int64_t rank = fixed(call.dims(shape)[0]);
  if (call.has("physical_layout"))
    OpCall::require(std::ranges::is_permutation(call.ints("physical_layout"), axes_between(0, rank)),
                    "'physical_layout' is no order of the dimensions");
  if (call.has("stride")) {
    const Dims strides = call.elements(call.sizes("stride"));
    call.op().leave_open(
        std::ssize(strides) != rank ||
            std::ranges::any_of(strides, [](const Dim& stride) { return stride.least() < 0; }),
        "aten.empty_strided: the strides are negative, or do not fit the sizes"_contested);
  }
  Attributes attributes{{"dtype", static_cast<int64_t>(type)}};
  if (call.integer(kGarbageNumber) != 0) attributes.emplace(kGarbageNumber, call.integer(kGarbageNumber));
  return call("Uninitialized", {shape}, attributes);
}

Operator emptying(std::string name, const std::string& notation, Storage storage) {
  const auto is_unnumbered = [](const Node& node) { return !node.attributes.contains(kGarbageNumber); };
  return {std::move(name), notation + " number:int=0",  uninitialized, storage, 1, kOpaque,
          is_unnumbered,   notation.starts_with("self")};
}

ValueId progression(Call& call, ValueId count, DType type) {
  call.op().require_at_least(call.elements(count)[0], 0, "the length");
  const ValueId steps = call("Range", {call->integer(0), count, call->integer(1)});
  const DType wide = is_float(type) ? DType::F64 : DType::I64;
  const bool only_counts =
      (!call.has("start") || call.equals("start", 0)) && (!call.has("step") || call.equals("step", 1));
  if (only_counts) return call.cast(steps, type);
  const ValueId offsets = call.has("step") ? call("Mul", {call.cast(steps, wide), call.as("step", wide)})
                                           : call.cast(steps, wide);
  return call.cast(call("Add", {call.as("start", wide), offsets}), type);
}

Results arange(Call& call) {
  const bool is_whole = !is_float(call.result_type({"end", "start", "step"}));
  const DType type = call.dtype_or(is_whole ? DType::I64 : DType::F32);
  if (!is_whole && !is_float(type)) throw Unsupported("a range of integers with bounds that are floats");
  const DType wide = is_whole ? DType::I64 : DType::F64;
  const auto given = [&](std::string_view name, double fallback) {
    return call.has(name) ? call.as(name, wide) : call->constant(Tensor::scalar(wide, fallback));
  };
  const ValueId start = given("start", 0);
  const ValueId step = given("step", 1);
  if (is_whole) {
    const Dim span = call.elements(call.as("end", wide))[0] - call.elements(start)[0];
    call.op().require_at_least(fixed(call.elements(step)[0]) < 0 ? -span : span, 0,
                               "the way from 'start' to 'end'");
  }
  if (is_whole) return call.cast(call("Range", {start, call.as("end", wide), step}), type);
  const ValueId length = call("Div", {call("Sub", {call.as("end", wide), start}), step});
  const Tensor& steps = call->fact(length).value;
  OpCall::require(!steps || steps.real(0) >= 0, "'step' leads away from 'end'");
  return progression(call, call.cast(call("Ceil", {length}), DType::I64), type);
}

Results eye(Call& call) {
  const auto counted = [&](std::string_view name) {
    call.op().require_at_least(call.elements(call.tensor(name))[0], 0, "a size");
    return call("Range", {call->integer(0), call.tensor(name), call->integer(1)});
  };
  const ValueId same =
      call("Equal", {call->unsqueeze(counted("n"), {1}), counted(call.has("m") ? "m" : "n")});
  return call.cast(same, call.dtype_or(DType::F32));
}

Results converted(Call& call) {
  const ValueId x = call.has("a") ? call.tensor("a") : call.self();
  return call.cast(x, call.dtype_or(call.dtype(call.has("other") ? call.tensor("other") : x)));
}

Results copied(Call& call) {
  ValueId source = call.converted("src", call.dtype(call.self()));
  call.op().contest(call.rank(source) > call.rank(call.self()),
                    "aten.copy, aten.index_put: the source has more dimensions than its place"_contested);
  source = call.squeeze(source, axes_between(0, call.rank(source) - call.rank(call.self())));
  return call.expand_as(source, call.self());
}

Results item(Call& call) {
  const DType type = call.dtype(call.self());
  return call.cast(call.reshape(call.self(), {call.list({})}), is_float(type)     ? DType::F64
                                                               : is_integer(type) ? DType::I64
                                                                                  : type);
}

/// Reads past the end of a list unless the condition holds.
Results assertion(Call& call) {
  const ValueId holds = call.reshape(call.converted("self", DType::Bool), {call.list({})});
  return call("Gather", {call.list({0}), call("Where", {holds, call->integer(0), call->integer(1)})});
}

Results dropout(Call& call) {
  if (!call.equals("p", 0) && (!call.has("train") || call.flag("train")))
    throw Unsupported("it draws random numbers");
  const ValueId x = call.operand(0);
  if (call.has("train")) call.flag("train");
  call.op().contest(!(call.real("p") >= 0 && call.real("p") <= 1),
                    "aten.dropout: p is no probability"_contested);
  if (call.op().result_count() > 1) {
    call.op().contest_if_empty(
        0, "aten.native_dropout: the tensor has no elements, or is not of floats"_contested);
    call.op().leave_open(!is_float(call.dtype(x)) || !call.op().contested().empty(),
                         "aten.native_dropout: the tensor has no elements, or is not of floats"_contested);
  }
  return {x, filled(call, call.shape(x), call->constant(Tensor::scalar(DType::Bool, 1)))};
}

bool drops(const Node& node) {
  const auto* train = node.attribute<int64_t>("train");
  const auto share = node.attributes.find("p");
  return (train == nullptr || *train != 0) &&
         (share == node.attributes.end() || number_of(share->second).real(0) != 0);
}

}  // namespace

Operators creation_operators() {
  const std::string like = " dtype:dtype? memory_format:format?";
  const std::string options = " ~copy:bool=0 memory_format:format?";
  const Meaning same = [](Call& call) { return call.self(); };
  return {
      {"full", "size:sizes fill_value:number dtype:dtype?", filling(0), Storage::Contiguous},
      {"zeros", "size:sizes dtype:dtype?", filling(0), Storage::Contiguous},
      {"ones", "size:sizes dtype:dtype?", filling(1), Storage::Contiguous},
      shaped("new_full", "self size:sizes fill_value:number dtype:dtype?", filling(0), Storage::Contiguous),
      shaped("new_zeros", "self size:sizes dtype:dtype?", filling(0), Storage::Contiguous),
      shaped("new_ones", "self size:sizes dtype:dtype?", filling(1), Storage::Contiguous),
      shaped("full_like", "self fill_value:number" + like, filling(0), Storage::Like),
      shaped("zeros_like", "self" + like, filling(0), Storage::Like),
      shaped("ones_like", "self" + like, filling(1), Storage::Like),
      emptying("empty.memory_format", "size:sizes dtype:dtype? memory_format:format=contiguous",
               Storage::Like),
      emptying("empty_like", "self" + like, Storage::Like),
      emptying("new_empty", "self size:sizes dtype:dtype?", Storage::Contiguous),
      emptying("empty_permuted", "size:sizes physical_layout:ints dtype:dtype?", Storage::Stated),
      emptying("empty_strided", "size:sizes stride:sizes dtype:dtype?", Storage::Stated),
      shaped("fill.Scalar", "self value:number", filling(0), Storage::Like),
      shaped("fill.Tensor", "self value", filling(0), Storage::Like),
      shaped("zero", "self", filling(0), Storage::Like),
      shaped("copy", "self src", copied, Storage::Like),
      shaped(
          "sym_size.int", "self dim:int",
          [](Call& call) { return call.size(call.self(), call.axis("dim", call.self())); },
          Storage::Contiguous),
      shaped(
          "sym_numel", "self", [](Call& call) { return call("Size", {call.self()}); }, Storage::Contiguous),
      {"scalar_tensor", "s:number dtype:dtype?",
       [](Call& call) { return stored(call, "s", call.dtype_or(DType::F32)); }},
      {"arange", "end:number dtype:dtype?", arange},
      {"arange.start", "start:number end:number dtype:dtype?", arange},
      {"arange.start_step", "start:number end:number step:number=1 dtype:dtype?", arange},
      {"prims::iota", "length:size start:number step:number dtype:dtype",
       [](Call& call) {
         check(is_integer(call.dtype_or(DType::I64)), "it only makes integers");
         OpCall::require(!call.equals("step", 0), "'step' is 0");
         return progression(call, call.tensor("length"), call.dtype_or(DType::I64));
       }},
      {"eye", "n:size dtype:dtype?", eye},
      {"eye.m", "n:size m:size dtype:dtype?", eye},
      {"clone", "self memory_format:format?", same, Storage::Like},
      {"lift_fresh_copy", "self", same, Storage::Contiguous},
      {"_to_copy", "self" + like, converted, Storage::Like},
      {"prims::convert_element_type", "a dtype:dtype", converted, Storage::Like},
      {"to.dtype", "self dtype:dtype" + options, converted, Storage::View},
      {"to.device", "self dtype:dtype" + options, converted, Storage::View},
      {"to.dtype_layout", "self dtype:dtype?" + options, converted, Storage::View},
      {"to.other", "self other" + options, converted, Storage::View},
      {"type_as", "self other", converted, Storage::View},
      {"contiguous", "self memory_format:format=contiguous", same, Storage::View},
      {"_local_scalar_dense", "self", item, Storage::Own, 1, kUnchecked},
      {"item", "self", item},
      {"_assert_scalar", "self:number", assertion},
      {"_assert_async.msg", "self", assertion},
      {"dropout", "input p:number train:bool", dropout, Storage::View, 1, 0, drops},
      {"feature_dropout", "input p:number train:bool", dropout, Storage::View, 1, 0, drops},
      {"native_dropout", "input p:number train:bool?", dropout, Storage::Pointwise, 2, 0, drops},
  };
}

}  // namespace passproof::aten
