// Operators that keep the elements and their order, and those that report a shape.

#include <algorithm>
#include <set>

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

void keep_elements(OpCall& op) {
  const std::optional<Shape> shape = op.result(0).type.static_shape();
  if (!shape) throw NotStatic();
  op.set(0, op.in(0).reshaped(*shape));
}

void identity(OpCall& op) { op.result(0) = op.operand(0); }

/// One entry of a Reshape target, other than -1.
Dim target_dim(OpCall& op, const Dim& wanted, size_t axis) {
  const bool zero_copies = !op.flag("allowzero");
  if (wanted.least() >= (zero_copies ? 1 : 0)) return wanted;
  if (wanted == 0) {
    op.require(axis < op.dims(0).size(), "the 0 at position {} has no dimension to copy", axis);
    return op.dims(0)[axis];
  }
  op.require(!wanted.is_constant(), "{} is not a valid dimension", wanted.constant());
  const std::optional<Dims>& from = op.type(0).dims;
  if (from && axis < from->size() && (*from)[axis] == wanted) return wanted;
  op.may_fail();
  return Dim::unknown();
}

void reshape_shape(OpCall& op) {
  const Dims wanted = op.list(1);
  op.set_rank(0, std::ssize(wanted));
  op.require(std::ranges::count(wanted, Dim(-1)) <= 1, "the target has more than one -1");
  Dims dims(wanted.size(), 1);
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    if (wanted[axis] != -1) dims[axis] = target_dim(op, wanted[axis], axis);
  }
  const Dim size = op.type(0).dims ? product(op.dims(0)) : Dim::unknown();
  if (const auto free = std::ranges::find(wanted, Dim(-1)); free != wanted.end()) {
    const Dim others = product(dims);
    op.leave_open(others == 0 && op.has("allowzero") && op.flag("allowzero"),
                  "Reshape: with allowzero, the target has both a 0 and a -1"_contested);
    op.require_at_least(others, 1, "the product of the dimensions beside -1");
    dims[free - wanted.begin()] = floor_div(size, others);
  }
  op.require_equal(size, product(dims), "the numbers of elements");
  // Whatever the target holds, a list has all the elements if it exists at all.
  if (dims.size() == 1 && dims[0].has_unknown()) dims[0] = size;
  op.set_dims(0, std::move(dims));
}

void flatten_shape(OpCall& op) {
  op.set_rank(0, 2);
  check(op.integer("axis") >= 0 || op.opset() >= 11, "its axis cannot be negative before opset 11");
  const Dims& dims = op.dims(0);
  const int axis =
      op.integer("axis") == op.rank(0) ? op.rank(0) : normalize_axis(op.integer("axis"), op.rank(0));
  op.set_dims(0, {product(dims, 0, axis), product(dims, axis)});
}

bool counts_from_the_end(int64_t axis) { return axis < 0; }

void squeeze_shape(OpCall& op) {
  const Dims& from = op.dims(0);
  const bool names_none = op.has(1) ? op.dims(1) == Dims{0} : op.has("axes") && op.ints("axes").empty();
  op.leave_open(
      names_none && !op.node().is_borrowed &&
          !std::ranges::all_of(from, [](const Dim& size) { return never_equal(size, 1); }),
      "Squeeze: the list of axes is empty, for which onnxruntime removes every axis of size 1"_contested);
  const Contested& repeats = "Squeeze: an axis is named twice, which onnxruntime overlooks"_contested;
  if (op.has(1) && op.rank(1) == 1 && !op.operand(1).value) {
    op.leave_open(fixed(op.dims(1)[0]) > op.rank(0), repeats);
    op.set_rank(0, op.rank(0) - fixed(op.dims(1)[0]));
  }
  const std::optional<Ints> named = op.attribute_or_operand("axes", 1);
  op.mislead_loader(op.node().opset < 11 && named &&
                    (!std::ranges::is_sorted(*named) || std::ranges::any_of(*named, counts_from_the_end)));
  std::set<int> distinct;
  for (const int64_t axis : named.value_or(Ints{}))
    op.leave_open(!distinct.insert(normalize_axis(axis, op.rank(0))).second, repeats);
  const std::vector<int> axes = normalize_axes(named.value_or(Ints{}), op.rank(0));
  Dims dims;
  for (int axis = 0; axis < op.rank(0); ++axis) {
    if (!named && from[axis] != 1 && !never_equal(from[axis], 1)) throw NotStatic();
    if (named ? std::ranges::count(axes, axis) > 0 : from[axis] == 1) {
      op.require_equal(from[axis], 1, "a squeezed dimension and 1");
    } else {
      dims.push_back(from[axis]);
    }
  }
  op.set_dims(0, std::move(dims));
}

void unsqueeze_shape(OpCall& op) {
  check(op.has("axes") || op.has(1), "the axes are missing");
  Dims dims = op.dims(0);
  if (op.has(1) && op.rank(1) == 1 && !op.operand(1).value) op.set_rank(0, op.rank(0) + fixed(op.dims(1)[0]));
  const Ints named = op.attribute_or_operand("axes", 1).value_or(Ints{});
  op.mislead_loader(op.node().opset < 11 && std::ranges::any_of(named, counts_from_the_end));
  std::vector<int> axes = normalize_axes(named, op.rank(0) + std::ssize(named));
  std::ranges::sort(axes);
  for (const int axis : axes) dims.insert(dims.begin() + axis, 1);
  op.set_dims(0, std::move(dims));
}

void shape_of(OpCall& op) {
  op.set_rank(0, 1);
  const Dims& dims = op.dims(0);
  const int64_t rank = op.rank(0);
  const auto clamped = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = clamped(op.integer("start"));
  const int64_t end = std::max(start, op.has("end") ? clamped(op.integer("end")) : rank);
  op.set_dims(0, {end - start});
  op.set_elements(0, Dims(dims.begin() + start, dims.begin() + end));
}

void size_of(OpCall& op) {
  op.set_dims(0, {});
  op.set_elements(0, {product(op.dims(0))});
  // Of a list of sizes, onnxruntime's loader takes the product.
  op.mislead_loader(op.dtype(0) == DType::I64 && op.rank(0) == 1 && op.operand(0).integers());
}

}  // namespace

OpList reshape_ops() {
  constexpr Traits kView = kMoves | kKeepsOrder;
  return {
      {"Identity", "T:all -> T", "", identity, nullptr, kKeepsOrder | kTrailing, 1},
      {"Reshape", "T:any, i64! -> T", "allowzero:int=0@14+", reshape_shape, keep_elements, kView, 5},
      changed_in(11, {"Flatten", "T:any -> T", "axis:int=1", flatten_shape, keep_elements, kView, 1}),
      {"Squeeze", "T:any, i64?!^@13+ -> T", "axes:ints?@12-", squeeze_shape, keep_elements, kView | kTrailing,
       1},
      {"Unsqueeze", "T:any, i64?!^@13+ -> T", "axes:ints?@12-", unsqueeze_shape, keep_elements,
       kView | kTrailing, 1},
      {"Shape", "any~ -> i64", "start:int=0@15+ end:int?@15+", shape_of, nullptr, 0, 1},
      {"Size", "any~ -> i64", "", size_of, nullptr, 0, 1},
  };
}

}  // namespace passproof
