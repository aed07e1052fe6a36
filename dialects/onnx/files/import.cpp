#include <algorithm>
#include <set>
#include <unordered_map>

#include "core/eval/registry.h"
#include "core/ir/edit.h"
#include "core/support/error.h"
#include "core/support/limits.h"
#include "dialects/onnx/files/flaws.h"
#include "dialects/onnx/files/functions.h"
#include "dialects/onnx/files/onnx.h"
#include "dialects/onnx/files/values.h"
#include "dialects/onnxruntime/ops/block_size.h"

namespace passproof {
namespace {

using Opsets = std::map<std::string, int>;
using Names = std::vector<std::string>;

struct Model {
  int64_t ir_version;
  ExternalData external;
  LocalFunctions functions;
  int64_t node_count = 0;
};

std::string plain_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

Opsets read_opsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                   Opsets opsets) {
  for (const onnx::OperatorSetIdProto& entry : imports) {
    if (entry.version() < 0 || entry.version() > INT32_MAX)
      throw InvalidGraph("{} is no opset version", entry.version());
    opsets[plain_domain(entry.domain())] = static_cast<int>(entry.version());
  }
  return opsets;
}

/// The names that a node's subgraphs read from enclosing scopes, in order of first use.
Names captured_by(const onnx::NodeProto& owner) {
  Names captured;
  std::set<std::string> seen{""};
  for (const onnx::AttributeProto& attribute : owner.attribute()) {
    if (!attribute.has_g()) continue;
    const onnx::GraphProto& graph = attribute.g();
    std::set<std::string> local;
    for (const auto& input : graph.input()) local.insert(input.name());
    for (const auto& tensor : graph.initializer()) local.insert(tensor.name());
    for (const auto& tensor : graph.sparse_initializer()) local.insert(tensor.values().name());
    for (const auto& node : graph.node()) local.insert(node.output().begin(), node.output().end());
    const auto read = [&](const std::string& name) {
      if (!local.contains(name) && seen.insert(name).second) captured.push_back(name);
    };
    for (const auto& node : graph.node()) {
      std::ranges::for_each(node.input(), read);
      std::ranges::for_each(captured_by(node), read);
    }
    for (const auto& output : graph.output()) read(output.name());
  }
  return captured;
}

std::string foreign_type(const onnx::ValueInfoProto& info) {
  return info.type().has_tensor_type() || type_from(info.type()) ? "" : info.type().SerializeAsString();
}

std::string type_name(const onnx::TypeProto& type) {
  const auto element = [](int32_t number) {
    return to_string(number == 0 ? DType::Unknown : dtype_numbered(number));
  };
  if (type.has_tensor_type()) return element(type.tensor_type().elem_type());
  if (type.has_sparse_tensor_type()) return "sparse " + element(type.sparse_tensor_type().elem_type());
  if (type.has_sequence_type()) return "seq " + type_name(type.sequence_type().elem_type());
  if (type.has_optional_type()) return "optional " + type_name(type.optional_type().elem_type());
  if (!type.has_map_type()) return "opaque";
  return fmt::format("map from {} to {}", element(type.map_type().key_type()),
                     type_name(type.map_type().value_type()));
}

/// Every form of ONNX's Constant becomes one tensor.
Tensor constant_payload(onnx::AttributeProto& attribute, ExternalData& external) {
  const std::string& name = attribute.name();
  if (name == "value") return take_tensor(*attribute.mutable_t(), external);
  if (name == "sparse_value") return take_sparse_tensor(*attribute.mutable_sparse_tensor(), external);
  if (name == "value_int") return Tensor::list({attribute.i()}).reshaped({});
  if (name == "value_ints") return Tensor::list({attribute.ints().begin(), attribute.ints().end()});
  if (name == "value_float") return Tensor::scalar(DType::F32, attribute.f());
  if (name == "value_floats") {
    return Tensor::of(DType::F32, {attribute.floats_size()},
                      {attribute.floats().begin(), attribute.floats().end()});
  }
  if (name != "value_string" && name != "value_strings")
    throw InvalidGraph("Constant has no attribute '{}'", name);
  onnx::TensorProto strings;
  strings.set_data_type(onnx::TensorProto::STRING);
  *strings.mutable_string_data() = attribute.strings();
  if (name == "value_string") strings.add_string_data(attribute.s());
  if (name == "value_strings") strings.add_dims(attribute.strings_size());
  return take_tensor(strings, external);
}

class GraphImporter {
 public:
  GraphImporter(Model& model, const Opsets& opsets, int depth)
      : model_(model), opsets_(opsets), depth_(depth) {
    limits().nesting.enforce(depth);
    if (const auto found = opsets.find(""); found != opsets.end()) graph_.opset = std::max(found->second, 1);
  }

  Graph import(onnx::GraphProto& message, const Names& captures) && {
    limits().nodes.enforce(model_.node_count += message.node_size() + 1);
    graph_.name = message.name();
    import_sources(message);
    std::vector<ValueId> captured;
    for (const std::string& name : captures) captured.push_back(add_input(name, std::nullopt));
    for (onnx::NodeProto& node : *message.mutable_node()) import_node(node);
    // A local name hides a capture that only a sibling subgraph needs.
    for (size_t i = 0; i < captures.size(); ++i) defined_.emplace(captures[i], captured[i]);
    resolve_operands();
    for (const onnx::ValueInfoProto& info : message.value_info()) add_hint(info);
    for (const onnx::ValueInfoProto& info : message.output()) {
      const auto found = defined_.find(info.name());
      if (found == defined_.end()) throw InvalidGraph("nothing produces '{}' (an output)", info.name());
      graph_.outputs.push_back(
          {found->second, info.name(), foreign_type(info), foreign_type_name(foreign_type(info))});
      add_hint(info);
    }
    add_block_sizes(graph_);
    return compact(std::move(graph_));
  }

 private:
  void define(const std::string& name, ValueId value) {
    if (name.empty()) throw InvalidGraph("an input or an initializer has no name");
    if (!defined_.emplace(name, value).second) throw InvalidGraph("the name '{}' is defined twice", name);
    graph_.values[value].name = name;
  }

  ValueId add_input(const std::string& name, std::optional<Type> type) {
    const ValueId value = graph_.add_input(name, {});
    graph_.values[value].declared = std::move(type);
    return value;
  }

  void add_hint(const onnx::ValueInfoProto& info) {
    const auto found = defined_.find(info.name());
    if (found == defined_.end() || graph_.producer(found->second).is_parameter()) return;
    try {
      graph_.values[found->second].declared = type_from(info.type());
    } catch (const InvalidGraph&) {
      graph_.values[found->second].declared.reset();  // A hint is no part of validity.
    }
  }

  void import_sources(onnx::GraphProto& message) {
    std::vector<std::pair<std::string, Tensor>> initializers;
    for (onnx::TensorProto& tensor : *message.mutable_initializer()) {
      std::string name = tensor.name();
      initializers.emplace_back(std::move(name), take_tensor(tensor, model_.external));
    }
    for (onnx::SparseTensorProto& tensor : *message.mutable_sparse_initializer()) {
      std::string name = tensor.values().name();
      initializers.emplace_back(std::move(name), take_sparse_tensor(tensor, model_.external));
    }
    std::unordered_map<std::string, Tensor*> by_name;
    for (auto& [name, tensor] : initializers) by_name.emplace(name, &tensor);

    for (const onnx::ValueInfoProto& info : message.input()) {
      const auto initializer = by_name.find(info.name());
      // Before IR version 4, every initializer had to be listed as an input.
      if (initializer != by_name.end() && model_.ir_version < 4) continue;
      std::optional<Type> type = type_from(info.type());
      std::string foreign = foreign_type(info);
      if (!foreign.empty()) type.emplace();
      define(info.name(), add_input(info.name(), std::move(type)));
      graph_.inputs.back().foreign_name = foreign_type_name(foreign);
      graph_.inputs.back().foreign_type = std::move(foreign);
      if (initializer != by_name.end())
        graph_.inputs.back().fallback = std::exchange(*initializer->second, {});
    }
    for (auto& [name, tensor] : initializers) {
      if (tensor) define(name, graph_.add_constant(std::move(tensor)));
    }
  }

  Node import_call(const onnx::FunctionProto& function, onnx::NodeProto& message) {
    onnx::GraphProto body = instantiate(function, message);
    // onnxruntime inlines the body, at the model's opsets.
    Opsets opsets = opsets_;
    opsets.merge(read_opsets(function.opset_import(), {}));
    Node node = make_node("Call", {}, {}, graph_.opset);
    node.bodies.push_back(
        {"", std::make_shared<const Graph>(GraphImporter(model_, opsets, depth_ + 1).import(body, {}))});
    for (auto* names : {message.mutable_input(), message.mutable_output()}) {
      names->erase(std::remove(names->begin(), names->end(), ""), names->end());
    }
    return node;
  }

  Node import_operator(onnx::NodeProto& message) {
    Node node{.op = message.op_type(), .domain = plain_domain(message.domain())};
    const auto opset = opsets_.find(node.domain);
    // onnxruntime supplies its own domains, and its tools leave them out.
    if (opset == opsets_.end() && !node.domain.starts_with("com.microsoft"))
      throw InvalidGraph("{} is of the domain '{}', which the model does not import", node.op,
                         message.domain());
    node.opset = opset == opsets_.end() ? 1 : opset->second;
    node.def = find_op(node.domain, node.op, node.opset);
    if (node.def != nullptr && node.def->has(kNative)) node.def = nullptr;
    if (node.is_constant()) {
      if (message.attribute_size() != 1)
        throw InvalidGraph("Constant '{}' needs exactly one attribute", message.name());
      node.attributes.emplace("value", constant_payload(*message.mutable_attribute(0), model_.external));
      return node;
    }

    const Names captures = captured_by(message);
    for (onnx::AttributeProto& attribute : *message.mutable_attribute()) {
      if (attribute.has_g()) {
        Graph body = GraphImporter(model_, opsets_, depth_ + 1).import(*attribute.mutable_g(), captures);
        node.bodies.push_back({attribute.name(), std::make_shared<const Graph>(std::move(body))});
      } else if (!node.attributes.emplace(attribute.name(), take_attribute(attribute, model_.external))
                      .second) {
        throw InvalidGraph("{} '{}' has two attributes named '{}'", node.op, message.name(),
                           attribute.name());
      }
    }
    std::ranges::stable_sort(node.bodies, {}, &Body::name);
    for (auto* names : {message.mutable_input(), message.mutable_output()}) {
      while (!names->empty() && names->rbegin()->empty()) names->RemoveLast();
    }
    while (node.is(prim::Loop) && message.input_size() < 2) message.add_input();
    for (const std::string& name : captures) message.add_input(name);
    node.capture_count = static_cast<int>(captures.size());
    return node;
  }

  void import_node(onnx::NodeProto& message) {
    const onnx::FunctionProto* function = model_.functions.called_by(message);
    Node node = function != nullptr ? import_call(*function, message) : import_operator(message);
    node.name = message.name();
    const NodeId id = graph_.add(std::move(node), message.output_size());
    for (int index = 0; index < message.output_size(); ++index) {
      const ValueId result = graph_.nodes[id].results[index];
      graph_.values[result].omitted = message.output(index).empty();
      if (!message.output(index).empty()) define(message.output(index), result);
    }
    unresolved_.emplace_back(id, &message);
  }

  void resolve_operands() {
    for (const auto& [id, message] : unresolved_) {
      for (const std::string& name : message->input()) {
        const auto found = defined_.find(name);
        if (!name.empty() && found == defined_.end()) {
          throw InvalidGraph("nothing produces '{}' (an operand of {})", name, describe(graph_, id));
        }
        graph_.nodes[id].operands.push_back(name.empty() ? kNone : found->second);
      }
    }
  }

  Model& model_;
  const Opsets& opsets_;
  int depth_;
  Graph graph_;
  std::unordered_map<std::string, ValueId> defined_;
  std::vector<std::pair<NodeId, const onnx::NodeProto*>> unresolved_;
};

const char* why_no_model(std::string_view bytes) {
  if (bytes.empty()) return "the file is empty";
  if (bytes.starts_with("version https://git-lfs"))
    return "this is a Git LFS pointer, not a model; run 'git lfs pull'";
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\x80\x02")) {
    return "this is a ZIP archive or a pickle, such as a PyTorch checkpoint, not an ONNX model";
  }
  if (bytes.size() > INT32_MAX)
    return "an ONNX file cannot be larger than 2 GiB; its weights belong in external data";
  return "not an ONNX model, or one that is cut short";
}

}  // namespace

std::string foreign_type_name(const std::string& bytes) {
  onnx::TypeProto type;
  return bytes.empty() ? "" : type.ParseFromString(bytes) ? type_name(type) : "damaged";
}

Graph import_onnx(std::string_view bytes, const Path& file) {
  onnx::ModelProto message;
  if (bytes.size() > INT32_MAX || !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !message.has_graph()) {
    throw InputError("{}", why_no_model(bytes));
  }
  // The imports follow the graph, so this is also what a file that is cut between the two looks like.
  if (message.opset_import().empty()) throw InputError("the model imports no opset; is the file cut short?");
  Model model{message.ir_version(), ExternalData(file), LocalFunctions(message)};
  const Opsets opsets = read_opsets(message.opset_import(), {});
  limits().nodes.enforce(model.functions.expanded_size(message.graph()));
  // Importing takes the message apart.
  std::map<std::string, std::string> flaws = flaws_of(message);
  Graph graph = GraphImporter(model, opsets, 0).import(*message.mutable_graph(), {});
  graph.flaws = std::move(flaws);
  return graph;
}

bool has_external_data(std::string_view bytes) {
  // The key of such a tensor's first entry, as protobuf writes it. Other bytes that look the same do no harm.
  return bytes.find("\x0a\x08location\x12") != std::string_view::npos;
}

}  // namespace passproof
