// PyTorch's operators that read and write at positions which a tensor holds.
#include <algorithm>
#include <cmath>

#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

/// Index tensors of one shape, for some dimensions of a tensor.
struct Selection {
  Ints axes;
  std::vector<ValueId> indices;

  bool is_adjacent() const { return axes.back() - axes.front() + 1 == std::ssize(axes); }
  /// The order that brings the indexed dimensions to the front.
  Ints order(int rank) const {
    Ints all = axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (std::ranges::count(axes, axis) == 0) all.push_back(axis);
    }
    return all;
  }
};

bool is_mask(Call& call, ValueId index) {
  const DType type = call.dtype(index);
  check(is_mask_type(type) ? !call.op().node().op.starts_with("_unsafe_index.")
                           : type == DType::I64 || type == DType::I32,
        "an index cannot be {}", to_string(type));
  return is_mask_type(type);
}

/// A mask indexes as many dimensions as it has, by the positions of its true elements.
Selection selection_of(Call& call) {
  const std::vector<ValueId> given = call.tensors("indices");
  const Ints places = call.op().has("indices") ? call.ints("indices") : axes_between(0, std::ssize(given));
  check(places.size() == given.size() &&
            std::ranges::adjacent_find(places, std::greater_equal()) == places.end() && places[0] >= 0,
        "'indices' must give a rising position for each index");
  const Dims dims = call.dims(call.self());
  Selection selection;
  int64_t taken_by_masks = 0;
  for (size_t i = 0; i < given.size(); ++i) {
    const int count = is_mask(call, given[i]) ? call.rank(given[i]) : 1;
    if (count == 0) throw Unsupported("a mask without dimensions");
    OpCall::require(places[i] < std::ssize(dims) - taken_by_masks - count + 1, "there are too many indices");
    const ValueId found = is_mask(call, given[i]) ? call("NonZero", {given[i]}) : kNone;
    for (int own = 0; own < count; ++own) {
      selection.axes.push_back(places[i] + taken_by_masks + own);
      if (found != kNone)
        call.op().require_equal(call.dims(given[i])[own], dims[selection.axes.back()],
                                "the mask and the tensor");
      selection.indices.push_back(found == kNone ? call.cast(given[i], DType::I64)
                                                 : call("Gather", {found, call->integer(own)}));
    }
    taken_by_masks += count - 1;
  }
  return selection;
}

/// The indices side by side in a new last dimension.
ValueId coordinates_of(Call& call, const Selection& selection) {
  ValueId common = selection.indices[0];
  for (const ValueId index : std::span(selection.indices).subspan(1))
    common = call("Expand", {common, call.shape(index)});
  std::vector<ValueId> columns;
  columns.reserve(selection.indices.size());
  for (const ValueId index : selection.indices)
    columns.push_back(call->unsqueeze(call("Expand", {index, call.shape(common)}), {-1}));
  return call.concat(columns, -1);
}

/// Swaps the first `count` dimensions with the `skipped` ones after them.
ValueId rotated(Call& call, ValueId x, int64_t count, int64_t skipped) {
  if (count == 0 || skipped == 0) return x;
  Ints order = axes_between(0, call.rank(x));
  std::rotate(order.begin(), order.begin() + count, order.begin() + count + skipped);
  return call->transpose(x, order);
}

/// The indices' dimensions stand where the indexed ones stood if those are adjacent, and otherwise first.
ValueId indexed(Call& call, const Selection& selection) {
  if (selection.axes.size() == 1)
    return call("Gather", {call.self(), selection.indices[0]}, {{"axis", selection.axes[0]}});
  const ValueId coordinates = coordinates_of(call, selection);
  const ValueId picked =
      call("GatherND", {call->transpose(call.self(), selection.order(call.rank(call.self()))), coordinates});
  return rotated(call, picked, call.rank(coordinates) - 1, selection.is_adjacent() ? selection.axes[0] : 0);
}

ValueId put_at(Call& call, const Selection& selection, ValueId values, bool adds) {
  const ValueId x = call.self();
  const ValueId old = indexed(call, selection);
  call.op().contest(call.rank(values) > call.rank(old),
                    "aten.copy, aten.index_put: the source has more dimensions than its place"_contested);
  values = call.expand_as(call.squeeze(values, axes_between(0, call.rank(values) - call.rank(old))), old);
  const ValueId coordinates = coordinates_of(call, selection);
  values = rotated(call, values, selection.is_adjacent() ? selection.axes[0] : 0, call.rank(coordinates) - 1);
  const Ints order = selection.order(call.rank(x));
  const std::string reduction = !adds ? "none" : call.dtype(x) == DType::Bool ? "max" : "add";
  const ValueId result =
      call("ScatterND", {call.numeric(call->transpose(x, order)), coordinates, call.numeric(values)},
           {{"reduction", reduction}});
  const Ints back = inverse_of(order);
  return call.cast(call->transpose(result, back), call.dtype(x));
}

Results index_put(Call& call) {
  const ValueId x = call.self();
  const DType given_type = call.dtype(call.tensor("values"));
  // One element under a mask goes another way, on which it is converted.
  call.op().contest(given_type != call.dtype(x) && product(call.dims(call.tensor("values"))).least() <= 1 &&
                        is_mask(call, call.tensors("indices")[0]),
                    "aten.index_put: one value of another type goes under a mask"_contested);
  ValueId values = call.as("values", call.dtype(x));
  const bool adds = call.flag("accumulate");
  const std::vector<ValueId> given = call.tensors("indices");
  call.op().contest(given.size() == 1 && call.dtype(given[0]) == DType::U8,
                    "aten.index_put: it writes through a mask of u8"_contested);
  if (given.size() == 1 && is_mask(call, given[0]) && call.rank(given[0]) > 0 && call.rank(values) == 0 &&
      !call.op().has("indices")) {
    const ValueId mask =
        call->unsqueeze(call.cast(given[0], DType::Bool), axes_between(call.rank(given[0]), call.rank(x)));
    call.op().require_same_dims(call.dims(given[0]), call.elements(call->shape(x, 0, call.rank(given[0]))),
                                "the mask and the tensor");
    return call("Where", {mask, adds ? call.add(x, values) : values, x});
  }
  return put_at(call, selection_of(call), values, adds);
}

bool has_no_elements(Call& call, ValueId x) { return std::ranges::count(call.dims(x), Dim(0)) > 0; }

const Contested& without_elements() {
  return "aten, indexing: a tensor has no elements, so that PyTorch checks less of it"_contested;
}

ValueId positions_in(Call& call, std::string_view name) {
  const DType type = call.dtype(call.tensor(name));
  const bool is_index =
      type == DType::I64 || (type == DType::I32 && !call.op().node().op.starts_with("index_copy"));
  call.op().contest(!is_index && has_no_elements(call, call.tensor(name)), without_elements());
  check(is_index, "'{}' cannot be {}", name, to_string(type));
  return call->without_wrapping(call.tensor(name));
}

Results index_select(Call& call) {
  OpCall::require(call.rank(call.tensor("index")) <= 1, "'index' must be a list");
  const ValueId picked =
      call("Gather", {call.at_least_1d(call.self()), call.at_least_1d(positions_in(call, "index"))},
           {{"axis", call.axis("dim", call.self())}});
  return call.rank(call.self()) == 0 ? call.squeeze(picked, {0}) : picked;
}

Results gather(Call& call) {
  const ValueId index = positions_in(call, "index");
  call.op().contest(has_no_elements(call, index), without_elements());
  call.axis("dim", call.self());
  if (has_no_elements(call, index)) return call.cast(index, call.dtype(call.self()));
  const ValueId picked = call("GatherElements", {call.at_least_1d(call.self()), call.at_least_1d(index)},
                              {{"axis", call.axis("dim", call.self())}});
  return call.rank(index) == 0 ? call.squeeze(picked, {0}) : picked;
}

ValueId neutral_element(Call& call, std::string_view reduction, DType type) {
  if (reduction == "add" || reduction == "mul")
    return call->constant(Tensor::scalar(type, reduction == "mul" ? 1 : 0));
  Tensor end(type, {});
  if (is_float(type)) end.set(0, reduction == "max" ? -HUGE_VAL : HUGE_VAL);
  if (!is_float(type))
    end.set(0, reduction == "max" ? static_cast<int64_t>(lowest_integer(type))
                                  : static_cast<int64_t>(highest_integer(type)));
  return call->constant(end);
}

/// `index` and `updates` have one shape. `kind` is one of PyTorch's words, or empty for overwriting.
ValueId scattered(Call& call, ValueId index, ValueId updates, std::string_view kind) {
  const DType type = call.dtype(call.self());
  const bool is_mean = kind == "mean";
  const std::string reduction = kind.empty()                                ? "none"
                                : kind == "sum" || kind == "add" || is_mean ? "add"
                                : kind == "prod" || kind == "multiply"      ? "mul"
                                : kind == "amax" || kind == "amin"          ? std::string(kind.substr(1))
                                                                            : "";
  check(!reduction.empty(), "there is no reduction '{}'", kind);
  const auto wide = [&](ValueId part) { return type == DType::Bool ? call.cast(part, DType::I64) : part; };
  const auto scatter = [&](ValueId into, ValueId source, const std::string& how) {
    return call("ScatterElements", {into, index, call.expand_as(source, index)},
                {{"axis", call.axis("dim", call.self())}, {"reduction", how}});
  };
  ValueId x = wide(call.at_least_1d(call.self()));
  const bool includes_self = !call.has("include_self") || call.flag("include_self");
  if (!includes_self) x = scatter(x, neutral_element(call, reduction, call.dtype(x)), "none");
  x = scatter(x, wide(updates), reduction);
  if (is_mean) {
    const ValueId counts =
        scatter(call.expand_as(call.number(includes_self ? 1 : 0, x), x), call.number(1, x), "add");
    const ValueId divisor = call("Max", {counts, call.number(1, x)});
    x = is_float(type) ? call("Div", {x, divisor}) : call.floor_divide(x, divisor);
  }
  return call.cast(call.rank(call.self()) == 0 ? call.squeeze(x, {0}) : x, type);
}

Meaning scattering(std::string_view kind) {
  return [kind](Call& call) {
    const ValueId index = call.at_least_1d(positions_in(call, "index"));
    call.op().leave_open(has_no_elements(call, index), without_elements());
    const bool is_newer = call.has("include_self");
    check(!call.has("reduce") ||
              (!call.text("reduce").empty() &&
               (call.text("reduce") == "add" || call.text("reduce") == "multiply") != is_newer),
          "it has no such reduction");
    ValueId updates = call.has("value") ? call.as("value", call.dtype(call.self()))
                                        : call.at_least_1d(call.as("src", call.dtype(call.self())));
    // Only the corner of `src` that the index covers is used.
    if (call.has("src") && call.dims(updates) != call.dims(index)) {
      updates = call("Slice", {updates, call.list(Ints(call.rank(index), 0)), call.shape(index)});
      call.op().require_same_dims(call.dims(updates), call.dims(index), "'src' and 'index'");
    }
    return scattered(call, index, updates, call.has("reduce") ? call.text("reduce") : kind);
  };
}

/// One list of positions serves all the other dimensions.
Meaning along_one_dimension(std::string_view kind) {
  return [kind](Call& call) {
    const ValueId x = call.at_least_1d(call.self());
    const int64_t axis = call.axis("dim", x);
    call.op().leave_open(has_no_elements(call, x), without_elements());
    OpCall::require(call.rank(call.tensor("index")) <= 1, "'index' must be a list");
    const ValueId list =
        call.at_least_1d(call.has("value") ? call.as("index", DType::I64) : positions_in(call, "index"));
    const ValueId shape =
        call.concat({call->shape(x, 0, axis), call.shape(list), call->shape(x, axis + 1, call.rank(x))}, 0);
    const ValueId index =
        call("Expand", {call->unsqueeze(list, axes_between(1, call.rank(x) - axis)), shape});
    if (call.has("value")) return scattered(call, index, call.as("value", call.dtype(x)), kind);
    call.op().contest(
        call.rank(call.tensor("source")) != call.rank(call.self()),
        "aten.index_add, aten.index_copy: only one of the two tensors has no dimensions"_contested);
    const ValueId source = call.at_least_1d(call.as("source", call.dtype(x)));
    call.op().require_same_dims(call.dims(source), call.dims(index), "'source' and what it is written to");
    // As PyTorch decomposes it. That no two updates clash is then asked of both, or of neither.
    if (kind.empty() && call.rank(call.self()) > 0) return put_at(call, {{axis}, {list}}, source, false);
    return scattered(call, index, call.scaled(source, "alpha"), kind);
  };
}

Results nonzero(Call& call) {
  const ValueId found = call->transpose(call("NonZero", {call.at_least_1d(call.self())}), {1, 0});
  return call.rank(call.self()) == 0 ? call->slice(found, 1, 0, 0) : found;
}

Results embedding(Call& call) {
  OpCall::require(call.rank(call.tensor("weight")) == 2, "'weight' must be a matrix");
  return call("Gather", {call.tensor("weight"), positions_in(call, "indices")});
}

Results masked_scatter(Call& call) {
  const ValueId x = call("Expand", {call.self(), call.shape(call.tensor("mask"))});
  const ValueId mask = call.expand_as(call.tensor("mask"), x);
  const ValueId flat = call.list({-1});
  const ValueId taken = call("CumSum", {call.cast(call.reshape(mask, {flat}), DType::I64), call->integer(0)});
  ValueId source = call.reshape(call.tensor("source"), {flat});
  // Before the first mark something is read too, and then dropped.
  const bool may_be_empty = product(call.dims(source)).least() < 1;
  if (may_be_empty) source = call.concat({call.at_least_1d(call.number(0, x)), source}, 0);
  const ValueId places = may_be_empty ? taken : call("Sub", {taken, call->integer(1)});
  return call("Where", {mask, call("Gather", {source, call.reshape(places, {call.shape(x)})}), x});
}

}  // namespace

Operators indexing_operators() {
  const Meaning index = [](Call& call) { return indexed(call, selection_of(call)); };
  const std::string put = "self indices:indices values accumulate:bool=0";
  const std::string along = "self dim:int index ";
  return {
      {"index.Tensor", "self indices:indices", index},
      {"_unsafe_index.Tensor", "self indices:indices", index},
      {"index_put", put, index_put, Storage::Updated},
      {"_unsafe_index_put", put, index_put},
      {"index_select", along, index_select, Storage::Contiguous},
      {"gather", along + "~sparse_grad:bool=0", gather, Storage::Contiguous},
      {"embedding", "weight indices ~padding_idx:size=-1 ~scale_grad_by_freq:bool=0 ~sparse:bool=0",
       embedding, Storage::Contiguous},
      {"scatter.src", along + "src", scattering("")},
      {"scatter.value", along + "value:number", scattering("")},
      {"scatter.reduce", along + "src reduce:string", scattering("")},
      {"scatter.value_reduce", along + "value:number reduce:string", scattering("")},
      {"scatter_add", along + "src", scattering("sum")},
      {"scatter_reduce.two", along + "src reduce:string include_self:bool=1", scattering("")},
      {"index_add", along + "source alpha:number=1", along_one_dimension("sum")},
      {"index_copy", along + "source", along_one_dimension(""), Storage::Updated},
      {"index_fill.int_Scalar", along + "value:number", along_one_dimension("")},
      {"masked_scatter", "self mask source", masked_scatter},
      {"nonzero", "self", nonzero, Storage::Unordered},
  };
}

}  // namespace passproof::aten
