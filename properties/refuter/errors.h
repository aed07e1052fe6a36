// How far AFTER's outputs are from BEFORE's, as measured on samples. It bounds nothing.
#pragma once

#include <string>
#include <vector>

#include "properties/refuter/samples.h"

namespace passproof {

/// Of those that are generated.
constexpr size_t kMeasuredSamples = 2;

/// Each figure is that of the sample on which it is worst.
struct OutputError {
  std::string name;
  double absolute = 0;
  double relative = 0;  ///< The largest difference, over the largest magnitude of BEFORE's output.
  double cosine = 1;
  size_t sample = 0;  ///< In which `relative` is worst.
};

/// One for each output that is a tensor of numbers, on the first few samples, or on all of the user's.
std::vector<OutputError> measure_errors(const Graph& before, const Graph& after, Samples& samples);

/// The relative error of one tensor, where the expected one is finite.
double relative_error(const Tensor& expected, const Tensor& actual);

/// What a graph gets where another gets these inputs. It may take its floats in another type.
std::vector<Tensor> inputs_for(const Graph& graph, const Graph& other, const std::vector<Tensor>& inputs);

}  // namespace passproof
