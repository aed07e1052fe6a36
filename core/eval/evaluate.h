// The engine under both shape inference and the interpreter: it applies operators to facts.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/eval/fact.h"
#include "core/ir/graph.h"
#include "core/support/random.h"

namespace passproof {

/// Outside a run, only results with fewer elements than this are computed.
constexpr int64_t kFoldLimit = 1024;

enum class Draws : uint8_t {
  Refused,      ///< A random operator is unsupported.
  Shared,       ///< Every random operator sees the same stream, so the order of execution cannot matter.
  Independent,  ///< Each draw gets its own stream, in order of execution.
};

struct Effect {
  std::string op;
  std::vector<Tensor> operands;
};

/// The settings and the running state of one traversal.
struct Evaluation {
  bool running = false;  ///< Compute every value, and perform effects.
  Draws draws = Draws::Refused;
  uint64_t draw_seed = 0;
  /// If set, the operands and results of rounding operators are shaken by about their rounding error.
  std::optional<Random> jitter;
  bool spares_constants = false;
  /// Also run the nodes that nothing reads, as a runtime does.
  bool runs_unread_nodes = false;
  /// What an unspecified element holds. Without it, a result that has one is not computed.
  std::optional<int> filler;
  /// The same for memory that nothing has written.
  std::optional<double> garbage;

  std::vector<Effect> effects;
  /// Set when an effect could not be performed.
  std::shared_ptr<const Absence> failed_effect;
  /// The first node that was undefined, whether or not anything reads it.
  std::shared_ptr<const Absence> first_failure;
  /// The first node that was contested. A run goes on as the specification has it.
  std::shared_ptr<const Absence> first_contested;
  /// Why an element was unspecified, if one was.
  std::string unspecified;
  bool has_garbage = false;
  /// With `jitter`: the node at hand reads only constants and sizes, so an optimizer may have folded it.
  bool on_constants = false;
  /// Differs between the turns of the Loops and Scans that are under way.
  uint64_t turn = 0;
  int64_t draw_count = 0;
  int64_t iterations = 0;
  int64_t work = 0;  ///< Roughly, elements touched. Budgets use it because, unlike time, it is repeatable.
};

/// The facts of a node's results. `facts` holds those of its operands, by value. A constraint that fails
/// makes the results undefined; a fault in the node itself throws InvalidGraph.
Facts apply(const Graph& graph, NodeId id, const Facts& facts, Evaluation& evaluation);

enum class Keep : uint8_t { Everything, Outputs };

/// The facts of a graph's values. An Input reads `arguments` by its position, a Data by its parent index.
/// A run skips the nodes that nothing depends on.
Facts evaluate(const Graph& graph, std::span<const Fact> arguments, Evaluation& evaluation,
               Keep keep = Keep::Everything);

/// The facts of a graph's outputs, in order.
Facts evaluate_outputs(const Graph& graph, std::span<const Fact> arguments, Evaluation& evaluation);

}  // namespace passproof
