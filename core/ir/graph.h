// The one IR that all passes share.
//
// Every value is a result of a node: graph inputs, constants and the Data of a Case branch are nodes too.
// In a valid graph each node comes after its producers and control predecessors, so a plain loop is a
// topological traversal. Bodies are closed: whatever they need from outside is an operand of their owner.
// A graph stores no inferred type, so none can go stale.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/attribute.h"
#include "core/ir/op_def.h"
#include "core/ir/prim.h"
#include "core/ir/type.h"

namespace passproof {

using NodeId = int;
using ValueId = int;

/// No node, or no value: an omitted optional operand.
constexpr int kNone = -1;
constexpr int kDefaultOpset = 18;

struct Calling;
struct Graph;
class Dialect;

struct Body {
  std::string name;
  std::shared_ptr<const Graph> graph;  ///< Shared between copies of the node, so never edited in place.
};

/// What a custom operator is assumed to mean. core/eval/meanings.h puts it in the place of the calls.
struct Definition {
  std::string op;    ///< DOMAIN::NAME.
  Attributes fixed;  ///< It is for calls with these arguments. Any others are inputs of the graph.
  std::shared_ptr<const Graph> graph;
  /// Without a graph: makes one for the call that is the only operator of its argument.
  std::function<Graph(const Graph&)> instantiate;
};
using Definitions = std::vector<Definition>;

struct Node {
  std::string op;
  std::string domain;  ///< Empty for ONNX's own operators and for passproof's.
  int opset = kDefaultOpset;
  const OpDef* def = nullptr;  ///< Null for an unknown operator.

  std::string name;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;  ///< Filled in by Graph::add.
  std::vector<NodeId> control;   ///< Control predecessors.
  Attributes attributes;
  std::vector<Body> bodies;

  /// This many trailing results are volatile: scratch storage that no operator reads.
  int scratch_count = 0;
  /// This many trailing operands are what ONNX subgraphs capture; they end each body's inputs.
  int capture_count = 0;
  /// Which node of the graph under test this one is a copy of. Checkers use it to suggest matches.
  int origin = kNone;

  /// A part of an operator whose runtime has another kernel for it, so that none of its own points is
  /// contested.
  bool is_borrowed = false;

  bool is(Op known) const { return def != nullptr && def->id == known.id(); }
  /// An Input or a Data.
  bool is_parameter() const { return is(prim::Input) || is(prim::Data); }
  bool is_constant() const { return is(prim::Constant); }
  /// Anything but a parameter or a constant.
  bool is_operator() const { return operands.empty() ? !is_parameter() && !is_constant() : true; }

  int data_result_count() const { return static_cast<int>(results.size()) - scratch_count; }

  template <class Kind>
  const Kind* attribute(std::string_view key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : std::get_if<Kind>(&found->second);
  }

  /// The payload of a constant.
  const Tensor& payload() const;
};

/// `op` is a name, or DOMAIN::NAME. An operator that passproof does not know stays opaque.
Node make_node(std::string_view op, std::vector<ValueId> operands = {}, Attributes attributes = {},
               int opset = kDefaultOpset);
/// "Relu" or "com.microsoft::Gelu".
std::string qualified_name(std::string_view domain, std::string_view op);

struct Value {
  NodeId producer = kNone;
  int index = 0;
  std::string name;  ///< May be empty, and need not be unique.
  /// Binding on a parameter. On any other value it is a hint, which nothing relies on.
  std::optional<Type> declared;
  bool omitted = false;  ///< An optional result that ONNX left unnamed.
};

struct Input {
  ValueId value = kNone;
  Tensor fallback;  ///< An initializer that the caller may override.
  bool shape_relevant = false;
  std::string foreign_type;  ///< A serialized ONNX type that Type cannot express, such as a map.
  std::string foreign_name;  ///< That type in words, without its shapes.
};

struct Output {
  ValueId value = kNone;
  std::string name;  ///< Belongs to the interface, so it stays when the value is replaced.
  std::string foreign_type;
  std::string foreign_name;  ///< That type in words, without its shapes.
};

struct Graph {
  std::string name;
  int opset = kDefaultOpset;
  std::vector<Node> nodes;
  std::vector<Value> values;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<std::string> assumed;  ///< The `assume` lines of its text form.
  /// What a runtime would refuse in the file that it was read from, by keys that name the kind of flaw.
  std::map<std::string, std::string> flaws;
  /// That of the file which it was read from, if any. `dialect_of` also asks its operators.
  const Dialect* dialect = nullptr;
  /// How a program of PyTorch's is called, and what it returns. Null if it takes and returns a plain list.
  std::shared_ptr<const Calling> calling;
  /// All that it does to memory has been made an output, so only values count. No file can say so.
  bool is_observed = false;
  /// Of an AFTER that was put behind BEFORE's interface: what was taken for what. No file can say so.
  std::vector<std::string> matches;
  /// Where in their author's code its values come from, by their names. Null if its file does not say.
  std::shared_ptr<const std::map<std::string, std::string>> sources;
  Definitions definitions;  ///< Of the custom operators that it calls, or that a pass may make it call.

  int node_count() const { return static_cast<int>(nodes.size()); }
  int value_count() const { return static_cast<int>(values.size()); }
  const Node& producer(ValueId value) const { return nodes[values[value].producer]; }
  bool is_volatile(ValueId value) const { return values[value].index >= producer(value).data_result_count(); }

  /// Appends `node` with fresh, unnamed results; `result_count` includes the volatile ones.
  NodeId add(Node node, int result_count = 1);
  /// Appends a node with one result, and returns that.
  ValueId add_value(Node node, std::string value_name = "");
  ValueId add_input(std::string input_name, Type type);
  ValueId add_constant(Tensor payload, std::string value_name = "");
  void add_output(ValueId value) { outputs.push_back({value, values[value].name}); }

  /// Appends a copy of `source`'s node, whose results keep their names. The caller rewires its edges.
  NodeId add_copy(const Graph& source, NodeId id);
};

/// "Relu 't'", for messages.
std::string describe(const Graph& graph, NodeId id);
/// The value's name, or its number if it has none.
std::string describe_value(const Graph& graph, ValueId value);

}  // namespace passproof
