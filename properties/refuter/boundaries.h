// Inputs at the edges, where ordinary samples do not go: masks of ones, tiny and huge magnitudes, long axes,
// and the numbers at which a graph's own constants cancel or a comparison turns.
#pragma once

#include "properties/refuter/samples.h"

namespace passproof {

/// About how many elements a run computes if these symbols have these sizes, and the others are small.
double elements_at(const Facts& facts, Sizes sizes);

class Boundaries {
 public:
  Boundaries(const Graph& before, const Graph& after, Samples& samples, uint64_t seed);

  /// Nothing once it has run out of them. BEFORE need not be defined on these inputs.
  std::optional<std::vector<Tensor>> next();

 private:
  /// Each element becomes `centre`, plus a number of about the size of `spread`.
  struct Filling {
    double centre;
    double spread = 0;
  };

  void add_fillings(const std::vector<double>& landmarks);
  void add_sizes(const Graph& before, const std::vector<double>& landmarks);
  Tensor filled(const Tensor& like, Filling filling);

  Samples& samples_;
  Random random_;
  std::vector<Filling> fillings_;
  std::vector<std::pair<size_t, Filling>> single_changes_;
  std::vector<Sizes> sizes_;
  size_t turn_ = 0;
};

}  // namespace passproof
