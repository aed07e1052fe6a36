#include "generators/inputs/values.h"

#include <algorithm>
#include <cmath>

namespace passproof {
namespace {

constexpr int64_t kLargestLandmarkTensor = 16;

void collect_landmarks(const Graph& graph, std::vector<double>& found) {
  for (const Node& node : graph.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* number = std::get_if<float>(&attribute)) found.push_back(*number);
      const auto* tensor = std::get_if<Tensor>(&attribute);
      if (tensor == nullptr || !is_computable(tensor->dtype()) || tensor->size() > kLargestLandmarkTensor)
        continue;
      for (int64_t i = 0; i < tensor->size(); ++i) found.push_back(tensor->real(i));
    }
    for (const Body& body : node.bodies) collect_landmarks(*body.graph, found);
  }
}

double one_of(std::initializer_list<double> numbers, Random& random) {
  return numbers.begin()[random.between(0, std::ssize(numbers) - 1)];
}

double near_landmark(DType dtype, const std::vector<double>& landmarks, Random& random) {
  if (landmarks.empty() || random.between(0, 3) == 0)
    return one_of({0, 0, 1, -1, 0.5, -0.5, 1e-6, 100, -100, 300}, random);
  const double landmark = landmarks[random.between(0, std::ssize(landmarks) - 1)];
  const double step = is_float(dtype) ? std::abs(landmark) / 8 : 1;
  return one_of({landmark, landmark, -landmark, landmark + step, landmark - step, landmark * 4}, random);
}

double random_element(DType dtype, Style style, const std::vector<double>& landmarks, Random& random) {
  const bool real = is_float(dtype);
  const auto whole = [&](int64_t least, int64_t most) {
    return static_cast<double>(random.between(least, most));
  };
  switch (style) {
    case Style::Special:
      // The last two do not survive a way through f32 or i32.
      if (!real)
        return one_of({0, 1, -1, -HUGE_VAL, HUGE_VAL, 128, 256, 65536, 0x1p24 + 1, -0x1p32 - 3}, random);
      return one_of({0, -0.0, 1, -1, HUGE_VAL, -HUGE_VAL, NAN, largest_finite(dtype), -largest_finite(dtype),
                     smallest_subnormal(dtype), 70000},
                    random);
    case Style::Boundary:
      return near_landmark(dtype, landmarks, random);
    case Style::Spread:
      return real ? 4 * random.unit() - 2 : whole(-4, 9);
    case Style::Simple:
      return real ? whole(-8, 8) / 2 : whole(-1, 4);
    case Style::Positive:
      return real ? 0.125 + 2 * random.unit() : whole(0, 3);
    case Style::Binary:
      return whole(0, 1);
    case Style::Ones:
      return 1;
    default:
      return 0;
  }
}

/// A number that the type cannot hold becomes the nearest one that it can, unless it is meant to be special.
void set_clamped(Tensor& tensor, int64_t at, double number) {
  const DType dtype = tensor.dtype();
  if (is_float(dtype)) {
    return tensor.set(at, std::isfinite(number)
                              ? std::clamp(number, -largest_finite(dtype), largest_finite(dtype))
                              : number);
  }
  const auto whole = static_cast<Wide>(std::clamp(number, -0x1p65, 0x1p65));
  tensor.set(at, std::clamp(whole, lowest_integer(dtype), highest_integer(dtype)));
}

}  // namespace

std::vector<double> landmarks_of(const Graph& graph) {
  std::vector<double> found;
  collect_landmarks(graph, found);
  // Stand-ins for infinity would only make every result overflow.
  std::erase_if(found, [](double number) { return !(std::abs(number) < 1e9); });
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

Tensor random_tensor(DType dtype, const Shape& shape, Style style, const std::vector<double>& landmarks,
                     Random& random) {
  Tensor tensor(dtype, shape);
  if (dtype == DType::Bool) style = std::max(style, Style::Binary);
  for (int64_t i = 0; i < tensor.size(); ++i)
    set_clamped(tensor, i, random_element(dtype, style, landmarks, random));
  return tensor;
}

Tensor random_tensor(DType dtype, const Shape& shape, double least, double most, Random& random) {
  Tensor tensor(dtype, shape);
  const double span = is_float(dtype) ? most - least : std::floor(most) - std::ceil(least) + 1;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const double offset = span * random.unit();
    set_clamped(tensor, i, is_float(dtype) ? least + offset : std::ceil(least) + std::floor(offset));
  }
  return tensor;
}

}  // namespace passproof
