#include "properties/refuter/boundaries.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/support/error.h"

namespace passproof {
namespace {

constexpr size_t kMostLandmarks = 12;
constexpr size_t kMixtures = 96;
constexpr double kLongestAxis = 65536;
constexpr double kMostElementsAtASize = 1'000'000;

/// Those that only one graph has come first, since they are where the two may part.
std::vector<double> landmarks_of_pair(const Graph& before, const Graph& after) {
  const std::vector<double> old_ones = landmarks_of(before);
  const std::vector<double> new_ones = landmarks_of(after);
  std::vector<double> found;
  std::ranges::set_symmetric_difference(old_ones, new_ones, std::back_inserter(found));
  found.resize(std::min(found.size(), kMostLandmarks / 2));
  std::ranges::set_intersection(old_ones, new_ones, std::back_inserter(found));
  std::erase(found, 0);
  found.resize(std::min(found.size(), kMostLandmarks));
  return found;
}

}  // namespace

double elements_at(const Facts& facts, Sizes sizes) {
  constexpr int64_t kUsualSize = 3;
  double total = 0;
  for (const Fact& fact : facts) {
    double count = 1;
    for (const Dim& dim : fact.type.dims.value_or(Dims{})) {
      // The inputs come first, and name every symbol.
      sizes.emplace(dim.symbol_name(), kUsualSize);
      try {
        count *= static_cast<double>(evaluate(dim, sizes).value_or(kUsualSize));
      } catch (const Undefined&) {
        return HUGE_VAL;
      }
    }
    total += fact.value ? 0 : count;
  }
  return total;
}

Boundaries::Boundaries(const Graph& before, const Graph& after, Samples& samples, uint64_t seed)
    : samples_(samples), random_(seed) {
  if (samples.at(0) == nullptr || !samples.is_editable()) return;
  const std::vector<double> landmarks = landmarks_of_pair(before, after);
  add_fillings(landmarks);
  add_sizes(before, landmarks);
  const std::vector<Tensor>& inputs = samples.at(0)->inputs;
  for (const Filling filling : fillings_) {
    const bool is_whole = filling.spread == 0 && filling.centre == std::trunc(filling.centre);
    for (size_t position = 0; position < inputs.size(); ++position) {
      const DType type = inputs[position].dtype();
      if (is_float(type) || (is_whole && is_computable(type) &&
                             (is_integer(type) || filling.centre == 0 || filling.centre == 1)))
        single_changes_.emplace_back(position, filling);
    }
  }
}

void Boundaries::add_fillings(const std::vector<double>& landmarks) {
  fillings_ = {{1}, {0}, {0, 1e-4}, {0, 1e3}, {-1}, {0, 1e6}};
  std::set<double> seen{0, 1, -1};
  const auto add_point = [&](double point) {
    if (!seen.insert(point).second) return;
    // Just beside a point, what cancels there is small but not yet noise.
    fillings_.insert(fillings_.end(), {{point}, {point, std::abs(point) * 0x1p-13}});
  };
  for (const double landmark : landmarks) {
    for (const double point : {landmark, 1 / landmark, -landmark}) add_point(point);
    fillings_.push_back({0, std::sqrt(std::abs(landmark))});
  }
  for (const double sign : {1, -1}) {
    for (const double dividend : landmarks) {
      for (const double divisor : landmarks) add_point(sign * dividend / divisor);
    }
  }
}

void Boundaries::add_sizes(const Graph& before, const std::vector<double>& landmarks) {
  std::set<double> lengths{997, 8192, kLongestAxis};
  for (const double landmark : landmarks) {
    if (landmark > 4 && landmark < kLongestAxis && landmark == std::trunc(landmark))
      lengths.insert({landmark, landmark + 1});
  }
  const Facts facts = infer(before);
  std::set<std::string> symbols;
  for (const Fact& input : input_facts(before)) {
    for (const Dim& dim : input.type.dims.value_or(Dims{})) symbols.insert(dim.symbol_name());
  }
  symbols.erase("");
  for (const double length : lengths) {
    for (const std::string& symbol : symbols) {
      const Sizes sizes{{symbol, static_cast<int64_t>(length)}};
      if (elements_at(facts, sizes) <= kMostElementsAtASize) sizes_.push_back(sizes);
    }
  }
}

Tensor Boundaries::filled(const Tensor& like, Filling filling) {
  return is_computable(like.dtype())
             ? random_tensor(like.dtype(), like.shape(), filling.centre - filling.spread,
                             filling.centre + filling.spread, random_)
             : like;
}

std::optional<std::vector<Tensor>> Boundaries::next() {
  if (fillings_.empty()) return std::nullopt;
  std::vector<Tensor> inputs = samples_.at(0)->inputs;
  const size_t turn = turn_++;
  if (turn < single_changes_.size()) {
    const auto [position, filling] = single_changes_[turn];
    inputs[position] = filled(inputs[position], filling);
    return inputs;
  }
  if (turn - single_changes_.size() < sizes_.size()) {
    std::optional<Sample> sample = samples_.finder().next(sizes_[turn - single_changes_.size()]);
    return sample ? std::move(sample->inputs) : inputs;
  }
  if (turn - single_changes_.size() - sizes_.size() >= kMixtures || inputs.size() < 2) return std::nullopt;
  for (int change = 0; change < 2 && !single_changes_.empty(); ++change) {
    const auto [position, filling] = single_changes_[random_.between(0, std::ssize(single_changes_) - 1)];
    inputs[position] = filled(inputs[position], filling);
  }
  return inputs;
}

}  // namespace passproof
