// Choosing among overlapping boxes.
#include <algorithm>
#include <cmath>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

/// The two edges along each of two axes.
using Box = std::array<std::pair<double, double>, 2>;

Box box_at(const OpCall& op, int64_t number) {
  Box box;
  for (const int axis : {0, 1}) {
    const double a = op.in(0).real(number * 4 + axis);
    const double b = op.in(0).real(number * 4 + 2 + axis);
    box[axis] = op.flag("center_point_box") ? std::pair(a - b / 2, a + b / 2)
                                            : std::pair(std::min(a, b), std::max(a, b));
  }
  return box;
}

/// Intersection over union.
double overlap(const Box& a, const Box& b) {
  const auto area = [](const Box& box) {
    return std::max(box[0].second - box[0].first, 0.0) * std::max(box[1].second - box[1].first, 0.0);
  };
  Box common;
  for (const int axis : {0, 1})
    common[axis] = {std::max(a[axis].first, b[axis].first), std::min(a[axis].second, b[axis].second)};
  return area(common) == 0 ? 0 : round_to(DType::F32, area(common) / (area(a) + area(b) - area(common)));
}

void suppression_shape(OpCall& op) {
  op.may_fail();
  op.set_dims(0, {Dim::unknown(), 3});
  op.require_same_dims(op.dims(0), {op.dims(1, 3)[0], op.dims(1)[2], 4}, "the boxes and the scores");
  for (int slot = 2; slot < op.operand_count(); ++slot) {
    if (op.has(slot)) op.require_single(slot);
  }
}

void suppress(OpCall& op) {
  const Tensor& scores = op.in(1);
  const auto [classes, count] = std::pair(scores.shape()[1], scores.shape()[2]);
  const int64_t most = op.has(2) ? op.in(2).index(0) : 0;
  const double allowed = op.has(3) ? op.in(3).real(0) : 0;
  op.require(allowed >= 0 && allowed <= 1, "the overlap {} is not from 0 to 1", allowed);
  op.spend(scores.size(), 16 * std::clamp<int64_t>(most, 0, count));
  Ints selected;
  for (int64_t row = 0; row * count < scores.size(); ++row) {
    const auto score = [&](int64_t i) { return scores.real(row * count + i); };
    Ints order = axes_between(0, count);
    std::erase_if(order, [&](int64_t i) {
      return std::isnan(score(i)) || (op.has(4) && !(score(i) > op.in(4).real(0)));
    });
    std::ranges::stable_sort(order, std::greater(), score);
    std::vector<Box> kept;
    for (const int64_t i : order) {
      const Box box = box_at(op, row / classes * count + i);
      if (std::ssize(kept) >= most ||
          std::ranges::any_of(kept, [&](const Box& other) { return overlap(box, other) > allowed; }))
        continue;
      kept.push_back(box);
      selected.insert(selected.end(), {row / classes, row % classes, i});
    }
  }
  op.set(0, Tensor::list(selected).reshaped({std::ssize(selected) / 3, 3}));
}

}  // namespace

OpList detection_ops() {
  return {{"NonMaxSuppression", "f32!, f32!, i64?!, f32?!, f32?! -> i64", "center_point_box:int=0",
           suppression_shape, suppress, kRounds, 10}};
}

}  // namespace passproof
