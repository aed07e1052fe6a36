#include "generators/reduce/global_edits.h"

#include <algorithm>
#include <set>

#include "core/eval/dialect.h"
#include "core/ir/op_def.h"
#include "core/prim/loops.h"
#include "core/support/error.h"

namespace passproof {
namespace {

template <class Visit>
void for_each_source(Graph& graph, Visit visit) {
  for (Node& node : graph.nodes) {
    if (!node.is_operator()) visit(node, graph.values[node.results[0]]);
    edit_bodies(node, [&](Graph& body) { for_each_source(body, visit); });
  }
}

/// ONNX wants to know the element types of a subgraph's inputs, and onnxruntime that a Loop's counter is a
/// scalar.
void forget_shapes(Graph& body) {
  body = without_hints(std::move(body));
  for (Value& value : body.values) {
    if (body.nodes[value.producer].is(prim::Data)) value.declared.reset();
    if (value.declared && value.declared->dims != Dims{}) value.declared->dims.reset();
  }
}

}  // namespace

Tensor cropped(const Tensor& tensor, const Shape& shape) {
  Tensor result(tensor.dtype(), shape);
  for_each_index(tensor.size() > 0 ? shape : Shape{0}, [&](Index index, int64_t at) {
    std::ranges::transform(index, tensor.shape(), index.begin(), std::modulus());
    result.copy(at, tensor, offset_of(index, tensor.shape()));
  });
  return result;
}

std::vector<int64_t> sizes_in(const Graph& graph) {
  std::set<int64_t, std::greater<>> sizes;
  Graph copy = graph;
  for_each_source(copy, [&](const Node& node, const Value& value) {
    const Type type = node.is_constant() ? Type::of(node.payload()) : value.declared.value_or(Type{});
    for (const Dim& dim : type.dims.value_or(Dims{})) {
      if (dim.is_constant() && dim.constant() > 1) sizes.insert(dim.constant());
    }
  });
  return {sizes.begin(), sizes.end()};
}

Graph with_size_replaced(Graph graph, int64_t from, int64_t to, bool in_lists) {
  const auto resized = [&](const Tensor& tensor) {
    Shape shape = tensor.shape();
    std::ranges::replace(shape, from, to);
    return cropped(tensor, shape);
  };
  for (Input& input : graph.inputs) {
    if (input.fallback) input.fallback = resized(input.fallback);
  }
  for (Node& node : graph.nodes) {
    const auto* groups = node.attribute<int64_t>("group");
    if (in_lists && groups != nullptr && *groups == from) node.attributes["group"] = to;
    for (auto& [name, attribute] : node.attributes) {
      auto* sizes = std::get_if<std::vector<int64_t>>(&attribute);
      if (in_lists && sizes != nullptr && &dialect_of(node) != &usual_dialect() && !name.starts_with("dim"))
        std::ranges::replace(*sizes, from, to);
    }
  }
  for_each_source(graph, [&](Node& node, Value& value) {
    if (value.declared && value.declared->dims)
      std::ranges::replace(*value.declared->dims, Dim(from), Dim(to));
    if (!node.is_constant()) return;
    // A list of integers is more likely a shape or some axes than data.
    if (node.payload().dtype() != DType::I64 || node.payload().rank() != 1) {
      node.attributes["value"] = resized(node.payload());
    } else if (in_lists) {
      std::vector<int64_t> list = node.payload().indices();
      std::ranges::replace(list, from, to);
      node.attributes["value"] = Tensor::list(list);
    }
  });
  return graph;
}

Graph with_dtype_replaced(Graph graph, DType from, DType to) {
  for (Input& input : graph.inputs) {
    if (input.fallback.dtype() == from) input.fallback = input.fallback.converted(to);
  }
  for_each_source(graph, [&](Node& node, Value& value) {
    if (value.declared && value.declared->dtype == from) value.declared->dtype = to;
    // An i64 constant is more likely axes or a shape than data.
    if (from != DType::I64 && node.is_constant() && node.payload().dtype() == from)
      node.attributes["value"] = node.payload().converted(to);
  });
  return graph;
}

Graph with_opset(Graph graph, int opset) {
  graph.opset = opset;
  for (Node& node : graph.nodes) {
    edit_bodies(node, [&](Graph& body) { body = with_opset(std::move(body), opset); });
    if (!node.domain.empty()) continue;
    node.opset = opset;
    if (node.def != nullptr) node.def = find_op("", node.op, opset);
    if (node.def == nullptr) throw InvalidGraph("{} has no meaning in opset {}", node.op, opset);
  }
  return graph;
}

Graph with_short_names(Graph graph) {
  std::vector<char> letters(graph.values.size(), 't');
  for (const Output& output : graph.outputs) letters[output.value] = 'y';
  std::map<char, int> counts;
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const Node& node = graph.producer(value);
    const char letter = node.is_parameter() ? 'x' : node.is_constant() ? 'k' : letters[value];
    const int count = ++counts[letter];
    graph.values[value].name = count == 1 ? std::string{letter} : fmt::format("{}{}", letter, count);
  }
  for (Output& output : graph.outputs) output.name = graph.values[output.value].name;
  return graph;
}

Graph without_hints(Graph graph) {
  for (Value& value : graph.values) {
    if (!graph.nodes[value.producer].is_parameter()) value.declared.reset();
  }
  for (Node& node : graph.nodes) {
    if (node.is(prim::Case) || node.is(prim::If) || node.is(prim::Loop)) edit_bodies(node, forget_shapes);
  }
  return graph;
}

}  // namespace passproof
