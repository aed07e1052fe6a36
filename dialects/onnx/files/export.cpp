#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/eval/infer.h"
#include "core/ir/op_def.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "core/support/limits.h"
#include "dialects/onnx/files/onnx.h"
#include "dialects/onnx/files/values.h"
#include "dialects/onnxruntime/ops/block_size.h"

namespace passproof {
namespace {

using Names = std::vector<std::string>;
using Opsets = std::map<std::string, int>;
using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

constexpr const char* kCallDomain = "passproof.call";

/// The oldest IR version that the opset was released with, but at least the one that has local functions.
int ir_version_for(int opset) {
  if (opset <= 18) return 8;
  if (opset <= 22) return opset <= 20 ? 9 : 10;
  return opset <= 27 ? std::min(opset - 12, 13) : 14;
}

void put_opsets(const Opsets& opsets, google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  for (const auto& [domain, version] : opsets) {
    onnx::OperatorSetIdProto& entry = *imports.Add();
    entry.set_domain(domain);
    entry.set_version(version);
  }
}

onnx::NodeProto& add_node(NodeList& nodes, const std::string& op, const Names& inputs, const Names& outputs) {
  onnx::NodeProto& node = *nodes.Add();
  node.set_op_type(op);
  for (const std::string& name : inputs) node.add_input(name);
  for (const std::string& name : outputs) node.add_output(name);
  return node;
}

onnx::GraphProto& add_subgraph(onnx::NodeProto& node, const std::string& name) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::GRAPH);
  attribute.mutable_g()->set_name(name);
  return *attribute.mutable_g();
}

void describe_to(onnx::ValueInfoProto& info, const std::string& name, const std::optional<Type>& type,
                 const std::string& foreign_type = "") {
  info.set_name(name);
  if (!foreign_type.empty()) {
    if (!info.mutable_type()->ParseFromString(foreign_type))
      throw Unsupported("the type of '{}' is damaged", name);
  } else if (type && type->dtype != DType::Unknown) {
    put_type(*type, *info.mutable_type());
  }
}

/// The hint if it can be true, since it keeps the user's names for dimensions.
Type type_to_declare(const Value& value, const Fact& fact) {
  const bool usable =
      value.declared && may_be_equal(*value.declared, fact.type) && (value.declared->dims || !fact.type.dims);
  return usable ? *value.declared : fact.type.declarable();
}

/// Writes the main graph or one function, with their subgraphs: within that, ONNX wants names to be unique.
class Exporter {
 public:
  Exporter(onnx::ModelProto& model, int opset) : model_(model), opsets_{{"", opset}} {}

  Opsets write_main(const Graph& graph) && {
    onnx::GraphProto& message = *model_.mutable_graph();
    message.set_name(graph.name.empty() ? "graph" : graph.name);
    const Facts facts = infer(graph);
    Names names(graph.values.size());
    for (const Input& input : graph.inputs) {
      const std::string& name = names[input.value] = fresh(graph.values[input.value].name);
      describe_to(*message.add_input(), name, graph.values[input.value].declared, input.foreign_type);
      if (input.fallback) add_constant(input.fallback, name, *message.mutable_node(), &message);
    }
    // An output that is listed twice under one name stays so.
    std::map<std::pair<ValueId, std::string>, std::string> output_names;
    for (const Output& output : graph.outputs) {
      std::string& name = output_names[{output.value, output.name}];
      const bool is_own_name = !output.name.empty() && names[output.value] == output.name;
      if (name.empty()) name = is_own_name ? output.name : fresh(output.name);
      if (names[output.value].empty()) names[output.value] = name;
      describe_to(*message.add_output(), name,
                  type_to_declare(graph.values[output.value], facts[output.value]), output.foreign_type);
    }
    std::vector<bool> described(graph.values.size());
    std::transform(names.begin(), names.end(), described.begin(),
                   [](const std::string& name) { return !name.empty(); });
    write_nodes(graph, names, *message.mutable_node(), &message);
    for (const auto& [key, name] : output_names) {
      if (names[key.first] != name) add_node(*message.mutable_node(), "Identity", {names[key.first]}, {name});
    }
    for (ValueId value = 0; value < graph.value_count(); ++value) {
      if (described[value] || !graph.values[value].declared || names[value].empty()) continue;
      describe_to(*message.add_value_info(), names[value],
                  type_to_declare(graph.values[value], facts[value]));
    }
    return std::move(opsets_);
  }

 private:
  std::string fresh(const std::string& wanted) {
    const std::string stem = wanted.empty() ? "v" : wanted;
    std::string name = stem;
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", stem, ++suffixes_[stem]);
    return name;
  }

  void use_opset(const std::string& domain, int version) {
    const auto entry = opsets_.emplace(domain, version).first;
    if (entry->second != version)
      throw Unsupported("one graph mixes opsets {} and {}", entry->second, version);
  }

  /// A function has no initializers, and so no `holder`.
  static void add_constant(const Tensor& tensor, const std::string& name, NodeList& nodes,
                           onnx::GraphProto* holder) {
    if (holder == nullptr)
      return put_attribute("value", tensor, *add_node(nodes, "Constant", {}, {name}).add_attribute());
    onnx::TensorProto& initializer = *holder->add_initializer();
    put_tensor(tensor, initializer);
    initializer.set_name(name);
  }

  void write_nodes(const Graph& graph, Names& names, NodeList& nodes, onnx::GraphProto* holder) {
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      const Node& node = graph.nodes[id];
      if (node.is_parameter()) continue;
      const bool native = node.def != nullptr && node.def->has(kNative);
      if (!node.control.empty() || node.scratch_count > 0 ||
          (native && !node.is(prim::Call) && !node.is(prim::Case))) {
        throw Unsupported("ONNX cannot express {}{}", describe(graph, id),
                          !node.control.empty()    ? ", which has control edges"
                          : node.scratch_count > 0 ? ", which has volatile results"
                                                   : "");
      }
      Names inputs;
      Names outputs;
      for (const ValueId operand : node.operands) inputs.push_back(operand == kNone ? "" : names[operand]);
      for (const ValueId result : node.results) {
        if (names[result].empty() && !graph.values[result].omitted)
          names[result] = fresh(graph.values[result].name);
        outputs.push_back(names[result]);
      }
      // An ONNX node must have a result; without one, a Call or a Case is dead anyway.
      if (native && outputs.empty()) {
        if (has_effects(node))
          throw Unsupported("ONNX cannot express {}, which has no results", describe(graph, id));
      } else if (node.is_constant()) {
        add_constant(node.payload(), outputs[0], nodes, holder);
      } else if (node.is(prim::Case)) {
        // Each branch is nested in the one before.
        limits().nesting.enforce(std::ssize(node.bodies));
        write_case(node, 0, inputs, outputs, nodes);
      } else {
        write_operator(node, inputs, outputs, nodes);
      }
    }
  }

  void write_operator(const Node& node, const Names& inputs, const Names& outputs, NodeList& nodes) {
    const auto first_capture = inputs.end() - node.capture_count;
    onnx::NodeProto& message = add_node(nodes, node.op, {inputs.begin(), first_capture}, outputs);
    // Some runtimes reject namesakes.
    if (!node.name.empty() && node_names_.insert(node.name).second) message.set_name(node.name);
    if (node.is(prim::Call)) {
      message.set_domain(kCallDomain);
      message.set_op_type(write_function(*node.bodies[0].graph));
      return;
    }
    use_opset(node.domain, node.opset);
    if (!node.domain.empty()) message.set_domain(node.domain);
    for (const auto& [name, attribute] : node.attributes) {
      if (name != kBlockAttribute) put_attribute(name, attribute, *message.add_attribute());
    }
    for (const Body& body : node.bodies) {
      onnx::GraphProto& subgraph = add_subgraph(message, body.name);
      Names arguments;
      for (int64_t i = 0; i < std::ssize(body.graph->inputs) - node.capture_count; ++i) {
        const Value& value = body.graph->values[body.graph->inputs[i].value];
        describe_to(*subgraph.add_input(), arguments.emplace_back(fresh(value.name)), value.declared);
      }
      arguments.insert(arguments.end(), first_capture, inputs.end());
      write_subgraph(*body.graph, arguments, subgraph);
    }
  }

  /// Returns the names of the outputs, each of which is the result of a node of the body's own.
  Names write_body(const Graph& body, const Names& arguments, NodeList& nodes, onnx::GraphProto* holder) {
    Names names(body.values.size());
    for (NodeId id = 0; id < body.node_count(); ++id) {
      if (body.nodes[id].is_parameter())
        names[body.nodes[id].results[0]] = arguments.at(parent_slot(body, id));
    }
    write_nodes(body, names, nodes, holder);
    Names outputs;
    std::unordered_set<ValueId> returned;
    for (const Output& output : body.outputs) {
      const bool own = body.producer(output.value).is_operator() && returned.insert(output.value).second;
      outputs.push_back(own ? names[output.value] : fresh(output.name));
      if (!own) add_node(nodes, "Identity", {names[output.value]}, {outputs.back()});
    }
    return outputs;
  }

  void write_subgraph(const Graph& body, const Names& arguments, onnx::GraphProto& message) {
    const Names outputs = write_body(body, arguments, *message.mutable_node(), &message);
    for (size_t i = 0; i < outputs.size(); ++i) {
      describe_to(*message.add_output(), outputs[i], body.values[body.outputs[i].value].declared,
                  body.outputs[i].foreign_type);
    }
  }

  std::string write_function(const Graph& body) {
    onnx::FunctionProto function;
    Exporter inner(model_, body.opset);
    Names parameters;
    for (const Input& input : body.inputs)
      function.add_input(parameters.emplace_back(inner.fresh(body.values[input.value].name)));
    for (const std::string& name : inner.write_body(body, parameters, *function.mutable_node(), nullptr))
      function.add_output(name);
    put_opsets(inner.opsets_, *function.mutable_opset_import());
    opsets_.merge(inner.opsets_);
    use_opset(kCallDomain, 1);
    function.set_domain(kCallDomain);
    function.set_name(fmt::format("call_{}", model_.functions_size()));
    return (*model_.add_functions() = std::move(function)).name();
  }

  /// If(selector == branch) this branch, else the later ones.
  void write_case(const Node& node, size_t branch, const Names& inputs, const Names& outputs,
                  NodeList& nodes) {
    if (opsets_[""] < 15) throw Unsupported("ONNX cannot express a Case before opset 15");
    if (branch + 1 == node.bodies.size()) {
      const Names results = write_body(*node.bodies[branch].graph, inputs, nodes, nullptr);
      for (size_t i = 0; i < outputs.size(); ++i) add_node(nodes, "Identity", {results[i]}, {outputs[i]});
      return;
    }
    const Names test{fresh("branch"), fresh("branch"), fresh("is_branch")};
    add_constant(Tensor::scalar(DType::I64, static_cast<double>(branch)), test[0], nodes, nullptr);
    add_node(nodes, "CastLike", {test[0], inputs[0]}, {test[1]});
    add_node(nodes, "Equal", {inputs[0], test[1]}, {test[2]});
    onnx::NodeProto& choice = add_node(nodes, "If", {test[2]}, outputs);
    write_subgraph(*node.bodies[branch].graph, inputs, add_subgraph(choice, "then_branch"));
    onnx::GraphProto& later = add_subgraph(choice, "else_branch");
    Names results;
    for (const std::string& output : outputs)
      later.add_output()->set_name(results.emplace_back(fresh(output)));
    write_case(node, branch + 1, inputs, results, *later.mutable_node());
  }

  onnx::ModelProto& model_;
  Opsets opsets_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> suffixes_;
  std::unordered_set<std::string> node_names_;
};

}  // namespace

std::string export_onnx(const Graph& graph) {
  onnx::ModelProto model;
  model.set_ir_version(ir_version_for(graph.opset));
  model.set_producer_name("passproof");
  put_opsets(Exporter(model, graph.opset).write_main(graph), *model.mutable_opset_import());
  if (model.ByteSizeLong() > INT32_MAX)
    throw Unsupported("the model is larger than the 2 GiB that one ONNX file can hold");
  return model.SerializeAsString();
}

}  // namespace passproof
