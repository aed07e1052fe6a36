// What a proof comes to. Only the kernel can make a Theorem, and without one no verdict is `proved`,
// `approximates` or `bounded`.
#pragma once

#include <algorithm>
#include <array>
#include <set>

#include "core/ir/dim.h"
#include "properties/extensions/weight.h"

namespace passproof {

enum class Floats : uint8_t { Real, Exact };
constexpr std::array<std::string_view, 2> kFloatsNames{"real", "exact"};
inline std::string to_string(Floats floats) { return std::string(kFloatsNames[static_cast<size_t>(floats)]); }

/// How far a constant that AFTER stores is from the exact expression that it stands for.
struct Deviation {
  /// As a share of the sum of the magnitudes of the expression's terms, in the worst element.
  double relative = 0;
  std::string constant;
};

struct ProofSummary {
  Floats level = Floats::Exact;          ///< The strongest float contract shown.
  Sizes sizes;                           ///< Not empty: it holds at these sizes only.
  std::vector<std::string> assumptions;  ///< As flags.
  int64_t steps = 0;
  int64_t queries = 0;  ///< That Z3 decided.
  int64_t folds = 0;    ///< That are not exact.
  Deviation largest_deviation;
  bool is_without_roundings = false;  ///< It is about the graphs with their roundings erased.
  std::vector<WeightCheck> weights;
  std::set<std::string> extensions;  ///< That it rests on, by their names in extensions.h.

  void add(const ProofSummary& part) {
    is_without_roundings = is_without_roundings || part.is_without_roundings;
    weights.insert(weights.end(), part.weights.begin(), part.weights.end());
    extensions.insert(part.extensions.begin(), part.extensions.end());
    level = std::min(level, part.level);
    steps += part.steps;
    queries += part.queries;
    folds += part.folds;
    if (part.largest_deviation.relative > largest_deviation.relative)
      largest_deviation = part.largest_deviation;
  }
};

/// "12 steps, 3 Z3 queries", and what there is to say of folds.
std::string to_string(const ProofSummary& proof);

namespace kernel {

class Theorem {
 public:
  const ProofSummary& summary() const { return summary_; }

 private:
  friend class Kernel;
  explicit Theorem(ProofSummary summary) : summary_(std::move(summary)) {}

  ProofSummary summary_;
};

}  // namespace kernel
}  // namespace passproof
