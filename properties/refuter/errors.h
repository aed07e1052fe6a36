// How far AFTER's outputs are from BEFORE's, as measured on samples. It bounds nothing.
#pragma once

#include <string>
#include <vector>

#include "properties/refuter/samples.h"

namespace passproof {

/// Each figure is that of the sample on which it is worst.
struct OutputError {
  std::string name;
  double absolute = 0;
  double relative = 0;  ///< The largest difference, over the largest magnitude of BEFORE's output.
  double cosine = 1;
};

/// One for each output that is a tensor of numbers, on the first few samples, or on all of the user's.
std::vector<OutputError> measure_errors(const Graph& before, const Graph& after, Samples& samples);

}  // namespace passproof
