// PyTorch's views, and its other operators that only move elements.
#include <algorithm>

#include "core/support/limits.h"
#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

Operator view_of(std::string name, std::string notation, Meaning meaning, int result_count = 1) {
  return {std::move(name), std::move(notation), std::move(meaning), Storage::View, result_count};
}

Results reshaped(Call& call) {
  const ValueId sizes =
      call.has("other") ? call.shape(call.tensor("other")) : call.sizes(call.has("shape") ? "shape" : "size");
  return call.reshape(call.self(), {sizes});
}

Results flattened(Call& call) {
  const ValueId x = call.at_least_1d(call.self());
  const int64_t first = call.axis("start_dim", x);
  const int64_t last = call.axis("end_dim", x);
  OpCall::require(first <= last, "'start_dim' comes after 'end_dim'");
  ValueId merged = call->shape(x, first, first + 1);
  for (int64_t axis = first + 1; axis <= last; ++axis)
    merged = call("Mul", {merged, call->shape(x, axis, axis + 1)});
  return call.reshape(x, {call->shape(x, 0, first), merged, call->shape(x, last + 1, call.rank(x))});
}

Results unflattened(Call& call) {
  const ValueId x = call.self();
  const int64_t axis = normalize_axis(call.integer("dim"), call.rank(x));
  OpCall::require(call.dims(call.sizes("sizes"))[0] != 0, "'sizes' is empty");
  return call.reshape(x,
                      {call->shape(x, 0, axis), call.sizes("sizes"), call->shape(x, axis + 1, call.rank(x))});
}

Results squeezed(Call& call) {
  const ValueId x = call.self();
  const bool is_one = call.op().node().attribute<int64_t>("dim") != nullptr;
  Ints axes = !call.has("dim") ? axes_between(0, call.rank(x))
              : is_one         ? Ints{call.axis("dim", x)}
                               : call.axes("dim", x);
  std::erase_if(axes, [&](int64_t axis) {
    if (call.rank(x) == 0) return true;
    const Dim size = call.dims(x)[axis];
    // Otherwise only a run can tell the rank.
    return never_equal(size, 1) || fixed(size) != 1;
  });
  return call.squeeze(x, axes);
}

Results expanded(Call& call) {
  if (call.has("other")) return call.expand_as(call.self(), call.tensor("other"));
  const ValueId asked = call.sizes("size");
  Dims target = call.elements(asked);
  const Dims own = call.dims(call.self());
  OpCall::require(target.size() >= own.size(), "'size' has fewer dimensions than the tensor");
  Ints signs(target.size(), 1);
  for (size_t axis = target.size() - own.size(); axis < target.size(); ++axis) {
    if (target[axis] != -1) continue;
    target[axis] = own[axis + own.size() - target.size()];
    signs[axis] = -1;
  }
  call.op().require_stretches(own, target, "the tensor and 'size'");
  return call(
      "Expand",
      {call.self(), std::ranges::count(signs, -1) == 0 ? asked : call("Mul", {asked, call.list(signs)})});
}

Results permuted(Call& call) {
  call.op().handed_on();
  call.op().leave_open(call.op().node().is(Op("aten::mT")) && call.rank(call.self()) == 0,
                       "aten.mT: the tensor has no dimensions"_contested);
  const Ints order = permutation_of(call.op().node(), call.rank(call.self()));
  return order.size() < 2 ? call.self() : call->transpose(call.self(), order);
}

ValueId sliced(Call& call, ValueId x) {
  OpCall::require(call.rank(x) > 0, "a scalar cannot be sliced");
  const ValueId step = call.sizes("step");
  call.op().require_at_least(call.elements(step)[0], 1, "'step'");
  return call("Slice", {x, call.has("start") ? call.sizes("start") : call.list({0}),
                        call.has("end") ? call.sizes("end") : call.list({INT64_MAX}),
                        call.list({call.axis("dim", x)}), step});
}

Results narrowed(Call& call) {
  const ValueId x = call.self();
  const int64_t axis = normalize_axis(call.integer("dim"), call.rank(x));
  ValueId start = call.sizes("start");
  if (call.elements(start)[0].most() < 0) start = call("Add", {start, call->shape(x, axis, axis + 1)});
  const ValueId end = call("Add", {start, call.sizes("length")});
  for (const Dim& margin : {call.elements(start)[0], call.elements(call.sizes("length"))[0],
                            call.dims(x)[axis] - call.elements(end)[0]})
    call.op().require_at_least(margin, 0, "what the dimension leaves of 'start' and 'length'");
  return call("Slice", {x, start, end, call.list({axis})});
}

Results pieces_of(Call& call, int64_t axis, ValueId lengths) {
  Results pieces;
  const auto count = static_cast<int>(call.elements(lengths).size());
  for (const ValueId piece : call->several("Split", {call.self(), lengths}, count, {{"axis", axis}}))
    pieces.push_back(piece);
  return pieces;
}

/// The node's results say how many pieces there are, so all but the last are whole.
Results split_evenly(Call& call) {
  const int64_t axis = normalize_axis(call.integer("dim"), call.rank(call.self()));
  const ValueId whole = call->shape(call.self(), axis, axis + 1);
  const int64_t count = call.op().result_count();
  const int64_t chunks = call.has("chunks") ? call.integer("chunks") : 1;
  OpCall::require(chunks > 0 && count > 0, "there must be a piece");
  const ValueId length =
      call.has("chunks") ? call("Div", {call("Add", {whole, call.list({chunks - 1})}), call.list({chunks})})
                         : call.sizes("split_size");
  std::vector<ValueId> lengths(count - 1, length);
  lengths.push_back(call("Sub", {whole, call("Mul", {length, call.list({count - 1})})}));
  const Dim last = call.elements(lengths.back())[0];
  if (call.dims(call.self())[axis] != 0) call.op().require_at_least(last, 1, "the last piece");
  call.op().require_at_least(call.elements(length)[0] - last, 0, "what the last piece lacks");
  return pieces_of(call, axis, call.concat(lengths, 0));
}

/// Into `sections` pieces, of which the first few are one longer, or else at `indices`.
Results split_at(Call& call) {
  const int64_t axis = normalize_axis(call.integer("dim"), call.rank(call.self()));
  const ValueId whole = call->shape(call.self(), axis, axis + 1);
  const Ints indices = call.has("indices") ? call.ints("indices") : Ints{};
  const int64_t count = call.has("indices") ? std::ssize(indices) + 1 : call.integer("sections");
  OpCall::require(count > 0 && count == call.op().result_count(), "there must be a result for each piece");
  if (!std::ranges::is_sorted(indices) || (!indices.empty() && indices[0] < 0))
    throw Unsupported("indices that are negative or out of order");
  const auto start_of = [&](int64_t piece) {
    if (piece == 0 || piece == count) return piece == 0 ? call.list({0}) : whole;
    if (call.has("indices")) return call.list({indices[piece - 1]});
    return call("Add", {call("Mul", {call("Div", {whole, call.list({count})}), call.list({piece})}),
                        call("Min", {call("Mod", {whole, call.list({count})}), call.list({piece})})});
  };
  Results pieces;
  for (int64_t piece = 0; piece < count; ++piece)
    pieces.push_back(call("Slice", {call.self(), start_of(piece), start_of(piece + 1), call.list({axis})}));
  return pieces;
}

Results meshed(Call& call) {
  const std::string indexing = call.has("indexing") ? call.text("indexing") : "ij";
  check(indexing == "ij" || indexing == "xy", "there is no indexing '{}'", indexing);
  const std::vector<ValueId> lists = call.tensors("tensors");
  OpCall::require(std::ssize(lists) == call.op().result_count(), "there must be a result for each tensor");
  Ints axes = axes_between(0, std::ssize(lists));
  if (indexing == "xy" && axes.size() > 1) std::swap(axes[0], axes[1]);
  std::vector<ValueId> sizes;
  for (const int64_t own : axes) {
    check(call.dtype(lists[own]) == call.dtype(lists[0]), "the tensors differ in type");
    OpCall::require(call.rank(lists[own]) <= 1, "it takes lists and scalars");
    sizes.push_back(call.shape(call.at_least_1d(lists[own])));
  }
  Results grids;
  for (size_t own = 0; own < lists.size(); ++own) {
    const ValueId column =
        call->unsqueeze(call.at_least_1d(lists[own]), axes_between(1, std::ssize(lists) - axes[own]));
    grids.push_back(call("Expand", {column, call.concat(sizes, 0)}));
  }
  return grids;
}

Results unbound(Call& call) {
  const int64_t axis = normalize_axis(call.integer("dim"), call.rank(call.self()));
  call.op().require_equal(call.dims(call.self())[axis], call.op().result_count(),
                          "the dimension and the number of results");
  Results pieces;
  for (int index = 0; index < call.op().result_count(); ++index)
    pieces.push_back(call("Gather", {call.self(), call->integer(index)}, {{"axis", axis}}));
  return pieces;
}

std::vector<ValueId> promoted_tensors(Call& call) {
  std::vector<ValueId> pieces = call.tensors("tensors");
  DType type = DType::Unknown;
  for (const ValueId piece : pieces) type = promote_types(type, call.dtype(piece));
  for (ValueId& piece : pieces) piece = call.cast(piece, type);
  return pieces;
}

Results concatenated(Call& call) {
  std::vector<ValueId> pieces = promoted_tensors(call);
  const ValueId first = pieces[0];
  // An empty list goes with tensors of any shape.
  std::erase_if(pieces, [&](ValueId piece) { return call.dims(piece) == Dims{0}; });
  return pieces.empty() ? first
                        : call.concat(pieces, normalize_axis(call.integer("dim"), call.rank(pieces[0])));
}

Results stacked(Call& call) {
  std::vector<ValueId> pieces = promoted_tensors(call);
  const int64_t axis = normalize_axis(call.integer("dim"), call.rank(pieces[0]) + 1);
  for (ValueId& piece : pieces) piece = call->unsqueeze(piece, {axis});
  return call.concat(pieces, axis);
}

ValueId repeated_by(Call& call, ValueId repeats) {
  const int64_t count = fixed(call.dims(repeats)[0]);
  OpCall::require(count >= call.rank(call.self()), "'repeats' has fewer dimensions than the tensor");
  const ValueId x = call->unsqueeze(call.self(), axes_between(0, count - call.rank(call.self())));
  return count == 0 ? x : call("Tile", {x, repeats});
}

Results tiled(Call& call) {
  const ValueId given = call.sizes("dims");
  const int64_t missing = std::max<int64_t>(call.rank(call.self()) - fixed(call.dims(given)[0]), 0);
  return repeated_by(call, call.concat({call.list(Ints(missing, 1)), given}, 0));
}

Results interleaved(Call& call) {
  OpCall::require(!call.has("dim") || call.rank(call.self()) > 0, "a tensor without dimensions has no 'dim'");
  const ValueId x =
      call.has("dim") ? call.at_least_1d(call.self()) : call.reshape(call.self(), {call.list({-1})});
  const int64_t axis = call.has("dim") ? call.axis("dim", x) : 0;
  const ValueId before = call->shape(x, 0, axis);
  const ValueId own = call->shape(x, axis, axis + 1);
  const ValueId after = call->shape(x, axis + 1, call.rank(x));
  const ValueId copies = call("Expand", {call->unsqueeze(x, {axis + 1}),
                                         call.concat({before, own, call.sizes("repeats"), after}, 0)});
  if (call.has("output_size"))
    call.op().require_equal(call.elements(call.sizes("output_size"))[0],
                            call.dims(x)[axis] * call.elements(call.sizes("repeats"))[0],
                            "'output_size' and the result");
  return call.reshape(copies, {before, call("Mul", {own, call.sizes("repeats")}), after});
}

Results flipped(Call& call) {
  ValueId x = call.has("a") ? call.tensor("a") : call.self();
  for (const int64_t axis : call.has("a") ? call.ints("dims") : Ints{})
    call.op().contest(axis < 0 || axis >= call.rank(x),
                      "prims.rev: a dimension is negative, or is that of a scalar"_contested);
  for (const int64_t axis : call.axes("dims", x))
    x = call.rank(x) == 0 ? x : call->slice(x, axis, -1, INT64_MIN, -1);
  return x;
}

Results rolled(Call& call) {
  const bool is_flat = call.ints("dims").empty();
  const Ints axes = is_flat ? Ints{0} : call.ints("dims");
  const Ints shifts = call.ints("shifts");
  check(shifts.size() == axes.size(), "'shifts' and 'dims' differ in length");
  ValueId x = is_flat ? call.reshape(call.self(), {call.list({-1})}) : call.self();
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = normalize_axis(axes[i], call.rank(x));
    if (call.dims(x)[axis] == 0) continue;
    const ValueId size = call->shape(x, axis, axis + 1);
    const ValueId cut = call("Sub", {size, call("Mod", {call.list({shifts[i]}), size})});
    x = call.concat({call("Slice", {x, cut, size, call.list({axis})}),
                     call("Slice", {x, call.list({0}), cut, call.list({axis})})},
                    axis);
  }
  return is_flat ? call.reshape(x, {call.shape(call.self())}) : x;
}

/// The list has a pair for each of the last dimensions, from the last one back.
ValueId padded(Call& call, std::string mode) {
  const ValueId x = call.self();
  const ValueId pairs = call.sizes(call.has("pad") ? "pad" : "padding");
  const int64_t count = fixed(call.dims(pairs)[0]) / 2;
  OpCall::require(call.dims(pairs)[0] == 2 * count && count <= call.rank(x),
                  "the padding must be a pair for each of some dimensions");
  const bool is_constant = mode == "constant";
  const std::string_view name = packet_of(call.op().node().op);
  if (!is_constant) {
    OpCall::require(count >= 1 && count <= 3 && (call.rank(x) == count + 1 || call.rank(x) == count + 2) &&
                        (name == "pad" || name[name.size() - 2] - '0' == count) &&
                        (!call.has("value") || call.equals("value", 0)),
                    "only a constant pads with a value, or along other dimensions than those of an image");
    call.op().contest(call.dtype(x) == DType::Bool,
                      "aten, many: it computes on bools, for which the kernel is missing"_contested);
    call.op().contest_if_empty(0, "aten, padding: the tensor has no elements"_contested);
  }
  const Dims amounts = call.elements(pairs);
  for (int64_t at = 0; at < 2 * count; ++at) {
    const Dim size = call.dims(x).end()[-1 - at / 2];
    call.op().leave_open(!is_constant && amounts[at].least() < 0,
                         "aten, padding: it is negative, and not by a constant"_contested);
    if (is_constant)
      call.op().require_at_least(size + min(amounts[at], 0) + min(amounts[at ^ 1], 0), 0,
                                 "what is left after cropping");
    if (mode == "reflect" || mode == "wrap")
      call.op().require_at_least(size - amounts[at], mode == "reflect" ? 1 : 0,
                                 "the dimension, less its padding,");
  }
  const ValueId value = is_constant && call.has("value") ? call.as("value", call.dtype(x)) : kNone;
  if (count == 0) return x;
  Ints order;
  for (const int64_t side : {0, 1}) {
    for (int64_t pair = count - 1; pair >= 0; --pair) order.push_back(2 * pair + side);
  }
  return call("Pad",
              {x, call("Gather", {pairs, call.list(order)}), value,
               call.list(axes_between(call.rank(x) - count, call.rank(x)))},
              {{"mode", std::move(mode)}});
}

Results padded_by_mode(Call& call) {
  const std::string mode = call.text("mode");
  check(mode == "constant" || mode == "reflect" || mode == "replicate" || mode == "circular",
        "there is no mode '{}'", mode);
  return padded(call, mode == "replicate" ? "edge" : mode == "circular" ? "wrap" : mode);
}

Meaning triangle(int upper) {
  return [upper](Call& call) {
    return call("Trilu", {call.self(), call.tensor("diagonal")}, {{"upper", upper}});
  };
}

Meaning shuffled(bool to_space) {
  return [to_space](Call& call) {
    const ValueId x = call.self();
    const int rank = call.rank(x);
    const int64_t factor = call.integer(to_space ? "upscale_factor" : "downscale_factor");
    OpCall::require(rank >= 3 && factor > 0 && factor < INT32_MAX,
                    "it needs three dimensions and a positive factor");
    const ValueId block = call.list({factor});
    const auto size = [&](int axis) { return call->shape(x, rank - 3 + axis, rank - 2 + axis); };
    const auto smaller = [&](ValueId whole) { return call("Div", {whole, block}); };
    const auto larger = [&](ValueId part) { return call("Mul", {part, block}); };
    const ValueId batch = call->shape(x, 0, rank - 3);
    const ValueId channels = to_space ? smaller(smaller(size(0))) : size(0);
    const ValueId height = to_space ? size(1) : smaller(size(1));
    const ValueId width = to_space ? size(2) : smaller(size(2));
    Ints order = axes_between(0, rank - 2);
    for (const int64_t axis : to_space ? Ints{2, 0, 3, 1} : Ints{1, 3, 0, 2})
      order.push_back(rank - 2 + axis);
    if (to_space) {
      return call.reshape(
          call->transpose(call.reshape(x, {batch, channels, block, block, height, width}), order),
          {batch, channels, larger(height), larger(width)});
    }
    return call.reshape(
        call->transpose(call.reshape(x, {batch, channels, height, block, width, block}), order),
        {batch, larger(larger(channels)), height, width});
  };
}

/// The order that brings `dim1` and `dim2` to the end.
Ints with_diagonal_last(Call& call) {
  const std::vector<int> pair =
      normalize_axes({call.integer("dim1"), call.integer("dim2")}, call.rank(call.self()));
  Ints order = axes_between(0, call.rank(call.self()));
  std::erase_if(order, [&](int64_t axis) { return axis == pair[0] || axis == pair[1]; });
  order.insert(order.end(), pair.begin(), pair.end());
  return order;
}

Results diagonal(Call& call) {
  const ValueId x = call->transpose(call.self(), with_diagonal_last(call));
  const int last = call.rank(x) - 1;
  const int64_t rows = fixed(call.dims(x)[last - 1]);
  const int64_t columns = fixed(call.dims(x)[last]);
  const int64_t offset = std::clamp(call.integer("offset"), -rows, columns);
  const int64_t length = offset >= 0 ? std::min(rows, columns - offset) : std::min(rows + offset, columns);
  const int64_t start = offset >= 0 ? offset : -offset * columns;
  const ValueId flat = call.reshape(x, {call->shape(x, 0, last - 1), call.list({rows * columns})});
  return call->slice(flat, last - 1, start, length == 0 ? start : start + (length - 1) * (columns + 1) + 1,
                     columns + 1);
}

Results with_diagonal(Call& call) {
  const ValueId source = call.converted("src", call.dtype(call.self()));
  call.op().require_same_dims(call.dims(source), call.dims(diagonal(call).front()), "'src' and the diagonal");
  if (call.dims(source).back() == 0) return call.self();
  const Ints order = with_diagonal_last(call);
  const ValueId x = call->transpose(call.self(), order);
  const ValueId row = call->unsqueeze(call->positions(x, call.rank(x) - 2), {1});
  const ValueId column = call->positions(x, call.rank(x) - 1);
  const ValueId is_on = call("Equal", {call("Sub", {column, row}), call->integer(call.integer("offset"))});
  const ValueId place = call("Where", {is_on, call("Min", {row, column}), call->integer(0)});
  const Ints back = inverse_of(order);
  return call->transpose(call("Where", {is_on, call("Gather", {source, place}, {{"axis", -1}}), x}), back);
}

Results with_slice(Call& call) {
  const ValueId x = call.self();
  const ValueId source = call.converted("src", call.dtype(x));
  const int64_t axis = call.axis("dim", x);
  call.op().require_same_dims(call.dims(source), call.dims(sliced(call, x)), "'src' and the slice");
  if (call.dims(source)[axis] == 0) return x;
  if (call.dims(source)[axis] == call.dims(x)[axis]) return source;
  const ValueId head =
      call("Slice",
           {x, call.list({0}), call.has("start") ? call.sizes("start") : call.list({0}), call.list({axis})});
  const ValueId start = call->shape(head, axis, axis + 1);
  const ValueId count = call->shape(source, axis, axis + 1);
  if (call.equals("step", 1))
    return call.concat(
        {head, source,
         call("Slice", {x, call("Add", {start, count}), call.list({INT64_MAX}), call.list({axis})})},
        axis);
  const ValueId step = call.sizes("step");
  const ValueId offset = call("Sub", {call->positions(x, axis), start});
  const ValueId place = call("Min", {call("Div", {call("Max", {offset, call.list({0})}), step}),
                                     call("Sub", {count, call.list({1})})});
  const ValueId is_in = call("Equal", {call("Mul", {place, step}), offset});
  return call("Where", {call->unsqueeze(is_in, axes_between(1, call.rank(x) - axis)),
                        call("Gather", {source, place}, {{"axis", axis}}), x});
}

ValueId selected(Call& call, ValueId x) {
  return call("Gather", {x, call.tensor("index")},
              {{"axis", normalize_axis(call.integer("dim"), call.rank(x))}});
}

Results with_selection(Call& call) {
  const ValueId x = call.self();
  const ValueId source = call.converted("src", call.dtype(x));
  const int64_t axis = call.axis("dim", x);
  call.op().require_same_dims(call.dims(source), call.dims(selected(call, x)), "'src' and the selection");
  const ValueId size = call->shape(x, axis, axis + 1);
  const ValueId given = call.sizes("index");
  const Dim index = call.elements(given)[0];
  const ValueId start = index.least() >= 0 ? given
                        : index.most() < 0 ? call("Add", {given, size})
                                           : call("Mod", {given, size});
  const ValueId is_chosen = call("Equal", {call->positions(x, axis), start});
  return call("Where", {call->unsqueeze(is_chosen, axes_between(1, call.rank(x) - axis)),
                        call->unsqueeze(source, {axis}), x});
}

/// Right for a tensor that fills its memory in order. The analysis of memory refuses any other.
Results strided(Call& call) {
  const ValueId sizes = call.sizes("size");
  const ValueId strides = call.sizes("stride");
  const int64_t rank = fixed(call.dims(sizes)[0]);
  call.op().require_equal(call.dims(strides)[0], rank, "the lengths of 'size' and 'stride'");
  limits().rank.enforce(rank);
  for (const ValueId list : {sizes, strides}) {
    for (const Dim& number : call.elements(list)) call.op().require_at_least(number, 0, "a size or a stride");
  }
  ValueId place = call.has("storage_offset") ? call.tensor("storage_offset") : call->integer(0);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const auto at = [&](ValueId list) { return call("Gather", {list, call->integer(axis)}); };
    const ValueId steps =
        call("Mul", {call("Range", {call->integer(0), at(sizes), call->integer(1)}), at(strides)});
    place = call("Add", {call->unsqueeze(place, {axis}), steps});
  }
  return call("Gather", {call.reshape(call.self(), {call.list({-1})}), call->without_wrapping(place)});
}

Results windows(Call& call) {
  const ValueId x = call.at_least_1d(call.self());
  const int64_t axis = call.axis("dimension", x);
  const int64_t size = call.integer("size");
  const int64_t step = call.integer("step");
  OpCall::require(size >= 0 && step > 0, "'size' and 'step' must be positive");
  call.op().require_at_least(call.dims(x)[axis], size, "the dimension");
  if (call.rank(call.self()) == 0) return call->slice(x, 0, 0, size);
  const ValueId starts = call(
      "Range",
      {call->integer(0), call("Sub", {call.size(x, axis), call->integer(size - 1)}), call->integer(step)});
  const ValueId place =
      call("Add", {call->unsqueeze(starts, {1}),
                   call("Range", {call->integer(0), call->integer(size), call->integer(1)})});
  return call.move_axis(call("Gather", {x, place}, {{"axis", axis}}), axis + 1, call.rank(x));
}

}  // namespace

Ints permutation_of(const Node& node, int rank) {
  Ints order = axes_between(0, rank);
  const auto axis = [&](std::string_view name) {
    const auto* given = node.attribute<int64_t>(name);
    check(given != nullptr, "the argument '{}' is missing", name);
    return normalize_axis(*given, std::max(rank, 1));
  };
  const std::string_view name = packet_of(node.op);
  if (name == "permute" || name == "permute_copy") {
    const auto* dims = node.attribute<Ints>("dims");
    OpCall::require(dims != nullptr && std::ssize(*dims) == rank,
                    "'dims' must name each of the {} dimensions", rank);
    std::ranges::copy(normalize_axes(*dims, rank), order.begin());
  } else if (name == "t" || name == "t_copy" || name == "numpy_T") {
    OpCall::require(rank <= 2 || name == "numpy_T", "it takes at most two dimensions");
    std::ranges::reverse(order);
  } else if (name == "mT") {
    OpCall::require(rank >= 2, "it needs two dimensions");
    std::swap(order[rank - 2], order[rank - 1]);
  } else if (name == "movedim") {
    const auto [from, to] = std::pair(axis("source"), axis("destination"));
    if (std::erase(order, from) > 0) order.insert(order.begin() + to, from);
  } else if (const auto [a, b] = name == "swapaxes" ? std::pair(axis("axis0"), axis("axis1"))
                                                    : std::pair(axis("dim0"), axis("dim1"));
             a != b) {
    std::swap(order[a], order[b]);
  }
  return order;
}

Operators shape_operators() {
  const Meaning same = [](Call& call) { return call.self(); };
  const std::string slice = " dim:int=0 start:size? end:size? step:size=1";
  const std::string corner = " offset:int=0 dim1:int=0 dim2:int=1";
  const Meaning by_sizes = [](Call& call) {
    return pieces_of(call, normalize_axis(call.integer("dim"), call.rank(call.self())),
                     call.sizes("split_sizes"));
  };
  // These also have a form that copies.
  Operators all{
      view_of("alias", "self", same),
      view_of("detach", "self", same),
      view_of("view", "self size:sizes", reshaped),
      view_of("squeeze", "self", squeezed),
      view_of("squeeze.dim", "self dim:int", squeezed),
      view_of("squeeze.dims", "self dim:ints", squeezed),
      view_of("unsqueeze", "self dim:int",
              [](Call& call) { return call->unsqueeze(call.self(), {call.integer("dim")}); }),
      view_of("expand", "self size:sizes ~implicit:bool=0", expanded),
      view_of("permute", "self dims:ints", permuted),
      view_of("transpose.int", "self dim0:int dim1:int", permuted),
      view_of("t", "self", permuted),
      view_of("slice.Tensor", "self" + slice, [](Call& call) { return sliced(call, call.self()); }),
      view_of("select.int", "self dim:int index:size",
              [](Call& call) { return selected(call, call.self()); }),
      view_of("narrow", "self dim:int start:size length:size", narrowed),
      view_of("diagonal", "self" + corner, diagonal),
      view_of("unfold", "self dimension:int size:int step:int", windows),
      view_of("split.Tensor", "self split_size:size dim:int=0", split_evenly, kNone),
      view_of("split_with_sizes", "self split_sizes:sizes dim:int=0", by_sizes, kNone),
      view_of("unbind.int", "self dim:int=0", unbound, kNone),
  };
  for (Operator copying : Operators(all)) {
    copying.name.insert(packet_of(copying.name).size(), "_copy");
    copying.storage = Storage::Contiguous;
    all.push_back(std::move(copying));
  }
  all.insert(
      all.end(),
      {
          view_of("detach_", "self", same),
          view_of("lift_fresh", "self", same),
          view_of("torch::with_strides", "self ~stride:ints?", same),
          view_of("_unsafe_view", "self size:sizes", reshaped),
          view_of("reshape", "self shape:sizes", reshaped),
          view_of("view_as", "self other", reshaped),
          view_of("reshape_as", "self other", reshaped),
          view_of("flatten.using_ints", "self start_dim:int=0 end_dim:int=-1", flattened),
          {"unflatten.int", "self dim:int sizes:sizes", unflattened, Storage::View, 1, kNeedsElements},
          view_of("expand_as", "self other", expanded),
          view_of("broadcast_to", "self size:sizes", expanded),
          view_of("numpy_T", "self", permuted),
          view_of("mT", "self", permuted),
          view_of("movedim.int", "self source:int destination:int", permuted),
          view_of("swapaxes", "self axis0:int axis1:int", permuted),
          view_of("chunk", "self chunks:int dim:int=0", split_evenly, kNone),
          view_of("tensor_split.sections", "self sections:int dim:int=0", split_at, kNone),
          view_of("tensor_split.indices", "self indices:ints dim:int=0", split_at, kNone),
          view_of("meshgrid", "tensors:tensors", meshed, kNone),
          view_of("meshgrid.indexing", "tensors:tensors indexing:string", meshed, kNone),
          view_of("as_strided", "self size:sizes stride:sizes storage_offset:size?", strided),
          {"slice_scatter", "self src" + slice, with_slice, Storage::Updated},
          {"select_scatter", "self src dim:int index:size", with_selection, Storage::Updated},
          {"diagonal_scatter", "self src" + corner, with_diagonal, Storage::Updated},
          {"cat", "tensors:tensors dim:int=0", concatenated, Storage::Joined},
          {"concat", "tensors:tensors dim:int=0", concatenated, Storage::Joined},
          {"stack", "tensors:tensors dim:int=0", stacked},
          {"repeat", "self repeats:sizes",
           [](Call& call) { return repeated_by(call, call.sizes("repeats")); }, Storage::Contiguous},
          {"tile", "self dims:sizes", tiled, Storage::Contiguous},
          {"repeat_interleave.self_int", "self repeats:size dim:int? output_size:size?", interleaved},
          {"flip", "self dims:ints", flipped},
          {"prims::rev", "a dims:ints", flipped},
          {"roll", "self shifts:sizes dims:ints=", rolled},
          {"constant_pad_nd", "self pad:sizes value:number=0",
           [](Call& call) { return padded(call, "constant"); }},
          {"pad", "self pad:sizes mode:string=constant value:number?", padded_by_mode},
          {"tril", "self diagonal:size=0", triangle(0)},
          {"triu", "self diagonal:size=0", triangle(1)},
          {"pixel_shuffle", "self upscale_factor:int", shuffled(true), Storage::Own, 1, kNeedsElements},
          {"pixel_unshuffle", "self downscale_factor:int", shuffled(false), Storage::Own, 1, kNeedsElements},
      });
  for (const int rank : {1, 2, 3}) {
    all.push_back({fmt::format("reflection_pad{}d", rank), "self padding:sizes",
                   [](Call& call) { return padded(call, "reflect"); }});
    all.push_back({fmt::format("replication_pad{}d", rank), "self padding:sizes",
                   [](Call& call) { return padded(call, "edge"); }});
  }
  return all;
}

}  // namespace passproof::aten
