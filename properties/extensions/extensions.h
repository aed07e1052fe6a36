// What a proof may do to the graphs before the kernel's rules apply. Each extension is trusted only by the
// theorems that list it, and keeps the ways in which a graph can fail. These are all their axioms.
//
// opening       Over the reals, a fused operator is its parts, and a Loop of a few sure turns is its turns.
// masks         A score of minus infinity has no share in a Softmax. A guard that gives zeros for a wholly
//               masked row may be part of that Softmax.
// leading-axes  If each node does the same at every position of the leading dimensions, and does not look
//               at them, then what holds with one of them, of any size, holds with any number.
// erasure       Some operators have a second meaning, on reals in place of codes. A narrow float is an f32.
//               Quantizing is x / scale + zero, and dequantizing is its inverse. An operator that moves,
//               picks or multiplies codes does the same to those reals, and one positive scale passes through
//               a MaxPool, a Resize or a change of shape. A dynamic quantizer's scale is some positive
//               number. A quantizer is a Clip too, to bounds that its saturation implies. A constant in fewer
//               bits is a *weight*, and may be read as an original that it fits (weight.h). What may change a
//               size, an index or a divisor keeps its roundings.
#pragma once

#include <array>
#include <map>
#include <set>

#include "core/eval/fact.h"
#include "core/ir/graph.h"
#include "properties/extensions/weight.h"

namespace passproof::kernel {

struct Opening {
  bool layers = false;  ///< Fused operators and masks.
  bool loops = false;
  bool quantized = false;  ///< Only the fused operators on quantized tensors.
};

struct Opened {
  Graph graph;
  std::vector<ValueId> values;  ///< For each value of the original graph; kNone if it is gone.
  std::set<std::string> extensions;
  std::vector<ValueId> unguarded;  ///< Scores that have lost a guard, and so must be shown to have no pole.
};

/// Of the root graph, for inputs with these facts. Nothing if there is nothing to open.
std::optional<Opened> opened(const Graph& graph, const Facts& arguments, Opening opening, bool assumes_masks);

/// Both graphs with one leading dimension. Throws Rejected unless that stands for every rank.
std::array<Graph, 2> with_one_leading_axis(const Graph& before, const Graph& after);

/// How codes stand for numbers. Both tensors are of f32, and a null `zero` is 0.
struct Grid {
  Tensor scale;
  Tensor zero;
  Attributes layout;
};

/// What the search suggests for one graph. Weights, originals and quantizers go by their numbers.
struct Erasing {
  struct Source {
    int original = 0;
    bool is_transposed = false;
  };
  std::map<int, Source> sources;
  std::map<int, std::pair<double, double>> clips;
  /// For constant codes that are scaled later, by their values in `with_quantized_parts`. Any grid of
  /// ordinary numbers is right, since the codes are read as what they stand for, quantized again.
  std::map<ValueId, Grid> grids;
};

/// Where a value of the erased graph was rounded. No proof depends on this.
struct Rounding {
  ValueId value = kNone;  ///< kNone if nothing reads it.
  DType type = DType::Unknown;
  int weight = kNone;
  bool is_dynamic = false;
  Grid grid;  ///< Of a quantizer, if it is constant.

  /// Of a quantizer that has one scale: the numbers of its lowest and its highest code.
  std::optional<std::pair<double, double>> range() const;
};

struct Erased {
  Graph graph;
  std::vector<Weight> weights;
  std::vector<Rounding> roundings;  ///< A quantizer's number is its position here.
  std::vector<WeightCheck> checks;  ///< Of the weights that have sources.
};

Graph with_quantized_parts(Graph graph);
/// The graph under the second meanings. Throws Error if a suggestion does not hold.
Erased erased(const Graph& graph, const Erasing& erasing = {}, const std::vector<Original>& originals = {});
std::vector<Original> originals_in(const Graph& graph);

}  // namespace passproof::kernel
