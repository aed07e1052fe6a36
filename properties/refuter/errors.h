// How far AFTER's outputs are from BEFORE's, as measured on samples. It bounds nothing.
#pragma once

#include <array>
#include <optional>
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

/// The outputs of BEFORE and of AFTER on one sample. AFTER has none if it fails.
using OutputPair = std::array<std::vector<Tensor>, 2>;

struct Measurement {
  std::vector<OutputError> errors;      ///< One for each output that is a tensor of numbers.
  size_t samples = 0;                   ///< On which every such output was compared.
  std::optional<size_t> first_failure;  ///< A sample on which AFTER gave no outputs.
};

Measurement errors_between(const Graph& before, const std::vector<OutputPair>& samples);

/// It is among the first few samples, or is one of the user's.
bool is_measured(Samples& samples, size_t index);

/// In our interpreter.
Measurement measure_errors(const Graph& before, const Graph& after, Samples& samples);

/// The relative error of one tensor, where the expected one is finite.
double relative_error(const Tensor& expected, const Tensor& actual);

/// What a graph gets where another gets these inputs. It may take its floats in another type.
std::vector<Tensor> inputs_for(const Graph& graph, const Graph& other, const std::vector<Tensor>& inputs);

}  // namespace passproof
