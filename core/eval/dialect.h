// A family of graphs, such as ONNX's: its operators, its files, and what its runtime asks of a graph. Generic
// code knows a dialect only through this, and through its Recipes and its Tools. Each default is the answer
// for a dialect that has only values.
#pragma once

#include <array>
#include <map>
#include "core/eval/fact.h"
#include "core/eval/op_list.h"
#include "core/ir/graph.h"
#include "core/support/files.h"

namespace passproof {

/// Why a runtime refuses a graph: messages, by a key that is equal for the same fault in another graph.
using Refusals = std::map<std::string, std::string>;

/// What a caller can see of the memory of two programs.
struct Observed {
  /// The pair with the same new outputs on both sides. Nothing if it needs none, or they cannot be made.
  std::optional<std::array<Graph, 2>> graphs;
  /// What is not modelled. Unless this is empty, equal outputs prove nothing.
  std::string unmodelled;
  /// If an output is a view of an input on one side alone, that in words.
  std::string change_of_views;
  bool can_be_run = true;
};

/// A node that a Definition may give a meaning.
struct CustomCall {
  std::string op;
  std::vector<std::string> operands;  ///< Their names. Empty if they go by position.
  Attributes arguments;
};

class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Besides those of core/prim, by which they are defined.
  virtual OpList operators() const = 0;

  /// Bytes that are no graph are an Error. `file` is where they are from, if anywhere.
  Graph read(std::string_view bytes, const Path& file) const {
    Graph graph = parse(bytes, file);
    // If all of it has been folded, no operator says so.
    graph.dialect = this;
    return graph;
  }
  /// Throws Unsupported if it cannot express the graph. It may keep the annotations of the file `source`.
  virtual std::string write(const Graph& graph, const Path& source) const = 0;
  /// False if the graph has what only passproof's own IR has.
  virtual bool holds(const Graph& /*graph*/) const { return true; }

  /// By default, a call of any unknown operator that has a domain.
  virtual std::optional<CustomCall> custom_call(const Node& node) const;
  /// The operators that one of its files defines. Throws InputError.
  virtual Definitions functions_in(std::string_view /*bytes*/) const { return {}; }
  /// Makes each graph one that computes what this many ranks do together. Throws InvalidGraph.
  virtual void spread(Graph& /*before*/, Graph& /*after*/, int /*world*/) const {}

  /// Adds what leaves one of its nodes a meaning, and makes its runtime refuse the graph.
  virtual void check_node(const Graph& /*graph*/, NodeId /*id*/, const Facts& /*facts*/,
                          Refusals& /*found*/) const {}
  /// Why its runtime may refuse AFTER and not BEFORE, which blocks a proof. Empty if there is no reason.
  virtual std::string doubt_about_loading(const Graph& /*before*/, const Graph& /*after*/,
                                          const Facts& /*after_facts*/) const {
    return "";
  }
  /// Gives two graphs that were read apart the interface by which one caller would call both.
  virtual void match(Graph& /*before*/, Graph& /*after*/) const {}

  /// For an AFTER of which only values are compared: makes it fail on what it refuses to be called with.
  /// Returns why it may fail for another reason that is not modelled; empty if there is none.
  virtual std::string oblige(Graph& /*after*/) const { return ""; }

  virtual bool has_writes(const Graph& /*graph*/) const { return false; }
  /// The same outputs from operators that overwrite nothing, and then one for each input that the graph
  /// writes to, named by `name_after_call`. Throws Unsupported.
  virtual Graph without_writes(const Graph& graph) const { return graph; }
  /// BEFORE must be valid. Throws InvalidGraph if AFTER is not.
  virtual Observed observe(const Graph& /*before*/, const Graph& /*after*/) const { return {}; }

  std::string_view name;
  std::vector<std::string_view> domains;  ///< Of its operators.
  std::string_view extension;             ///< Of the files that it reads.
  std::string_view written_extension;
  bool has_large_files = false;  ///< They hold their weights, however many.

 protected:
  virtual Graph parse(std::string_view bytes, const Path& file) const = 0;
};

/// As dialects/list.h has them.
const std::vector<const Dialect*>& dialects();
/// The first. It has the operators that no other claims, those of core/prim among them.
inline const Dialect& usual_dialect() { return *dialects().front(); }

const Dialect& dialect_of(const Node& node);
/// Its operators outrank what it records, so that no edit can hide a write.
const Dialect& dialect_of(const Graph& graph);
const Dialect& dialect_of(const Graph& before, const Graph& after);

inline bool has_writes(const Graph& graph) { return dialect_of(graph).has_writes(graph); }
inline std::string name_after_call(std::string_view input) { return std::string(input) + " after the call"; }

}  // namespace passproof
