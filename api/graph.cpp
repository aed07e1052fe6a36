#include <algorithm>

#include "api/graph_state.h"
#include "api/watch.h"
#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/files/graph_file.h"
#include "dialects/onnx/files/onnx.h"
#include "harness/passes/pass.h"

namespace passproof::v1 {

using detail::GraphState;

namespace {

/// One graph has one version of each domain.
int version_of(const own::Graph& graph, const std::string& domain) {
  if (domain.empty()) return graph.opset;
  const auto user = std::ranges::find(graph.nodes, domain, &own::Node::domain);
  return user == graph.nodes.end() ? 1 : user->opset;
}

Value item_of(const GraphState& graph, const std::vector<ValueId>& ids, int position) {
  return graph.value(position >= 0 && position < std::ssize(ids) ? ids[position] : kNone);
}

}  // namespace

std::string Value::name() const { return GraphState::of(*this).raw().values[id_].name; }

std::string Value::dtype() const {
  reach(__builtin_return_address(0));
  const DType dtype = GraphState::of(*this).fact(id_).type.dtype;
  return dtype == DType::Unknown ? "" : to_string(dtype);
}

std::optional<std::vector<int64_t>> Value::shape() const {
  reach(__builtin_return_address(0));
  const std::optional<Dims>& dims = GraphState::of(*this).fact(id_).type.dims;
  if (!dims) return std::nullopt;
  Shape shape(dims->size());
  std::ranges::transform(*dims, shape.begin(),
                         [](const own::Dim& dim) { return dim.is_constant() ? dim.constant() : -1; });
  return shape;
}

std::optional<std::vector<Dim>> Value::dims() const {
  reach(__builtin_return_address(0));
  const std::optional<Dims>& dims = GraphState::of(*this).fact(id_).type.dims;
  if (!dims) return std::nullopt;
  std::vector<Dim> found(dims->size());
  std::ranges::transform(*dims, found.begin(), [](const own::Dim& dim) {
    return dim.is_constant() ? Dim{dim.constant()} : Dim{-1, dim.has_unknown() ? dim.key() : to_string(dim)};
  });
  return found;
}

std::optional<Tensor> Value::constant() const {
  reach(__builtin_return_address(0));
  const own::Node& source = GraphState::of(*this).raw().producer(id_);
  if (!source.is_constant() || !is_computable(source.payload().dtype())) return std::nullopt;
  return to_public(source.payload());
}

Node Value::producer() const {
  reach(__builtin_return_address(0));
  const GraphState& graph = GraphState::of(*this);
  return graph.node(graph.raw().values[id_].producer);
}

std::vector<Node> Value::readers() const {
  reach(__builtin_return_address(0));
  std::vector<Node> found;
  for (const NodeId id : GraphState::of(*this).readers(id_)) found.push_back(graph_->node(id));
  return found;
}

bool Value::is_output() const {
  reach(__builtin_return_address(0));
  return std::ranges::count(GraphState::of(*this).raw().outputs, id_, &Output::value) > 0;
}

std::string Node::op() const {
  reach(__builtin_return_address(0));
  return qualified_name(graph_->raw().nodes[id_].domain, graph_->raw().nodes[id_].op);
}
std::vector<Value> Node::operands() const { return graph_->values(graph_->raw().nodes[id_].operands); }
std::vector<Value> Node::results() const { return graph_->values(graph_->raw().nodes[id_].results); }
Value Node::operand(int slot) const {
  reach(__builtin_return_address(0));
  return item_of(*graph_, graph_->raw().nodes[id_].operands, slot);
}
Value Node::result(int index) const { return item_of(*graph_, graph_->raw().nodes[id_].results, index); }

std::vector<Graph> Node::bodies() const {
  const size_t count = graph_->raw().nodes[id_].bodies.size();
  std::vector<Graph> found;
  found.reserve(count);
  for (size_t index = 0; index < count; ++index)
    found.push_back(publicly([&] { return graph_->body_of(id_, index); }));
  return found;
}

Attributes Node::attributes() const {
  Attributes found;
  for (const auto& entry : graph_->raw().nodes[id_].attributes) {
    if (std::optional<Attribute> attribute = publicly([&] { return to_public(entry.second); }))
      found.emplace(entry.first, *std::move(attribute));
  }
  return found;
}

std::optional<Attribute> Node::find_attribute(std::string_view name, const Attribute& of_kind) const {
  reach(__builtin_return_address(0));
  const own::Node& node = graph_->raw().nodes[id_];
  const Parameter* spec = node.def != nullptr ? node.def->parsed->parameter(name, node.opset) : nullptr;
  std::optional<own::Attribute> stored = spec != nullptr ? spec->fallback : std::nullopt;
  if (const auto given = node.attributes.find(name); given != node.attributes.end()) stored = given->second;
  std::optional<Attribute> found = stored ? publicly([&] { return to_public(*stored); }) : std::nullopt;
  if (found && found->index() != of_kind.index()) {
    throw Error(fmt::format("attribute '{}' of {} is of kind {}, not {}", name, op(), kind_of(*found),
                            kind_of(of_kind)));
  }
  return found;
}

Graph Graph::parse(std::string_view text) {
  return publicly([&] { return GraphState::wrap(parse_graph(text)); });
}

Graph Graph::from_onnx(std::string_view bytes) {
  return publicly([&] { return GraphState::wrap(import_onnx(bytes)); });
}

Graph Graph::load(const std::filesystem::path& file) {
  return publicly([&] { return GraphState::wrap(load_graph(file)); });
}

Graph::Graph(const Graph& other) : state_(std::make_shared<GraphState>(*other.state_)) {}

Graph& Graph::operator=(const Graph& other) {
  if (this != &other) state_ = std::make_shared<GraphState>(*other.state_);
  return *this;
}

std::string Graph::text() const {
  return publicly([&] { return to_text(state_->finished()); });
}

std::string Graph::onnx() const {
  return publicly([&] { return export_onnx(state_->finished()); });
}

int Graph::opset() const { return state_->raw().opset; }

std::vector<Value> Graph::inputs() const {
  std::vector<Value> found;
  for (const Input& input : state_->raw().inputs) found.push_back(state_->value(input.value));
  return found;
}

std::vector<Value> Graph::outputs() const {
  std::vector<Value> found;
  for (const Output& output : state_->raw().outputs) found.push_back(state_->value(output.value));
  return found;
}

std::vector<Node> Graph::nodes(std::string_view op) const {
  reach(place_of_asking_for(op));
  std::vector<Node> found;
  for (const NodeId id : state_->live()) {
    const own::Node& node = state_->raw().nodes[id];
    if (node.is_operator() && (op.empty() || qualified_name(node.domain, node.op) == op))
      found.push_back(state_->node(id));
  }
  return found;
}

Value Graph::add(std::string_view op, const std::vector<Value>& operands, const Attributes& attributes,
                 int results) {
  try {
    own::Node node;
    std::tie(node.domain, node.op) = split_op(op);
    node.opset = version_of(state_->raw(), node.domain);
    node.def = find_op(node.domain, node.op, node.opset);
    // Left as an unknown operator, a misspelt name would only show much later, as a rewrite without a
    // verdict.
    if (node.def == nullptr || node.def->has(kNative)) {
      throw InputError("it is no operator of opset {}, and no passproof::Operator defines it", node.opset);
    }
    if (results < 1) throw InputError("it needs at least one result");
    for (const Value& operand : operands) node.operands.push_back(state_->id_of(operand));
    while (!node.operands.empty() && node.operands.back() == kNone) node.operands.pop_back();
    for (const auto& [name, attribute] : attributes) node.attributes.emplace(name, to_own(attribute));
    return state_->node(state_->add(std::move(node), results)).result();
  } catch (const own::Error& error) {
    throw Error(fmt::format("cannot add {}: {}", op, error.what()));
  }
}

Value Graph::constant(const Tensor& tensor) {
  return publicly([&] { return state_->value(state_->add_constant(to_own(tensor))); });
}

void Graph::replace(const Value& old, const Value& by) {
  if (!old || !by) throw Error("replace needs two values, and was given none for one of them");
  publicly([&] { state_->replace(state_->id_of(old), state_->id_of(by)); });
}

void Graph::set_attribute(const Node& node, std::string_view name,
                          const std::optional<Attribute>& value) try {
  state_->edit(node, [&](own::Node& edited) {
    edited.attributes.erase(std::string(name));
    if (value) edited.attributes.emplace(name, to_own(*value));
  });
} catch (const own::Error& error) {
  throw Error(fmt::format("cannot set '{}' of {}: {}", name, node.op(), error.what()));
}

void Graph::set_body(const Node& node, int index, const Graph& body) try {
  state_->edit(node, [&](own::Node& edited) {
    if (index < 0 || index >= std::ssize(edited.bodies))
      throw InputError("it has {} bodies", edited.bodies.size());
    edited.bodies[index].graph = std::make_shared<const own::Graph>(body.state_->finished());
  });
} catch (const own::Error& error) {
  throw Error(fmt::format("cannot set body {} of {}: {}", index, node.op(), error.what()));
}

}  // namespace passproof::v1
