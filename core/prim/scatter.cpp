// Operators that write at computed positions.

#include <array>
#include <map>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

enum class Reduction : uint8_t { None, Add, Multiply, Max, Min, Mean };

Reduction reduction_of(const OpCall& op) {
  if (!op.has("reduction")) return Reduction::None;
  constexpr std::array kWords{"none", "add", "mul", "max", "min", "mean"};
  const auto reduction =
      static_cast<Reduction>(std::ranges::find(kWords, op.text("reduction")) - kWords.begin());
  const Reduction last = op.opset() >= 29   ? Reduction::Mean
                         : op.opset() >= 18 ? Reduction::Min
                                            : Reduction::Multiply;
  op.leave_open(
      reduction > last,
      "ScatterElements, ScatterND: the opset has no such reduction, and onnxruntime applies another"_contested);
  op.require(reduction != Reduction::Mean || op.dtype(0) != DType::Bool, "bools have no mean");
  return reduction;
}

/// Starts from a copy of the data, and applies updates to it.
class Scatterer {
 public:
  explicit Scatterer(OpCall& op)
      : op_(op), out_(op.out()), updates_(op.in(2)), reduction_(reduction_of(op)), written_(out_.size()) {
    out_.copy(0, op.in(0), 0, out_.size());
  }

  void apply(int64_t target, int64_t update) {
    if (reduction_ == Reduction::None) {
      const bool clash = written_[target] && bytes_at(out_, target) != bytes_at(updates_, update);
      if (clash &&
          op_.unspecified(
              "Scatters: two different updates go to one element, which is then unspecified"_contested) != 0)
        return;
      written_[target] = true;
      return out_.copy(target, updates_, update);
    }
    if (reduction_ == Reduction::Mean) return groups_[target].push_back(update);
    with_lane(out_.dtype(), [&]<class Lane>(Lane) {
      const auto a = out_.get<Lane>(target);
      const auto b = updates_.get<Lane>(update);
      if (reduction_ == Reduction::Add) out_.set(target, a + b);
      if (reduction_ == Reduction::Multiply) out_.set(target, times(a, b));
      if (reduction_ == Reduction::Max) out_.set(target, larger(a, b));
      if (reduction_ == Reduction::Min) out_.set(target, smaller(a, b));
    });
  }

  /// A mean takes in the data's own element, and one of integers is rounded down.
  void finish() {
    with_lane(out_.dtype(), [&]<class Lane>(Lane) {
      for (const auto& [target, updates] : groups_) {
        auto total = out_.get<Lane>(target);
        for (const int64_t update : updates) total += updates_.get<Lane>(update);
        const auto count = static_cast<Lane>(updates.size()) + 1;
        out_.set(target, (is_integer(out_.dtype()) && total < 0 ? total - count + 1 : total) / count);
      }
    });
  }

 private:
  static std::string_view bytes_at(const Tensor& tensor, int64_t at) {
    return tensor.bytes().substr(at * byte_width(tensor.dtype()), byte_width(tensor.dtype()));
  }

  const OpCall& op_;
  Tensor& out_;
  const Tensor& updates_;
  Reduction reduction_;
  std::vector<bool> written_;
  std::map<int64_t, Ints> groups_;
};

void scatter_elements_shape(OpCall& op) {
  const bool replaces = reduction_of(op) == Reduction::None;
  same_shape(op);
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  op.may_fail({Constraint::Kind::Indices, op.dims(0)[axis]});
  if (replaces && op.dims(1, op.rank(0))[axis] != 1) op.may_fail({Constraint::Kind::NoClash});
  op.require_same_dims(op.dims(1, op.rank(0)), op.dims(2), "the indices and the updates");
  for (int i = 0; i < op.rank(0); ++i) {
    if (i != axis)
      op.require_at_least(op.dims(0)[i] - op.dims(1)[i], 0, "the data's lead over the indices in size");
  }
}

void scatter_elements(OpCall& op) {
  const Shape& shape = op.in(0).shape();
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  Scatterer scatterer(op);
  for_each_index(op.in(1).shape(), [&](Index target, int64_t offset) {
    target[axis] = normalize_index(op.in(1).index(offset), shape[axis]);
    scatterer.apply(offset_of(target, shape), offset);
  });
  scatterer.finish();
}

void scatter_nd_shape(OpCall& op) {
  const bool replaces = reduction_of(op) == Reduction::None;
  same_shape(op);
  op.contest(std::ranges::count(op.dims(0), Dim(0)) > 0,
             "GatherND, ScatterND: the data has no elements"_contested);
  Dims expected = op.dims(1);
  op.require(!expected.empty(), "the indices are a scalar");
  const int64_t depth = fixed(expected.back());
  op.require(depth <= op.rank(0), "{} coordinates do not fit the data", depth);
  expected.pop_back();
  for (int64_t i = 0; i < depth; ++i) op.may_fail({Constraint::Kind::Coordinate, op.dims(0)[i], i});
  if (replaces && product(expected) != 1) op.may_fail({Constraint::Kind::NoClash});
  expected.insert(expected.end(), op.dims(0).begin() + depth, op.dims(0).end());
  op.require_same_dims(op.dims(2), expected, "the updates and the places that they go to");
}

void scatter_nd(OpCall& op) {
  const Shape& shape = op.in(0).shape();
  const Tensor& indices = op.in(1);
  const int64_t depth = indices.shape().back();
  const int64_t run = extent(shape, depth);
  Scatterer scatterer(op);
  for (int64_t tuple = 0; tuple * run < op.in(2).size(); ++tuple) {
    int64_t target = 0;
    for (int64_t i = 0; i < depth; ++i)
      target = target * shape[i] + normalize_index(indices.index(tuple * depth + i), shape[i]);
    for (int64_t i = 0; i < run; ++i) scatterer.apply(target * run + i, tuple * run + i);
  }
  scatterer.finish();
}

void tensor_scatter(Parts& parts) {
  OpCall& op = parts.op();
  const int rank = op.rank(0);
  const int axis = normalize_axis(op.integer("axis"), rank);
  op.require(axis > 0, "the axis cannot be that of the batch");
  Dims expected = op.dims(0);
  op.require_at_least(expected[axis] - op.dims(1, rank)[axis], 0,
                      "the cache's lead over the update in length");
  expected[axis] = op.dims(1)[axis];
  op.require_same_dims(op.dims(1), expected, "the update and the cache, off the axis,");
  const ValueId cache = parts.operand(0);
  const ValueId places = parts.positions(cache, axis);
  const ValueId length = parts.shape(parts.operand(1), axis, axis + 1);
  const ValueId last = parts("Sub", {length, parts.integer(1)});
  const bool is_circular = op.choice("mode", {"linear", "circular"}) == 1;
  ValueId source = parts.unsqueeze(places, axes_between(1, rank - axis));
  if (op.has(2)) {
    op.require_same_dims(op.dims(2), {expected[0]}, "the write indices and the batch");
    // These fail unless the whole update lies within the cache, or if that is circular, after its start.
    for (const ValueId place : {parts.operand(2), parts("Add", {parts.operand(2), last})})
      parts("Gather",
            {places, parts.without_wrapping(is_circular ? parts("Min", {place, parts.integer(0)}) : place)});
    source = parts("Sub", {source, parts.unsqueeze(parts.operand(2), axes_between(1, rank))});
  }
  if (is_circular) source = parts("Mod", {source, parts.shape(cache, axis, axis + 1)});
  const ValueId nearest = parts("Min", {parts("Max", {source, parts.integer(0)}), last});
  const ValueId update =
      parts("GatherElements", {parts.operand(1), parts("Expand", {nearest, parts.shape(cache, 0, rank)})},
            {{"axis", axis}});
  parts.yield({parts("Where", {parts("Equal", {source, nearest}), update, cache})});
}

/// A float is truncated, as a cast would.
int64_t whole_number(const Tensor& tensor, int64_t at) {
  if (!is_float(tensor.dtype())) return tensor.index(at);
  Tensor whole(DType::I64, {});
  whole.set(0, tensor.real(at));
  return whole.index(0);
}

void one_hot_shape(OpCall& op) {
  op.require_single(1);
  op.require_equal(op.dims(2, 1)[0], 2, "the number of values and 2");
  if (is_float(op.dtype(0)) || op.opset() < 11) op.may_fail();
  const Dim depth = op.operand(1).value ? whole_number(op.in(1), 0) : op.scalar(1, 0);
  const Contested& point = "OneHot: the indices are a scalar, or the depth is 0"_contested;
  op.contest(op.rank(0) == 0, point);
  op.contest_below(depth, 1, point);
  Dims dims = op.dims(0);
  dims.insert(dims.begin() + normalize_axis(op.integer("axis"), op.rank(0) + 1), depth);
  op.set_dims(0, std::move(dims));
}

// An index out of range selects nothing.
void one_hot(OpCall& op) {
  Tensor& out = op.out();
  const Rows rows(out.shape(), normalize_axis(op.integer("axis"), out.rank()));
  for (int64_t row = 0; row < rows.count(); ++row) {
    int64_t hot = whole_number(op.in(0), row);
    op.contest(op.in(0).real(row) < 0 && op.opset() < 11,
               "OneHot: before opset 11, an index is negative"_contested);
    if (hot < 0) hot += rows.length;
    for (int64_t i = 0; i < rows.length; ++i) out.copy(rows.offset(row, i), op.in(2), i == hot ? 1 : 0);
  }
}

}  // namespace

OpList scatter_ops() {
  return {
      {"Scatter", "T:any, index, T -> T", "axis:int=0", scatter_elements_shape, scatter_elements, kFinite, 9},
      changed_in(29, {"ScatterElements", "T:any, index, T -> T", "axis:int=0 reduction:string=none@16+",
                      scatter_elements_shape, scatter_elements, kRounds | kCountsAxis, 11}),
      changed_in(29, {"ScatterND", "T:any, index, T -> T", "reduction:string=none@16+", scatter_nd_shape,
                      scatter_nd, kRounds, 11}),
      changed_in(
          11, {"OneHot", "num, num!, T:any -> T", "axis:int=-1", one_hot_shape, one_hot, kFinite | kStep, 9}),
      composite("TensorScatter", "T:any, T, i64? -> T", "axis:int=-2 mode:string=linear", tensor_scatter, 24,
                kNeedsElements),
  };
}

}  // namespace passproof
