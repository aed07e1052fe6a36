// Finds inputs on which a graph is defined.
//
// It starts from revealing contents and distinct sizes. When a run is undefined, it redraws only the inputs
// that the failing operator depends on, in tamer styles, and now and then tries other sizes. That finds
// token ids within an embedding table, masks, and lengths within a position table without being told.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/eval/assumptions.h"
#include "core/eval/infer.h"
#include "core/eval/run.h"
#include "generators/inputs/values.h"

namespace passproof {

/// What the user says about a graph's inputs, by name.
struct InputHints {
  std::map<std::string, Shape> shapes;
  ElementRanges ranges;
  std::vector<std::vector<Tensor>> given;  ///< Whole samples. If there are any, no others are tried.
  bool special_floats = false;
  bool finite_outputs = false;  ///< They are wanted, so that an error can be measured.
  EmptyDims empty_dims = EmptyDims::Excluded;
  Assumptions assumptions;
};

/// Throws InputError if a hint names no input, or does not fit its input.
void check_hints(const Graph& graph, const InputHints& hints);

struct Sample {
  std::vector<Tensor> inputs;
  RunResult result;
};

/// For every run that is compared with another.
constexpr RunOptions kComparableRun{.draws = Draws::Shared, .is_strict = true};

/// Finds sizes that meet a graph's constraints. They include the required ones, and are near the wished ones.
using SizeSolver = std::function<std::optional<Sizes>(const Sizes& required, const Sizes& wished)>;

class InputFinder {
 public:
  InputFinder(const Graph& graph, const InputHints& hints, uint64_t seed, SizeSolver solver = nullptr);

  /// Each call tries other styles and sizes. Symbols in `sizes` get those sizes.
  std::optional<Sample> next(const Sizes& sizes = {});

  /// New contents of the same shapes, except for the inputs marked in `kept`.
  std::optional<Sample> vary(const Sample& base, const std::vector<bool>& kept);

  /// Begins with the trial in which each symbol is as small as it can be.
  void start_small() { trial_ = std::max(trial_, 1); }
  /// Plausible inputs, which are not run, in the sizes and styles of that trial. Throws Unsupported.
  std::vector<Tensor> guess(int trial = 0);
  /// Why the latest run failed. Once one was contested, the graph cannot be said to fail everywhere.
  const std::shared_ptr<const Absence>& failure() const {
    return contested_ && !failure_->unsupported ? contested_ : failure_;
  }

 private:
  Sizes choose_sizes(int round);
  Sizes within_guards(Sizes sizes);
  void keep_small(Sizes& sizes) const;
  Sizes hinted_sizes() const;
  std::optional<Sample> at_sizes(Sizes required, int round);
  std::optional<Sample> at_solved_sizes(Sizes required);
  Tensor draw(size_t position, const Shape& shape, Style style);
  std::vector<Tensor> draw_all(const Sizes& sizes);
  /// Redraws inputs until the graph is defined. Gives up early if their shapes alone are at fault.
  std::optional<Sample> repair(std::vector<Tensor> inputs, const std::vector<bool>& kept);
  /// A model's results are often NaN only because a mask holds more than zeros and ones.
  Sample with_plain_masks(Sample sample);
  std::vector<size_t> suspects(const std::vector<Tensor>& inputs, const std::vector<bool>& kept) const;

  const Graph& graph_;
  const InputHints& hints_;
  Random random_;
  SizeSolver solver_;
  bool needs_solver_ = false;
  Facts declared_;
  std::vector<double> landmarks_;
  struct Symbol {
    std::string name;
    bool is_leading;  ///< Probably a batch size, which has no need to grow.
  };
  std::vector<Symbol> symbols_;
  /// Inputs that have made a run undefined, and so are taken for indices or sizes.
  std::vector<bool> delicate_;
  /// For an input that indexes a table, the number of rows; else 0.
  std::vector<int64_t> table_rows_;
  int64_t next_row_ = 0;
  int trial_ = 0;
  int last_good_round_ = 0;
  int64_t wasted_work_ = 0;
  std::shared_ptr<const Absence> failure_;
  std::shared_ptr<const Absence> contested_;
};

}  // namespace passproof
