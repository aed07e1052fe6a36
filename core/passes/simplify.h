// A small simplifier, driven by the Rewriter: identity removal, exact identities, constant folding and
// common subexpressions. It keeps every bit of every result, NaN payloads aside.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/passes/rewriter.h"

namespace passproof {

class Simplifier : public Inserter {
 public:
  /// Folding and identities drop volatile results, and dropping a graph output is the Rewriter's error. With
  /// `Keep`, an operator whose volatile result is returned is left as it is.
  enum class ReturnedScratch : uint8_t { Keep, Drop };

  explicit Simplifier(const Graph& graph, ReturnedScratch returned_scratch = ReturnedScratch::Keep);

  std::vector<ValueId> insert(TypedGraph& graph, NodeId original, Node copy) override;

  /// Values to stand for the results of an operator that is in the graph already; nothing if it should stay.
  std::optional<std::vector<ValueId>> simplify_in_place(TypedGraph& graph, NodeId id);

 private:
  /// Either existing values or the payloads of constants to be.
  struct Simpler {
    std::vector<ValueId> values;
    std::vector<Node> constants;
  };
  std::optional<Simpler> find_simpler(const TypedGraph& graph, NodeId id, bool keep_scratch);
  std::vector<ValueId> realize(TypedGraph& graph, Simpler simpler);
  /// An earlier node that computes the same. If there is none, this one is remembered.
  NodeId twin_of(const Graph& graph, NodeId id);

  std::vector<bool> returns_scratch_;
  std::unordered_multimap<size_t, NodeId> seen_;
};

/// The `rewrite` pass. It also drops dead operators.
Graph simplify(const Graph& graph);

}  // namespace passproof
