// Each operator loops over its result, and computes an element as the definition says.

#include "fuzz/attack/wide_ops.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/prim/einsum.h"
#include "core/prim/reduce.h"
#include "core/prim/window.h"

namespace passproof::soundness {
namespace {

constexpr int64_t kMostProducts = 20'000;

using BinaryFunction = Interval (*)(const Interval&, const Interval&);

Interval plus(const Interval& a, const Interval& b) { return a + b; }
Interval multiplied(const Interval& a, const Interval& b) { return a * b; }
Interval truth(bool holds) { return Interval(holds ? 1 : 0); }

BinaryFunction binary_function(std::string_view op) {
  using In = const Interval&;
  static const std::map<std::string_view, BinaryFunction> kFunctions{
      {"Add", plus},
      {"Sub", [](In a, In b) { return a - b; }},
      {"Mul", multiplied},
      {"Div", [](In a, In b) { return a / b; }},
      {"Pow", power},
      {"Max", maximum},
      {"Min", minimum},
      {"Equal", [](In a, In b) { return truth(order(a, b) == 0); }},
      {"Less", [](In a, In b) { return truth(order(a, b) < 0); }},
      {"LessOrEqual", [](In a, In b) { return truth(order(a, b) <= 0); }},
      {"Greater", [](In a, In b) { return truth(order(a, b) > 0); }},
      {"GreaterOrEqual", [](In a, In b) { return truth(order(a, b) >= 0); }},
  };
  const auto found = kFunctions.find(op);
  return found == kFunctions.end() ? nullptr : found->second;
}

class Calculator {
 public:
  explicit Calculator(const WideCall& call) : call_(call), op_(call.node, operand_facts(call), evaluation_) {}

  std::optional<WideValue> result() {
    const std::string& name = call_.node.op;
    const std::optional<Shape> shape = call_.inferred[0].type.static_shape();
    if (!shape || call_.inferred.size() > 1) return std::nullopt;
    op_.results() = call_.inferred;
    shape_ = *shape;
    out_.resize(element_count(shape_));
    if (name == "Where") {
      select();
    } else if (!call_.operands[0]->reals || !compute(name)) {
      return std::nullopt;
    }
    return WideValue::of(call_.inferred[0].type.dtype, shape_, std::move(out_));
  }

 private:
  static std::vector<const Fact*> operand_facts(const WideCall& call) {
    std::vector<const Fact*> facts(call.operands.size());
    std::ranges::transform(call.operands, facts.begin(),
                           [](const WideValue* value) { return value != nullptr ? &value->fact : nullptr; });
    return facts;
  }

  bool compute(const std::string& name) {
    if (const UnaryFunction unary = unary_function(name)) {
      std::ranges::transform(in(0), out_.begin(), unary);
    } else if (const BinaryFunction binary = binary_function(name)) {
      out_ = stretched(0);
      for (int slot = 1; slot < op_.operand_count(); ++slot)
        std::ranges::transform(out_, stretched(slot), out_.begin(), binary);
    } else if (name == "IsNaN" || name == "IsInf") {
      std::ranges::transform(in(0), out_.begin(), [&](const Interval& x) { return classified(name, x); });
    } else if (name == "ReduceSum" || name == "ReduceMean") {
      reduce(plus, 0);
      if (name == "ReduceMean") divide_into_means();
    } else if (name == "ReduceProd") {
      reduce(multiplied, 1);
    } else if (name == "ReduceMax" || name == "ReduceMin") {
      name == "ReduceMax" ? reduce(maximum, -HUGE_VAL) : reduce(minimum, HUGE_VAL);
    } else if (name == "MatMul" || name == "Einsum") {
      contract(name == "MatMul" ? matmul_equation() : read_equation(op_));
    } else if (name == "Conv" || name == "ConvTranspose") {
      convolve(name == "ConvTranspose");
    } else if (name == "MaxPool" ||
               (name == "AveragePool" && !(op_.flag("count_include_pad") && op_.flag("ceil_mode")))) {
      pool(name == "MaxPool");
    } else if (name == "CumSum") {
      sum_along_rows();
    } else {
      return false;
    }
    return true;
  }

  const Intervals& in(int slot) const { return *call_.operands[slot]->reals; }
  Shape shape_of(int slot) const { return call_.operands[slot]->shape(); }

  Interval step(const Interval& number) const { return perhaps_rounded(number, call_.folded_in); }

  /// An operand of any type, broadcast to the result.
  Intervals stretched(int slot) const {
    const WideValue& operand = *call_.operands[slot];
    const Shape strides = broadcast_strides(operand.shape(), shape_);
    Intervals elements;
    elements.reserve(out_.size());
    for_each_index(shape_, [&](const Index& index, int64_t) {
      const int64_t at = dot(index, strides);
      elements.push_back(operand.reals ? in(slot)[at] : Interval::of_integer(operand.fact.value.integer(at)));
    });
    return elements;
  }

  void select() {
    const Intervals conditions = stretched(0);
    const Intervals chosen = stretched(1);
    out_ = stretched(2);
    for (size_t i = 0; i < out_.size(); ++i) {
      if (conditions[i].lower() != 0) out_[i] = chosen[i];
    }
  }

  Interval classified(const std::string& name, const Interval& x) const {
    if (x.is_finite() || x.is_nan() || name == "IsNaN") return truth(x.is_nan() && name == "IsNaN");
    return truth(op_.flag(x.lower() < 0 ? "detect_negative" : "detect_positive"));
  }

  void reduce(BinaryFunction combine, double identity) {
    const std::vector<bool> reduced = reduced_axes(op_);
    Shape kept = shape_of(0);
    for (size_t axis = 0; axis < kept.size(); ++axis) kept[axis] = reduced[axis] ? 1 : kept[axis];
    const Shape strides = broadcast_strides(kept, shape_of(0));
    std::ranges::fill(out_, Interval(identity));
    for_each_index(shape_of(0), [&](const Index& index, int64_t offset) {
      Interval& total = out_[dot(index, strides)];
      total = step(combine(total, in(0)[offset]));
    });
  }

  void divide_into_means() {
    if (in(0).empty() && !out_.empty()) throw Unsupported("runtimes disagree on the mean of no elements");
    for (Interval& total : out_) total = total / Interval::of_integer(in(0).size() / out_.size());
  }

  Equation matmul_equation() {
    const bool has_rows = op_.rank(0) > 1;
    const bool has_columns = op_.rank(1) > 1;
    const std::string text =
        fmt::format("{},{}->...{}{}", has_rows ? "...ik" : "k", has_columns ? "...kj" : "k",
                    has_rows ? "i" : "", has_columns ? "j" : "");
    const Node einsum = make_node("Einsum", {}, {{"equation", text}});
    OpCall product(einsum, op_.operands(), evaluation_);
    return read_equation(product);
  }

  void contract(const Equation& equation) {
    Shape space;
    for (const auto& [label, size] : equation.sizes) space.push_back(fixed(size));
    if (element_count(space) > kMostProducts) throw Unsupported("too many products for the judge");
    const auto strides_in_space = [&](const Labels& labels, const Shape& shape) {
      Shape strides(space.size());
      const Shape own = strides_of(shape);
      for (size_t axis = 0; axis < labels.size(); ++axis) {
        const auto position = std::distance(equation.sizes.begin(), equation.sizes.find(labels[axis]));
        if (shape[axis] != 1) strides[position] += own[axis];
      }
      return strides;
    };
    std::vector<Shape> strides(op_.operand_count());
    for (int slot = 0; slot < op_.operand_count(); ++slot)
      strides[slot] = strides_in_space(equation.operands[slot], shape_of(slot));
    const Shape result_strides = strides_in_space(equation.result, shape_);
    for_each_index(space, [&](const Index& index, int64_t) {
      Interval term = in(0)[dot(index, strides[0])];
      for (int slot = 1; slot < op_.operand_count(); ++slot)
        term = step(term * in(slot)[dot(index, strides[slot])]);
      Interval& total = out_[dot(index, result_strides)];
      total = step(total + term);
    });
  }

  /// A transposed convolution has the same taps, with the roles of the data and the result exchanged.
  void convolve(bool transposed) {
    if (out_.empty()) return;
    const Shape weights = shape_of(1);
    const Shape windows = transposed ? shape_of(0) : shape_;
    const Shape image = transposed ? shape_ : shape_of(0);
    const int64_t window_count = extent(windows, 2);
    if (element_count(weights) * windows[0] * window_count > kMostProducts)
      throw Unsupported("too many products for the judge");
    const Ints offsets = tap_offsets(op_, transposed ? transposed_window(op_) : convolution_window(op_),
                                     spatial(windows), spatial(image));
    const int64_t plane = extent(shape_, 2);
    for (int64_t i = 0; op_.has(2) && i < std::ssize(out_); ++i) out_[i] = in(2)[i / plane % shape_[1]];
    const int64_t filters_per_group = weights[0] / op_.integer("group");
    const int64_t taps = extent(weights, 2);
    const int64_t image_size = extent(image, 2);
    for_each_index({windows[0], weights[0], weights[1], taps, window_count}, [&](const Index& at, int64_t) {
      const int64_t offset = offsets[at[3] * window_count + at[4]];
      const Interval& weight = in(1)[(at[1] * weights[1] + at[2]) * taps + at[3]];
      if (offset < 0 && !weight.is_finite()) throw Unsupported("runtimes disagree on padding times infinity");
      if (offset < 0) return;
      const int64_t channel = at[1] / filters_per_group * weights[1] + at[2];
      const int64_t in_image = (at[0] * image[1] + channel) * image_size + offset;
      const int64_t in_windows = (at[0] * windows[1] + at[1]) * window_count + at[4];
      Interval& total = out_[transposed ? in_image : in_windows];
      total = step(total + step(weight * in(0)[transposed ? in_windows : in_image]));
    });
  }

  void pool(bool takes_largest) {
    if (out_.empty()) return;
    const Ints offsets = tap_offsets(op_, pooling_window(op_), spatial(shape_), spatial(shape_of(0)));
    const int64_t windows = extent(shape_, 2);
    const int64_t image_size = extent(shape_of(0), 2);
    for (int64_t i = 0; i < std::ssize(out_); ++i) {
      Interval total(takes_largest ? -HUGE_VAL : 0);
      int64_t count = 0;
      for (int64_t tap = i % windows; tap < std::ssize(offsets); tap += windows) {
        if (offsets[tap] < 0) continue;
        const Interval& element = in(0)[i / windows * image_size + offsets[tap]];
        total = takes_largest ? maximum(total, element) : step(total + element);
        ++count;
      }
      if (count == 0) throw Unsupported("runtimes disagree on a window that lies wholly in the padding");
      if (!takes_largest && op_.flag("count_include_pad")) count = std::ssize(offsets) / windows;
      out_[i] = takes_largest ? total : total / Interval::of_integer(count);
    }
  }

  void sum_along_rows() {
    const Rows rows(shape_, normalize_axis(op_.in(1).index(0), std::ssize(shape_)));
    for (int64_t row = 0; row < rows.count() && rows.length > 0; ++row) {
      Interval total;
      for (int64_t i = 0; i < rows.length; ++i) {
        const int64_t at = rows.offset(row, op_.flag("reverse") ? rows.length - 1 - i : i);
        const Interval next = step(total + in(0)[at]);
        out_[at] = op_.flag("exclusive") ? total : next;
        total = next;
      }
    }
  }

  const WideCall& call_;
  Evaluation evaluation_;
  OpCall op_;
  Shape shape_;
  Intervals out_;
};

}  // namespace

std::optional<WideValue> by_arithmetic(const WideCall& call) {
  return call.operands.empty() || call.inferred.empty() ? std::nullopt : Calculator(call).result();
}

}  // namespace passproof::soundness
