// Fourier transforms, and the windows and filters that go with them.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

using Complex = std::complex<double>;

struct Transform {
  int axis;
  bool is_inverse;
  bool is_one_sided;
  Dim length;

  explicit Transform(OpCall& op)
      : axis(normalize_axis(op.opset() < 20 ? op.integer("axis")
                            : op.has(2)     ? fixed(op.scalar(2))
                                            : -2,
                            op.rank(0))),
        is_inverse(op.flag("inverse")),
        is_one_sided(op.flag("onesided")) {
    const Dim& given = op.dims(0)[axis];
    length = op.has(1) ? op.scalar(1, 0) : gives_reals() ? (given - 1) * 2 : given;
  }

  bool gives_reals() const { return is_inverse && is_one_sided; }
};

void fourier_shape(OpCall& op) {
  op.set_rank(0, op.rank(0));
  for (const int slot : {1, 2}) {
    if (op.has(slot)) op.require_scalar(slot);
  }
  const Transform transform(op);
  Dims dims = op.dims(0);
  op.require(transform.axis < op.rank(0) - 1, "the last axis holds the real and the imaginary part");
  op.require(fixed(dims.back()) == 1 || dims.back() == 2, "the last dimension must be 1 or 2");
  op.contest(transform.is_one_sided && (transform.is_inverse || dims.back() == 2),
             "DFT, STFT: a one-sided transform is inverse, or of complex numbers"_contested);
  op.require_at_least(transform.length, 1, "the transform's length");
  dims[transform.axis] =
      transform.is_one_sided && !transform.is_inverse ? floor_div(transform.length, 2) + 1 : transform.length;
  dims.back() = transform.gives_reals() ? 1 : 2;
  op.set_dims(0, std::move(dims));
}

// By the definition, in quadratic time.
void fourier(OpCall& op) {
  const Transform transform(op);
  const Tensor& data = op.in(0);
  Tensor& out = op.out();
  if (out.size() == 0) return;
  const int64_t length = fixed(transform.length);
  const Rows from({data.shape().begin(), data.shape().end() - 1}, transform.axis);
  const Rows to({out.shape().begin(), out.shape().end() - 1}, transform.axis);
  op.spend(out.size(), length);
  std::vector<Complex> roots(length);
  for (int64_t i = 0; i < length; ++i)
    roots[i] = std::polar(1.0, (transform.is_inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(i) /
                                   static_cast<double>(length));
  for (int64_t row = 0; row < to.count(); ++row) {
    std::vector<Complex> signal(length);
    for (int64_t i = 0; i < std::min(from.length, length); ++i) {
      const int64_t at = from.offset(row, i) * data.shape().back();
      signal[i] = {data.real(at), data.shape().back() == 2 ? data.real(at + 1) : 0};
    }
    for (int64_t i = length / 2 + 1; transform.gives_reals() && i < length; ++i)
      signal[i] = std::conj(signal[length - i]);
    for (int64_t k = 0; k < to.length; ++k) {
      Complex total = 0;
      for (int64_t i = 0; i < length; ++i) total += signal[i] * roots[i * k % length];
      if (transform.is_inverse) total /= static_cast<double>(length);
      out.set(to.offset(row, k) * out.shape().back(), total.real());
      if (!transform.gives_reals()) out.set(to.offset(row, k) * 2 + 1, total.imag());
    }
  }
}

void short_time_fourier(Parts& parts) {
  OpCall& op = parts.op();
  const ValueId signal = parts.operand(0);
  op.dims(0, 3);
  const auto scalar = [&](ValueId value) {
    return parts.reshape(parts.cast(value, DType::I64), {parts.list({})});
  };
  const ValueId total = scalar(parts.shape(signal, 1, 2));
  const ValueId length = op.has(3)   ? scalar(parts.operand(3))
                         : op.has(2) ? scalar(parts.shape(parts.operand(2), 0, 1))
                                     : total;
  op.require_at_least(op.scalar(1), 1, "the step");
  for (const int slot : {1, 3}) {
    if (op.has(slot)) op.require_scalar(slot);
  }
  const Contested& frame =
      "STFT: nothing gives the length of a frame, or it is longer than the signal"_contested;
  op.contest(!op.has(2) && !op.has(3), frame);
  op.contest_below(op.dims(0)[1], op.has(3) ? op.scalar(3) : op.has(2) ? op.dims(2, 1)[0] : 0, frame);
  const ValueId zero = parts.integer(0);
  const ValueId one = parts.integer(1);
  const ValueId starts =
      parts("Range", {zero, parts("Add", {parts("Sub", {total, length}), one}), scalar(parts.operand(1))});
  const ValueId places = parts("Add", {parts.unsqueeze(starts, {1}), parts("Range", {zero, length, one})});
  ValueId frames = parts("Gather", {signal, places}, {{"axis", 1}});
  if (op.has(2)) {
    op.require_same_dims(op.dims(2), {parts.dims(frames)[2]}, "the window and a frame");
    frames = parts("Mul", {frames, parts.unsqueeze(parts.operand(2), {1})});
  }
  parts.yield({parts("DFT", {frames}, {{"onesided", op.integer("onesided")}})});
}

void window_shape(OpCall& op) {
  op.result(0).type.dtype = dtype_numbered(op.integer("output_datatype"));
  op.require_scalar(0);
  const Contested& point = "Windows: it is of integers, or has fewer than two elements"_contested;
  op.leave_open(!is_float(op.result(0).type.dtype) || op.scalar(0, 0).most() < 0, point);
  op.set_dims(0, {op.scalar(0, 0)});
  op.contest_below(op.scalar(0, 0), 2, point);
}

/// a - b cos(t) + c cos(2t).
void cosine_window(OpCall& op, double a, double b, double c) {
  const auto period = static_cast<double>(op.out().size() - (op.flag("periodic") ? 0 : 1));
  for (int64_t i = 0; i < op.out().size(); ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
    op.out().set(i, a - b * std::cos(angle) + c * std::cos(2 * angle));
  }
}

void hann(OpCall& op) { cosine_window(op, 0.5, 0.5, 0); }
void blackman(OpCall& op) { cosine_window(op, 0.42, 0.5, 0.08); }
void hamming(OpCall& op) {
  const bool is_early = op.opset() < 29;
  cosine_window(op, is_early ? 25.0 / 46 : op.real("alpha"), is_early ? 21.0 / 46 : op.real("beta"), 0);
}

/// Its results are off by rounding errors of the number 1.
std::vector<double> slack_of_window(OpCall& op) {
  std::vector<double> slack(op.out().size(), 8 * unit_roundoff(DType::F32));
  return slack;
}

void mel_shape(OpCall& op) {
  op.result(0).type.dtype = dtype_numbered(op.integer("output_datatype"));
  for (const int slot : {0, 1, 2, 3, 4}) op.require_scalar(slot);
  op.contest_sizes(op.scalar(1, 0).most() < 1,
                   "MelWeightMatrix: it is of integers, or an edge lies outside the spectrum"_contested);
  op.may_fail();
  op.set_dims(0, {floor_div(op.scalar(1, 0), 2) + 1, op.scalar(0, 0)});
}

// Each column is a triangle, whose corners are evenly spaced on the mel scale.
void mel_weights(OpCall& op) {
  Tensor& out = op.out();
  const auto [bins, columns] = std::pair(out.shape()[0], out.shape()[1]);
  op.leave_open(op.in(1).real(0) < 1 || !is_float(out.dtype()) || op.in(3).real(0) < 0 ||
                    op.in(3).real(0) > op.in(4).real(0) ||
                    (op.in(1).real(0) + 1) * op.in(4).real(0) / op.in(2).real(0) >= static_cast<double>(bins),
                "MelWeightMatrix: it is of integers, or an edge lies outside the spectrum"_contested);
  const double low = std::log1p(op.in(3).real(0) / 700);
  const double step = (std::log1p(op.in(4).real(0) / 700) - low) / static_cast<double>(columns + 2);
  const auto corner = [&](int64_t i) {
    const double bin = std::floor((op.in(1).real(0) + 1) * 700 *
                                  std::expm1(low + static_cast<double>(i) * step) / op.in(2).real(0));
    op.require(bin >= 0 && bin <= static_cast<double>(bins), "a frequency lies outside the spectrum");
    return bin;
  };
  for (int64_t column = 0; column < columns; ++column) {
    const std::array corners{corner(column), corner(column + 1), corner(column + 2)};
    for (int64_t bin = 0; bin < bins; ++bin) {
      const double beyond = static_cast<double>(bin) - corners[1];
      const double width = corners[beyond < 0 ? 0 : 2] - corners[1];
      out.set(bin * columns + column, beyond == 0                          ? 1
                                      : std::abs(beyond) < std::abs(width) ? 1 - beyond / width
                                                                           : 0);
    }
  }
}

OpDef window_op(std::string_view name, void (*run)(OpCall&),
                std::string_view attributes = "output_datatype:int=1 periodic:int=1") {
  return with_slack({name, "index! -> _", attributes, window_shape, run, kRounds, 17}, slack_of_window);
}

}  // namespace

OpList signal_ops() {
  return {
      changed_in(20,
                 {"DFT", "T:float, index?!, i64?!@20+ -> T", "axis:int=1@19- inverse:int=0 onesided:int=0",
                  fourier_shape, fourier, kRounds | kNeedsElements, 17}),
      composite("STFT", "T:float, I:index!, T?, I?! -> T", "onesided:int=1", short_time_fourier, 17,
                kNeedsElements),
      window_op("HannWindow", hann),
      window_op("BlackmanWindow", blackman),
      changed_in(29,
                 window_op("HammingWindow", hamming,
                           "output_datatype:int=1 periodic:int=1 alpha:float=0.54@29+ beta:float=0.46@29+")),
      {"MelWeightMatrix", "I:index!, I!, I, F:float, F -> _", "output_datatype:int=1", mel_shape, mel_weights,
       kRounds, 17},
  };
}

}  // namespace passproof
