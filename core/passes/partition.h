// Partitioning: replaces groups of supported operators by Calls, passing each boundary value once.
//
// A selector chooses operators and a backend builds calls. The pass alone keeps groups free of cycles,
// removes duplicate entries and rewires their uses, so no backend can get those wrong.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/ir/entry.h"
#include "core/ir/graph.h"

namespace passproof {

/// Chooses the members of one group. A fresh one is made each time a group starts to grow.
class Selector {
 public:
  virtual ~Selector() = default;
  virtual bool select_start(const Graph& graph, NodeId op) = 0;
  virtual bool select_producer(const Graph& graph, NodeId member, NodeId producer) = 0;
  virtual bool select_consumer(const Graph& graph, NodeId member, NodeId consumer) = 0;
  /// May drop members, but not add any.
  virtual std::vector<NodeId> filter(const Graph& /*graph*/, std::vector<NodeId> members) { return members; }
};

using SelectorFactory = std::function<std::unique_ptr<Selector>()>;

/// Selects each operator that is `supported`, whatever its neighbours are.
class OpKindSelector : public Selector {
 public:
  explicit OpKindSelector(std::function<bool(const Node&)> supported) : supported_(std::move(supported)) {}
  bool select_start(const Graph& graph, NodeId op) override { return supported_(graph.nodes[op]); }
  bool select_producer(const Graph& graph, NodeId /*member*/, NodeId producer) override {
    return select_start(graph, producer);
  }
  bool select_consumer(const Graph& graph, NodeId /*member*/, NodeId consumer) override {
    return select_start(graph, consumer);
  }

 private:
  std::function<bool(const Node&)> supported_;
};

/// A group, as its backend sees it. No entry appears twice in either list.
struct Subgraph {
  Graph body;  ///< With one input for each of `inputs`, and one output for each of `outputs`.
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

struct BuiltCall {
  Node call;                          ///< The pass gives it its operands, results and control edges.
  std::vector<int> result_of_output;  ///< A permutation.
};

class Backend {
 public:
  virtual ~Backend() = default;
  /// Declines by returning nothing. This one accepts, with a plain Call of the body.
  virtual std::optional<BuiltCall> build(Subgraph group);
};

/// Throws PassError if the selector's filter adds a member, or if the backend's map is not one to one.
Graph partition(const Graph& graph, const SelectorFactory& make_selector, Backend& backend);

}  // namespace passproof
