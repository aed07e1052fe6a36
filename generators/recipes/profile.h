// What to generate.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

namespace passproof {

/// What a graph for one of the five passes holds. Weights are relative to one another; rates are percentages.
struct Mix {
  int elementwise_weight = 40;
  int operator_weight = 30;   ///< Any operator of the table.
  int splitting_weight = 5;   ///< Operators with several results.
  int redundant_weight = 10;  ///< No-ops, repeated operators, operators on constants.
  int dynamic_weight = 3;     ///< Shapes that depend on the contents of inputs.
  int stateful_weight = 6;    ///< Variables, effects and random draws.
  int loop_weight = 2;
  int case_weight = 4;
  int multi_batch_weight = 1;

  int control_rate = 10;
  int scratch_rate = 5;
  int namesake_rate = 10;
  int constant_operand_rate = 30;
  /// Graphs of elementwise operators on one shape. Any value can feed any operator, so their edges are dense.
  int tangle_rate = 10;
  /// Graphs that cross a pass's thresholds, with hundreds of operators or a dozen branches.
  int large_rate = 2;

  bool is_portable = false;  ///< Set by portable.

  /// Without what ONNX cannot express.
  Mix portable() const {
    Mix mix = *this;
    mix.is_portable = true;
    mix.stateful_weight = mix.multi_batch_weight = mix.control_rate = mix.scratch_rate = 0;
    return mix;
  }
};

struct Profile {
  int nodes = 10;                          ///< Operators in the root graph. A motif may run over.
  std::set<std::string, std::less<>> ops;  ///< Empty for all.
  int opset = 0;                           ///< 0 for several.
  /// Without one, graphs are for optimizers: valid ONNX that stays finite, made of what they may rewrite.
  std::optional<Mix> mix;
  std::vector<double> numbers;      ///< That a mutation may give to a constant, besides the usual ones.
  bool favours_growth = false;      ///< Most mutations add an operator.
  bool has_special_floats = false;  ///< The contract is about every bit, so any constant may be infinite.
};

}  // namespace passproof
