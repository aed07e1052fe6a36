// The five passes, as a library. Include <passproof/passproof.h>, not this file.
//
// Each comes as a function on graphs, and as a Pass that `check` and PASSPROOF_SUITE hold to that pass's
// properties.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "passproof/v1/check.h"

namespace passproof::v1 {

/// Chooses the operators of one group. A new one is made each time that a group starts to grow.
class Selector {
 public:
  virtual ~Selector() = default;
  virtual bool starts(const Node& node) = 0;
  virtual bool takes_producer(const Node& /*member*/, const Node& producer) { return starts(producer); }
  virtual bool takes_consumer(const Node& /*member*/, const Node& consumer) { return starts(consumer); }
  /// May drop members, but not add any.
  virtual std::vector<Node> filter(std::vector<Node> members) { return members; }
};

struct Partitioning {
  std::function<std::unique_ptr<Selector>()> make_selector;
  /// Gets a group as a graph, and returns what is to run in its place, or declines it. Without one, groups
  /// stay as they are.
  std::function<std::optional<Graph>(Graph group)> backend = {};
};

/// Replaces groups by Calls. It keeps the graph free of cycles, and passes each value across a boundary once.
Graph partition(const Graph& graph, const Partitioning& partitioning);
/// Its properties are P1 to P3, and B1: what the backend returns means the same as the group.
Pass partition_pass(Partitioning partitioning);

/// Returns values to stand for the node's results, which it may add to the graph; or none, to keep the node.
/// It sees each operator once, in order, with its operands already replaced. So it should look only at
/// producers.
using RewriteRule = std::function<std::vector<Value>(Graph& graph, const Node& node)>;

/// Drives the Rewriter, which rebuilds what depends on a replaced value. Throws Error if a replacement has
/// another type or shape.
Graph rewrite(const Graph& graph, const RewriteRule& rule);
Pass rewrite_pass(RewriteRule rule);

/// A constant that every branch of a multi-batch Case repeats becomes one constant outside it.
Graph migrate_constants(const Graph& graph);

/// The inputs whose contents can influence a shape.
std::vector<Value> shape_relevant_inputs(const Graph& graph);

struct Schedule {
  /// Steps count the operators of all sequences. -1 is before the first, and their number is after the last.
  struct Lifetime {
    Value tensor;
    int claimed = 0;
    int released = 0;
  };
  std::vector<std::vector<Node>>
      sequences;  ///< In order of execution. Each is a chain that a backend can run as one.
  std::vector<Lifetime> lifetimes;
};

Schedule linearize(const Graph& graph);

/// "partition", "const-migration", "shape-relevance", "rewrite" or "linearize", as the command line has them.
Pass builtin_pass(std::string_view name);

}  // namespace passproof::v1
