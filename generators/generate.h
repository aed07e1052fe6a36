// The graph generator. Graphs are valid by construction, with no solver.
#pragma once

#include "core/ir/graph.h"
#include "generators/choices.h"

namespace passproof {

/// What to generate. Weights are relative to one another; rates are percentages.
struct Profile {
  int nodes = 10;  ///< Operators in the root graph. A motif may run a little over.

  int elementwise_weight = 40;
  int tensor_weight = 35;     ///< Layout, reductions, products, convolutions.
  int redundant_weight = 10;  ///< No-ops, repeated operators, operators on constants.
  int dynamic_weight = 3;     ///< Shapes that depend on the contents of inputs.
  int stateful_weight = 6;    ///< Variables, effects and random draws.
  int case_weight = 4;
  int multi_batch_weight = 1;

  int control_rate = 10;
  int scratch_rate = 5;
  int namesake_rate = 10;
  int constant_operand_rate = 30;
  /// Graphs of elementwise operators on one shape. Any value can feed any operator, so their edges are dense.
  int tangle_rate = 10;

  bool onnx = false;  ///< Set by onnx_only.

  /// Without what ONNX cannot express.
  Profile onnx_only() const;
};

Graph generate_graph(Choices& choices, const Profile& profile);

}  // namespace passproof
