// Graphs, as a pass reads and edits them. Include <passproof/passproof.h>, not this file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace passproof::v1 {

namespace detail {
class GraphState;
}

/// Bad text, a bad file, an invalid edit or a bad option. A refutation is a result, not an error.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Tensor {
  std::string dtype;  ///< As in the text form: "f32", "i64", "bool".
  std::vector<int64_t> shape;
  /// In row-major order. A long double holds every element of every type, 64-bit integers included.
  std::vector<long double> values;

  bool operator==(const Tensor&) const = default;
};

using Attribute = std::variant<int64_t, double, std::string, Tensor, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::string>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Two that are equal have the same size for every input. Two that differ may still happen to.
struct Dim {
  int64_t size = -1;   ///< -1 unless it is a fixed number.
  std::string symbol;  ///< Otherwise: a name such as "N", or an expression such as "2*N".

  bool operator==(const Dim&) const = default;
};

class Graph;
class Node;

/// A result of a node. It stays usable while its graph is edited.
class Value {
 public:
  /// No value: an omitted operand. It converts to false.
  Value() = default;
  explicit operator bool() const { return graph_ != nullptr; }
  bool operator==(const Value&) const = default;

  std::string name() const;
  /// Empty if it is not known.
  std::string dtype() const;
  /// Nothing if the rank is not known. A dimension that is no fixed number is -1.
  std::optional<std::vector<int64_t>> shape() const;
  /// The same, with symbolic dimensions told apart.
  std::optional<std::vector<Dim>> dims() const;
  /// Its contents, if it is a constant. An input with an initializer is none, since callers may override it.
  std::optional<Tensor> constant() const;

  /// Inputs and constants have nodes too, whose operators are "Input" and "Constant".
  Node producer() const;
  /// One node for each operand slot that reads it.
  std::vector<Node> readers() const;
  bool is_output() const;

 private:
  friend class detail::GraphState;
  std::shared_ptr<const detail::GraphState> graph_;
  int id_ = 0;
};

/// It stays usable while its graph is edited.
class Node {
 public:
  bool operator==(const Node&) const = default;

  /// "Relu", or outside ONNX's own domain "acme::Swish".
  std::string op() const;
  std::vector<Value> operands() const;
  std::vector<Value> results() const;
  /// No value if the node has no such operand or result.
  Value operand(int slot) const;
  Value result(int index = 0) const;

  /// Those that the node itself has.
  Attributes attributes() const;
  /// Copies of the graphs of an If, a Loop, a Scan or a Call. What a body captures comes last among its
  /// inputs.
  std::vector<Graph> bodies() const;
  /// The node's, or else its operator's default. `Kind` is an alternative of Attribute; the wrong one throws.
  template <class Kind>
  std::optional<Kind> attribute(std::string_view name) const {
    const std::optional<Attribute> found = find_attribute(name, Attribute(std::in_place_type<Kind>));
    return found ? std::optional(std::get<Kind>(*found)) : std::nullopt;
  }

 private:
  friend class detail::GraphState;
  Node() = default;
  std::optional<Attribute> find_attribute(std::string_view name, const Attribute& of_kind) const;

  std::shared_ptr<const detail::GraphState> graph_;
  int id_ = 0;
};

/// A copy is independent of its original, and has nodes and values of its own.
class Graph {
 public:
  /// Each of these three throws Error unless the graph is valid.
  static Graph parse(std::string_view text);
  static Graph from_onnx(std::string_view bytes);
  /// A .onnx or .ppg file.
  static Graph load(const std::filesystem::path& file);

  Graph(const Graph& other);
  Graph& operator=(const Graph& other);

  std::string text() const;
  /// A serialized ModelProto.
  std::string onnx() const;

  int opset() const;
  std::vector<Value> inputs() const;
  std::vector<Value> outputs() const;
  /// The operators that an output depends on, producers first; with `op`, only those of that kind.
  std::vector<Node> nodes(std::string_view op = {}) const;

  /// Adds a node and returns its first result. Throws Error if the node is invalid.
  Value add(std::string_view op, const std::vector<Value>& operands, const Attributes& attributes = {},
            int results = 1);
  Value constant(const Tensor& tensor);
  /// Whatever reads `old` reads `by` instead, outputs included, unless `by` itself depends on it. Nodes that
  /// no output depends on any more are dropped.
  void replace(const Value& old, const Value& by);
  /// Without a value, the attribute is removed. Throws Error, and changes nothing, if the node becomes
  /// invalid.
  void set_attribute(const Node& node, std::string_view name, const std::optional<Attribute>& value);
  /// The same for one of the node's `bodies`, after it has been edited.
  void set_body(const Node& node, int index, const Graph& body);

 private:
  friend class detail::GraphState;
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::GraphState> state_;
};

/// Constructing one gives a meaning to an operator of your own, for the rest of the program.
class Operator {
 public:
  /// Adds ONNX operators that compute the node's results from its operands, and returns those results. It
  /// sees the node's attributes and its operands' element types and ranks, but no sizes and no contents.
  using Definition = std::function<std::vector<Value>(Graph&, const Node&)>;

  /// `name` is "DOMAIN::NAME". `attributes` lists those that a node may have, each with its default.
  Operator(std::string_view name, Definition definition, const Attributes& attributes = {});
};

}  // namespace passproof::v1
