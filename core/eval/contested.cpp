#include "core/eval/contested.h"

#include <tuple>

namespace passproof {
namespace {

std::vector<const Contested*>& listed_points() {
  static std::vector<const Contested*> points;
  return points;
}

}  // namespace

Contested::Contested(std::string_view text)
    : operators(text.substr(0, text.find(": "))), reason(text.substr(operators.size() + 2)) {
  listed_points().push_back(this);
}

std::vector<const Contested*> contested_points() {
  std::vector<const Contested*> points = listed_points();
  std::ranges::sort(points, {},
                    [](const Contested* point) { return std::tie(point->operators, point->reason); });
  return points;
}

}  // namespace passproof
