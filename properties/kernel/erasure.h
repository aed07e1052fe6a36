// Erases the steps at which a graph rounds, for the verdict `approximates`.
//
// - Floats narrower than f32 become f32, so a cast among them does nothing.
// - Dequantizing what was quantized with the same scale and zero point gives it back, even if operators such
//   as Transpose have moved its elements in between.
// - An integer product that is scaled is the product of what its operands stand for. Constant scales that
//   should cancel may be off by one part in a million, since a converter multiplies them in f32.
// - A fused operator on quantized tensors is its parts.
// - A constant that is stored in fewer bits is a *weight*. It becomes the numbers that it stands for, or its
//   original.
//
// *Codes* are the elements of a quantized tensor, before its scale and zero point are applied.
//
// What is not understood stays as it is, and then has to be proved like any other operator.
#pragma once

#include <map>

#include "core/ir/graph.h"
#include "properties/kernel/terms/weight.h"

namespace passproof::kernel {

/// What the search suggests. Weights, originals and quantizers go by their numbers.
struct Erasing {
  struct Source {
    int original = 0;
    bool is_transposed = false;
  };
  std::map<int, Source> sources;
  /// A quantizer saturates, so a Relu or a Clip before it may have been left out. These bounds put one back.
  std::map<int, std::pair<double, double>> clips;
};

/// A constant of BEFORE that a weight may have been made from.
struct Original {
  std::string name;
  Tensor numbers;

  /// The element that lies at this offset in a weight.
  double element(int64_t at, bool is_transposed) const;
};

/// What was done to a value of the erased graph.
struct Rounding {
  ValueId value = kNone;  ///< kNone if nothing reads it.
  DType type = DType::Unknown;
  int weight = kNone;
  // Of a quantizer.
  bool is_dynamic = false;
  Tensor scale;
  Tensor zero;
  Attributes layout;

  /// Of a quantizer that has one scale: the numbers of its lowest and its highest code.
  std::optional<std::pair<double, double>> range() const;
};

struct Erased {
  Graph graph;
  std::vector<Weight> weights;
  std::vector<Rounding> roundings;  ///< A quantizer's number is its position here.
  std::vector<WeightCheck> checks;  ///< Of the weights that have sources.
  /// A tensor that is read with another scale or zero point than it was written with, in words.
  std::string mismatch;
  bool is_whole = true;  ///< No quantized tensor is left.
};

/// The graph has a narrow float or a quantizer, or reads a quantized tensor.
bool has_roundings(const Graph& graph);
/// Throws Error if a suggestion does not hold.
Erased erased(const Graph& graph, const Erasing& erasing = {}, const std::vector<Original>& originals = {});
std::vector<Original> originals_in(const Graph& graph);

/// One operator of the newest opset, on tensors. A null one is omitted.
std::vector<Tensor> computed(std::string_view op, const std::vector<Tensor>& operands,
                             Attributes attributes = {}, int results = 1);

}  // namespace passproof::kernel
