// Softmax and its relatives.

#include <cmath>
#include <numeric>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"
#include "core/prim/softmax.h"

namespace passproof {
namespace {

/// Before opset 13 the operand is treated as a matrix, so every axis from `axis` on is normalized at once.
Ints normalized_axes(const OpCall& op) {
  op.contest(
      std::ranges::count(op.dims(0), Dim(0)) > 0 &&
          (op.node().is(prim::Hardmax) || std::abs(2 * op.integer("axis") + 1) > int64_t{2} * op.rank(0)),
      "Softmax, LogSoftmax, Hardmax: onnxruntime does not look at the axis of data without elements"_contested);
  const int axis = normalize_axis(op.integer("axis"), op.rank(0));
  return axes_between(axis, op.opset() < 13 ? op.rank(0) : axis + 1);
}

/// Subtracting the maximum changes nothing over the reals, and keeps Exp from overflowing.
ValueId shifted(Parts& parts, const Ints& axes) {
  return parts("Sub", {parts.operand(0), parts.reduce("ReduceMax", parts.operand(0), axes)});
}

void softmax(Parts& parts) {
  const Ints axes = normalized_axes(parts.op());
  const ValueId weights = parts("Exp", {shifted(parts, axes)});
  parts.yield({parts("Div", {weights, parts.reduce("ReduceSum", weights, axes)})});
}

void log_softmax(Parts& parts) {
  const Ints axes = normalized_axes(parts.op());
  const ValueId data = shifted(parts, axes);
  parts.yield({parts("Sub", {data, parts("Log", {parts.reduce("ReduceSum", parts("Exp", {data}), axes)})})});
}

void normalizing_shape(OpCall& op) {
  same_shape(op);
  normalized_axes(op);
}

/// `normalize` gets each row less its maximum.
template <class Normalize>
void map_shifted_rows(OpCall& op, Normalize normalize) {
  const Tensor& data = op.in(0);
  const Ints axes = normalized_axes(op);
  const Rows rows({extent(data.shape(), 0, axes.front()), extent(data.shape(), axes.front(), axes.back() + 1),
                   extent(data.shape(), axes.back() + 1)},
                  1);
  std::vector<double> row(data.size() == 0 ? 0 : rows.length);
  for (int64_t r = 0; r < rows.count() && !row.empty(); ++r) {
    data.load(rows.offset(r, 0), rows.inner, rows.length, row.data());
    const double largest = std::accumulate(row.begin(), row.end(), -HUGE_VAL, kLarger);
    for (double& element : row) element -= largest;
    normalize(row);
    if (rows.inner == 1) op.out().store(rows.offset(r, 0), rows.length, row.data());
    for (int64_t i = 0; rows.inner > 1 && i < rows.length; ++i) op.out().set(rows.offset(r, i), row[i]);
  }
}

// Attention's scores are a model's largest tensors, and the parts would copy them three times.
void run_softmax(OpCall& op) {
  // In 16 bits, ONNX's test data shows the rounding of each part.
  const auto rounded = [type = op.dtype(0), is_short = byte_width(op.dtype(0)) == 2](double value) {
    return is_short ? round_to(type, value) : value;
  };
  map_shifted_rows(op, [&](std::vector<double>& row) {
    double total = 0;
    for (double& element : row) total += element = rounded(std::exp(rounded(element)));
    total = rounded(total);
    for (double& element : row) element /= total;
  });
}

// The parts would round the sum, and with it all digits of a result that is nearly 0.
void run_log_softmax(OpCall& op) {
  map_shifted_rows(op, [](std::vector<double>& row) {
    const double total = std::accumulate(row.begin(), row.end(), -HUGE_VAL, log_add_exp);
    for (double& element : row) element -= total;
  });
}

// A runtime does round that sum.
std::vector<double> slack_of_log_softmax(OpCall& op) {
  std::vector<double> slack(op.out().size(), 2 * unit_roundoff(op.dtype(0)));
  return slack;
}

EmptyRows empty_rows(const OpCall& op) {
  check(op.integer("empty_rows") >= 0 && op.integer("empty_rows") <= 2, "empty_rows must be 0, 1 or 2");
  return static_cast<EmptyRows>(op.integer("empty_rows"));
}

void masked_softmax_shape(OpCall& op) {
  empty_rows(op);
  same_shape(op);
  op.require(op.rank(0) >= 1, "the data is a scalar");
  op.require_stretches(op.dims(1), op.dims(0), "the mask");
}

void masked_softmax(Parts& parts) {
  const ValueId data = parts.operand(0);
  const ValueId zero = parts.number(0, data);
  const ValueId counts = parts("Where", {parts.operand(1), zero, parts.number(1, data)});
  const ValueId weights = parts("Mul", {parts("Exp", {data}), counts});
  const ValueId total = parts.reduce("ReduceSum", weights, {-1});
  const ValueId shares = parts("Div", {weights, total});
  parts.yield({empty_rows(parts.op()) == EmptyRows::NoValue
                   ? shares
                   : parts("Where", {parts("LessOrEqual", {total, zero}), zero, shares})});
}

void run_masked_softmax(OpCall& op) {
  const Tensor& data = op.in(0);
  if (data.size() == 0) return;
  Tensor masked(DType::Bool, data.shape());
  copy_strided(masked, op.in(1), 0, broadcast_strides(op.in(1).shape(), data.shape()));
  std::vector<double> row(data.shape().back());
  std::vector<double> row_mask(row.size());
  for (int64_t start = 0; start < data.size(); start += std::ssize(row)) {
    data.load(start, 1, std::ssize(row), row.data());
    masked.load(start, 1, std::ssize(row), row_mask.data());
    for (size_t i = 0; i < row.size(); ++i) row[i] -= row_mask[i] != 0 ? HUGE_VAL : 0;
    const double largest = std::accumulate(row.begin(), row.end(), -HUGE_VAL, kLarger);
    op.require(largest != -HUGE_VAL || empty_rows(op) != EmptyRows::Excluded, "a row is wholly masked");
    if (largest == -HUGE_VAL && empty_rows(op) == EmptyRows::Zeros) continue;
    double total = 0;
    for (double& element : row) total += element = std::exp(element - largest);
    for (double& element : row) element /= total;
    op.out().store(start, std::ssize(row), row.data());
  }
}

void hardmax(Parts& parts) {
  const ValueId data = parts.operand(0);
  const int64_t rank = parts.rank(data);
  int64_t axis = normalized_axes(parts.op()).front();
  ValueId rows = data;
  if (parts.op().opset() < 13) {
    rows = parts("Flatten", {data}, {{"axis", axis}});
    axis = 1;
  }
  const ValueId positions = parts.positions(rows, axis);
  const ValueId winner =
      parts("Equal", {parts("ArgMax", {rows}, {{"axis", axis}}),
                      parts.unsqueeze(positions, axes_between(1, parts.rank(rows) - axis))});
  parts.yield({parts.reshape(parts.cast(winner, parts.dtype(data)), {parts.shape(data, 0, rank)})});
}

}  // namespace

bool hides_a_row(const Tensor& mask, bool is_causal, bool minds_infinity) {
  if (!is_float(mask.dtype()) || mask.rank() == 0) return false;
  const double lowest = -largest_finite(mask.dtype());
  for (int64_t row = 0, length = mask.shape().back(); row < mask.size(); row += length) {
    double most = -HUGE_VAL;
    for (int64_t at = row; at < row + (is_causal ? 1 : length); ++at) most = std::max(most, mask.real(at));
    if (most == lowest || (minds_infinity && most < lowest)) return true;
  }
  return false;
}

OpList softmax_ops() {
  constexpr std::string_view kAxis = "axis:int=1@12- axis:int=-1@13+";
  return {
      changed_in(13, {"Softmax", "T:float -> T", kAxis, normalizing_shape, run_softmax,
                      kTrailing | kRounds | kBounded | kApproximated, 1, softmax}),
      changed_in(13, with_slack({"LogSoftmax", "T:float -> T", kAxis, normalizing_shape, run_log_softmax,
                                 kTrailing | kRounds | kApproximated, 1, log_softmax},
                                slack_of_log_softmax)),
      changed_in(13, composite("Hardmax", "T:float -> T", kAxis, hardmax, 1, kBounded | kStep | kTrailing)),
      {"MaskedSoftmax", "T:float, bool -> T", "empty_rows:int=0", masked_softmax_shape, run_masked_softmax,
       kNative | kRounds | kBounded | kApproximated, 1, masked_softmax},
  };
}

}  // namespace passproof
