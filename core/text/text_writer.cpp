#include <unordered_map>

#include "core/eval/registry.h"
#include "core/support/strings.h"
#include "core/text/literals.h"
#include "core/text/text.h"

namespace passproof {
namespace {

enum class Detail : uint8_t {
  Whole,
  Excerpt,   ///< Without hints, and with long constants cut.
  Nameless,  ///< Without hints and names.
};

std::string operator_name(const Node& node, int graph_opset) {
  std::string text = name_token(node.op);
  const bool shadows_known = node.def == nullptr && find_op("", node.op, node.opset) != nullptr;
  if (!node.domain.empty() || shadows_known) text = name_token(node.domain) + "::" + text;
  if (node.opset != (node.domain.empty() ? graph_opset : 1)) text += fmt::format(" opset {} ", node.opset);
  return text;
}

std::vector<std::string> attribute_texts(const Attributes& attributes) {
  std::vector<std::string> texts;
  texts.reserve(attributes.size());
  for (const auto& [name, value] : attributes)
    texts.push_back(name_token(name) + "=" + attribute_text(value));
  return texts;
}

class GraphWriter {
 public:
  GraphWriter(const Graph& graph, Detail detail, int depth) : graph_(graph), detail_(detail), depth_(depth) {
    labels_.reserve(graph.values.size());
    for (const Value& value : graph.values) labels_.push_back(value.omitted ? "_" : fresh_label(value.name));
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      const std::vector<ValueId>& results = graph.nodes[id].results;
      if (results.empty() || graph.values[results[0]].omitted) handles_[id] = fresh_label("node");
    }
  }

  std::string write(int outer_opset) && {
    if (graph_.opset != outer_opset) line(fmt::format("opset {}", graph_.opset));
    if (!graph_.name.empty() && detail_ == Detail::Whole) line("graph " + name_token(graph_.name));
    for (const Definition& definition : graph_.definitions) {
      if (depth_ == 0 && detail_ == Detail::Whole) write_definition(definition);
    }
    for (const Input& input : graph_.inputs) write_input(input);
    for (const std::string& statement : graph_.assumed) {
      const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("_=<>+*:.-").find(static_cast<char>(letter)) != std::string_view::npos;
      };
      line("assume " + (std::ranges::all_of(statement, is_plain) ? statement : string_token(statement)));
    }
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      if (!graph_.nodes[id].is(prim::Input)) write_node(id);
    }
    const std::string outputs = join(graph_.outputs, ", ", [&](const Output& output) {
      const bool renamed = output.name != graph_.values[output.value].name && detail_ != Detail::Nameless;
      return labels_[output.value] + (renamed ? " as " + name_token(output.name) : "") +
             foreign(output.foreign_type);
    });
    line(outputs.empty() ? "output" : "output " + outputs);
    return std::move(text_);
  }

 private:
  static std::string foreign(const std::string& type) {
    return type.empty() ? "" : " raw " + string_token(type);
  }

  std::string fresh_label(const std::string& name) {
    if (name.empty() || detail_ == Detail::Nameless) return fmt::format("%{}", ++namesakes_[""]);
    const int number = ++namesakes_[name];
    return number == 1 ? name_token(name) : fmt::format("{}%{}", name_token(name), number);
  }

  void line(const std::string& statement) {
    text_.append(2 * size_t(depth_), ' ').append(statement).append("\n");
  }

  std::string payload(const Tensor& tensor) const {
    return detail_ == Detail::Excerpt ? to_string(tensor) : tensor_text(tensor);
  }

  std::string typed_label(ValueId value) const {
    const std::optional<Type>& declared = graph_.values[value].declared;
    const bool shown =
        detail_ == Detail::Whole || (detail_ == Detail::Excerpt && graph_.producer(value).is_parameter());
    return labels_[value] + (declared && shown ? ": " + type_text(*declared) : "");
  }

  void write_definition(const Definition& definition) {
    const size_t colons = definition.op.find("::");
    const std::string fixed = join(attribute_texts(definition.fixed), ", ");
    line(fmt::format("define {}::{}{} {{", name_token(definition.op.substr(0, colons)),
                     name_token(definition.op.substr(colons + 2)), fixed.empty() ? "" : "(" + fixed + ")"));
    text_ += GraphWriter(*definition.graph, detail_, 1).write(graph_.opset);
    line("}");
  }

  void write_input(const Input& input) {
    line(fmt::format("input {}{}{}{}", typed_label(input.value), foreign(input.foreign_type),
                     input.fallback ? " = " + payload(input.fallback) : "",
                     input.shape_relevant ? " shape_relevant" : ""));
  }

  std::string operation(const Node& node) const {
    if (node.is_constant() && node.attribute<Tensor>("value") != nullptr) return payload(node.payload());
    std::vector<std::string> arguments;
    arguments.reserve(node.operands.size());
    for (const ValueId operand : node.operands)
      arguments.push_back(operand == kNone ? "_" : labels_[operand]);
    for (std::string& attribute : attribute_texts(node.attributes)) arguments.push_back(std::move(attribute));
    return fmt::format("{}({})", operator_name(node, graph_.opset), join(arguments, ", "));
  }

  void write_node(NodeId id) {
    const Node& node = graph_.nodes[id];
    std::vector<std::string> targets;
    if (handles_.contains(id)) targets.push_back("^" + handles_[id]);
    for (const ValueId result : node.results)
      targets.push_back((graph_.is_volatile(result) ? "~" : "") + typed_label(result));
    std::string statement = join(targets, ", ") + " = " + operation(node);
    if (!node.name.empty() && detail_ != Detail::Nameless) statement += " name " + name_token(node.name);
    if (!node.control.empty()) {
      statement +=
          " after " + join(node.control, ", ", [&](NodeId earlier) {
            return handles_.contains(earlier) ? handles_[earlier] : labels_[graph_.nodes[earlier].results[0]];
          });
    }
    if (node.capture_count > 0) statement += fmt::format(" captures {}", node.capture_count);
    for (const Body& body : node.bodies) {
      line(statement + " body " + (body.name.empty() ? "" : name_token(body.name) + " ") + "{");
      text_ += GraphWriter(*body.graph, detail_, depth_ + 1).write(graph_.opset);
      statement = "}";
    }
    line(statement);
  }

  const Graph& graph_;
  Detail detail_;
  int depth_;
  std::unordered_map<std::string, int> namesakes_;
  std::vector<std::string> labels_;
  std::unordered_map<NodeId, std::string> handles_;
  std::string text_;
};

}  // namespace

std::string to_text(const Graph& graph) {
  return fmt::format("ppg {}\n{}", kTextVersion, GraphWriter(graph, Detail::Whole, 0).write(kNone));
}

std::string to_text(const Document& document) {
  std::string text = to_text(document.graph);
  if (!document.case_block) return text;
  text += "\ncase {\n";
  for (const auto& [key, value] : document.case_block->fields)
    text += fmt::format("  {} {}\n", key, name_token(value));
  for (const auto& [name, tensor] : document.case_block->inputs) {
    text += fmt::format("  input {} = {}\n", name_token(name), tensor_text(tensor));
  }
  return text + "}\n";
}

std::string to_excerpt(const Graph& graph) {
  return GraphWriter(graph, Detail::Excerpt, 0).write(kDefaultOpset);
}

std::string operation_text(const Node& node) {
  std::string text =
      fmt::format("{}({})", operator_name(node, kDefaultOpset), join(attribute_texts(node.attributes), ", "));
  for (const Body& body : node.bodies) {
    text += fmt::format(" body {} {{\n{}}}", name_token(body.name),
                        GraphWriter(*body.graph, Detail::Nameless, 1).write(kNone));
  }
  return text;
}

}  // namespace passproof
