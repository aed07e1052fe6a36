// What the user says of the inputs. It narrows what is proved, and what may refute.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/eval/guards.h"
#include "core/eval/infer.h"

namespace passproof {

/// Of the elements of inputs, by their names. A long double holds any integer of 64 bits.
using ElementRanges = std::map<std::string, std::pair<long double, long double>>;

struct Assumptions {
  /// For a symbolic dimension of BEFORE's inputs: a number, or a polynomial in other dimensions.
  std::map<std::string, Dim> dims;
  std::map<std::string, int64_t> least_sizes;  ///< Of such a dimension.
  std::map<std::string, int64_t> most_sizes;
  /// Any other conditions on the dimensions and on inputs that are one integer, by their texts in
  /// parentheses. They bind counterexamples.
  std::map<std::string, SizeExpression> guards;
  ElementRanges ranges;  ///< One end may be infinite.
  /// Before a Softmax, a constant of at most kMaskLevel is minus infinity, and no row is wholly masked.
  bool masks = false;
  /// Under `lossy`, a weight may be more than one step from its original.
  bool moved_weights = false;

  /// "batch=2", "total=past+seq", "seq>=2", "seq<=512" or "(seq % 2 == 0)". Throws InputError, as the next
  /// does.
  void add_dim(std::string_view text);
  /// "masks", "moved-weights" or "NAME=0:1".
  void add(std::string_view text);
  /// As a command line would have them: "--dim batch=2", "--assume masks".
  std::vector<std::string> flags() const;
  /// As `assume` lines would: "batch=2", "masks".
  std::vector<std::string> statements() const;
  bool limits_sizes() const {
    return !dims.empty() || !least_sizes.empty() || !most_sizes.empty() || !guards.empty();
  }
  /// Conditions on a dimension that has no size here do not count.
  bool allow(const Sizes& sizes) const;
};

constexpr double kMaskLevel = -10'000;

/// With those of the graph's `assume` lines. Throws InputError.
Assumptions with_stated(Assumptions assumptions, const Graph& graph);

/// Throws InputError if one names something that the graph does not have.
void check_assumptions(const Graph& graph, const Assumptions& assumptions);

/// Without those that name something which the graph, perhaps a piece of a model, does not have.
Assumptions applicable_to(const Graph& graph, Assumptions assumptions);

/// `input_facts`, with the assumed dimensions.
Facts assumed_inputs(const Graph& graph, const Assumptions& assumptions,
                     EmptyDims empty = EmptyDims::Excluded);

/// With these sizes for their symbols.
Facts pinned(Facts arguments, const Sizes& sizes);

/// Whether these inputs have the assumed dimensions and ranges.
bool meets_assumptions(const Graph& graph, const std::vector<Tensor>& inputs, const Assumptions& assumptions);

/// Each symbol of the graph of which nothing is assumed is then at least `least`.
Assumptions with_sizes_from(int64_t least, Assumptions assumptions, const Graph& graph);

}  // namespace passproof
