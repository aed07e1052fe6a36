#include <algorithm>
#include <unordered_map>

#include "core/eval/assumptions.h"
#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/ir/edit.h"
#include "core/ir/serialized.h"
#include "core/support/limits.h"
#include "core/text/literals.h"
#include "core/text/text.h"

namespace passproof {
namespace {

using Kind = Token::Kind;

/// A name, and after `%` the number that tells namesakes apart.
struct Label {
  std::string name;
  int64_t number = 0;
  Place place;

  std::string key() const {
    return number == 0 ? name_token(name) : fmt::format("{}%{}", name_token(name), number);
  }
};

/// One entry to the left of `=`.
struct Target {
  Label label;
  std::optional<Type> declared;
  bool is_volatile = false;
  bool omitted = false;
};

/// Reads one graph or body. Names are resolved at its end, so statements may come in any order.
class GraphReader {
 public:
  GraphReader(Lexer& lexer, int opset, int depth) : lexer_(lexer), depth_(depth) {
    limits().nesting.enforce(depth);
    graph_.opset = opset;
  }

  Graph read() && {
    for (lexer_.skip_blank_lines(); !at_keyword("output"); lexer_.skip_blank_lines()) {
      if (lexer_.at(Kind::EndOfFile) && graph_.nodes.empty() && !graph_.definitions.empty())
        return std::move(graph_);
      if (lexer_.at(Kind::EndOfFile) || lexer_.at("}")) lexer_.expected("an 'output' line");
      read_statement();
      if (!lexer_.at(Kind::EndOfFile)) lexer_.expect(Kind::EndOfLine, "the end of the line");
    }
    const Place end = lexer_.take().place;
    read_outputs();
    lexer_.skip_blank_lines();
    resolve();
    try {
      graph_ = compact(std::move(graph_));
    } catch (const InvalidGraph& error) {
      fail_at<InvalidGraph>(end, error.what());
    }
    for (const auto& [place, statement] : assumed_) {
      graph_.assumed.push_back(statement);
      try {
        check_assumptions(graph_, with_stated({}, graph_));
      } catch (const InputError& error) {
        fail_at(place, error.what());
      }
    }
    return std::move(graph_);
  }

 private:
  struct Pending {
    NodeId node;
    Place place;
    std::vector<std::pair<size_t, Label>> operands;
    std::vector<Label> control;
  };

  /// A keyword can still name a value, as in `output = Relu(input)`.
  bool at_keyword(std::string_view keyword) const {
    const Token& next = lexer_.peek_second();
    const bool names_value =
        next.kind == Kind::Symbol && std::string_view("=,:").find(next.text) != std::string_view::npos;
    if (Lexer::matches(next, "%") && next.place.column == lexer_.peek().place.column + std::ssize(keyword))
      return false;
    return lexer_.at(keyword) && !names_value;
  }

  void read_statement() {
    if (at_keyword("input")) return read_input();
    if (depth_ == 0 && at_keyword("assume")) return read_assumption();
    if (depth_ == 0 && at_keyword("define")) return read_definition();
    if (!at_keyword("opset") && !at_keyword("graph")) return read_node();
    if (lexer_.take().text == "opset") {
      graph_.opset = static_cast<int>(read_integer(lexer_, 1, INT32_MAX));
    } else {
      graph_.name = read_name(lexer_);
    }
  }

  void read_assumption() {
    std::string& statement = assumed_.emplace_back(lexer_.take().place, "").second;
    while (!lexer_.at(Kind::EndOfLine) && !lexer_.at(Kind::EndOfFile)) statement += lexer_.take().text;
  }

  void read_definition() {
    lexer_.take();
    Definition definition{read_name(lexer_)};
    lexer_.expect("::");
    definition.op += "::" + read_name(lexer_);
    const auto read_fixed = [&] {
      const std::string name = read_name(lexer_);
      lexer_.expect("=");
      definition.fixed[name] = read_attribute(lexer_, "");
    };
    if (lexer_.accept("(")) lexer_.list_until(")", read_fixed);
    lexer_.expect("{");
    definition.graph = std::make_shared<const Graph>(GraphReader(lexer_, graph_.opset, depth_ + 1).read());
    lexer_.expect("}");
    graph_.definitions.push_back(std::move(definition));
  }

  Label read_label() {
    Label label{.place = lexer_.peek().place};
    if (!lexer_.at("%")) label.name = read_name(lexer_);
    if (lexer_.accept("%")) label.number = read_integer(lexer_, 1);
    return label;
  }

  std::string read_foreign_type() {
    return lexer_.accept("raw") ? lexer_.expect(Kind::String, "a string").text : "";
  }

  void define(const Label& label, NodeId node, ValueId value) {
    if (!defined_.try_emplace(label.key(), node, value).second) {
      fail_at<InvalidGraph>(label.place, fmt::format("{} is defined twice", label.key()));
    }
  }

  void read_input() {
    lexer_.take();
    const Label label = read_label();
    const ValueId value = graph_.add_input(label.name, {});
    std::optional<Type>& declared = graph_.values[value].declared;
    declared = lexer_.accept(":") ? std::optional(read_type(lexer_)) : std::nullopt;
    Input& input = graph_.inputs.back();
    input.foreign_type = read_foreign_type();
    input.foreign_name = foreign_type_name(input.foreign_type);
    if (lexer_.accept("=")) {
      input.fallback =
          lexer_.at("{") ? read_elements(lexer_, declared.value_or(Type{})) : read_tensor(lexer_);
    }
    input.shape_relevant = lexer_.accept("shape_relevant");
    define(label, graph_.node_count() - 1, value);
  }

  void read_outputs() {
    if (lexer_.at(Kind::EndOfLine) || lexer_.at(Kind::EndOfFile) || lexer_.at("}")) return;
    do {
      const Label& label = outputs_.emplace_back(read_label());
      std::string name = lexer_.accept("as") ? read_name(lexer_) : label.name;
      const std::string foreign = read_foreign_type();
      graph_.outputs.push_back({kNone, std::move(name), foreign, foreign_type_name(foreign)});
    } while (lexer_.accept(","));
  }

  std::vector<Target> read_targets() {
    std::vector<Target> targets;
    do {
      Target& target = targets.emplace_back();
      target.is_volatile = lexer_.accept("~");
      if (targets.size() > 1 && targets[targets.size() - 2].is_volatile && !target.is_volatile) {
        fail_at(lexer_.peek().place, "volatile results come last");
      }
      target.omitted = lexer_.accept("_");
      if (!target.omitted) target.label = read_label();
      if (lexer_.accept(":")) target.declared = read_type(lexer_);
    } while (lexer_.accept(","));
    return targets;
  }

  void read_argument(Node& node, Pending& pending) {
    if (Lexer::matches(lexer_.peek_second(), "=")) {
      const Place place = lexer_.peek().place;
      const std::string name = read_name(lexer_);
      lexer_.take();
      const Parameter* spec = node.def != nullptr ? node.def->parsed->parameter(name, node.opset) : nullptr;
      if (!node.attributes.emplace(name, read_attribute(lexer_, spec != nullptr ? spec->stored_as() : ""))
               .second) {
        fail_at(place, fmt::format("attribute '{}' is given twice", name));
      }
    } else if (at_tensor(lexer_)) {
      node.operands.push_back(graph_.add_constant(read_tensor(lexer_)));
    } else {
      if (!lexer_.accept("_")) pending.operands.emplace_back(node.operands.size(), read_label());
      node.operands.push_back(kNone);
    }
  }

  Node read_operation(Pending& pending) {
    if (at_tensor(lexer_)) return make_node("Constant", {}, {{"value", read_tensor(lexer_)}}, graph_.opset);
    Node node{.op = read_name(lexer_), .opset = graph_.opset};
    const bool qualified = lexer_.accept("::");
    if (qualified) {
      node.domain = std::exchange(node.op, read_name(lexer_));
      if (!node.domain.empty()) node.opset = 1;
    }
    if (lexer_.accept("opset")) node.opset = static_cast<int>(read_integer(lexer_, 0, INT32_MAX));
    // ""::Call is an unknown ONNX operator that happens to share a name with one of passproof's.
    if (!qualified || !node.domain.empty()) node.def = find_op(node.domain, node.op, node.opset);
    lexer_.expect("(");
    lexer_.list_until(")", [&] { read_argument(node, pending); });
    return node;
  }

  void read_node() {
    Pending pending{.place = lexer_.peek().place};
    const std::optional<Label> handle = lexer_.accept("^") ? std::optional(read_label()) : std::nullopt;
    std::vector<Target> targets = handle && !lexer_.accept(",") ? std::vector<Target>() : read_targets();
    lexer_.expect("=");
    Node node = read_operation(pending);
    if (lexer_.accept("name")) node.name = read_name(lexer_);
    if (lexer_.accept("after")) {
      do pending.control.push_back(read_label());
      while (lexer_.accept(","));
    }
    if (lexer_.accept("captures")) node.capture_count = static_cast<int>(read_integer(lexer_, 0, INT32_MAX));
    while (lexer_.accept("body")) {
      std::string name = lexer_.at("{") ? "" : read_name(lexer_);
      lexer_.expect("{");
      node.bodies.push_back({std::move(name), std::make_shared<const Graph>(
                                                  GraphReader(lexer_, graph_.opset, depth_ + 1).read())});
      lexer_.expect("}");
    }
    node.scratch_count = static_cast<int>(std::ranges::count(targets, true, &Target::is_volatile));
    pending.node = graph_.add(std::move(node), static_cast<int>(targets.size()));
    if (handle) define(*handle, pending.node, kNone);
    for (size_t index = 0; index < targets.size(); ++index) {
      Target& target = targets[index];
      const ValueId result = graph_.nodes[pending.node].results[index];
      if (!target.omitted) define(target.label, pending.node, result);
      graph_.values[result] = {pending.node, static_cast<int>(index), std::move(target.label.name),
                               std::move(target.declared), target.omitted};
    }
    pending_.push_back(std::move(pending));
  }

  std::pair<NodeId, ValueId> find(const Label& label) const {
    const auto found = defined_.find(label.key());
    if (found == defined_.end())
      fail_at<InvalidGraph>(label.place, fmt::format("{} is not defined", label.key()));
    return found->second;
  }

  ValueId find_value(const Label& label) const {
    const ValueId value = find(label).second;
    if (value == kNone)
      fail_at<InvalidGraph>(label.place, fmt::format("{} is a node, not a value", label.key()));
    return value;
  }

  void resolve() {
    for (const Pending& pending : pending_) {
      Node& node = graph_.nodes[pending.node];
      for (const auto& [slot, label] : pending.operands) node.operands[slot] = find_value(label);
      for (const Label& label : pending.control) node.control.push_back(find(label).first);
      try {
        if (node.is(prim::Input)) throw InvalidGraph("an input is declared with 'input NAME: TYPE'");
        if (node.def != nullptr) check_form(node);
      } catch (const InvalidGraph& error) {
        fail_at<InvalidGraph>(pending.place, fmt::format("{}: {}", node.op, error.what()));
      }
    }
    for (size_t i = 0; i < outputs_.size(); ++i) graph_.outputs[i].value = find_value(outputs_[i]);
  }

  Lexer& lexer_;
  int depth_;
  Graph graph_;
  std::unordered_map<std::string, std::pair<NodeId, ValueId>> defined_;
  std::vector<Pending> pending_;
  std::vector<Label> outputs_;
  std::vector<std::pair<Place, std::string>> assumed_;
};

CaseBlock read_case_block(Lexer& lexer) {
  CaseBlock block;
  lexer.expect("{");
  for (lexer.skip_blank_lines(); !lexer.accept("}"); lexer.skip_blank_lines()) {
    const Token key = lexer.expect(Kind::Word, "a field of the case, or '}'");
    std::string value = read_name(lexer);
    if (key.text == "input") {
      lexer.expect("=");
      block.inputs.emplace_back(std::move(value), read_tensor(lexer));
    } else if (!block.fields.emplace(key.text, std::move(value)).second) {
      fail_at(key.place, fmt::format("the field '{}' is given twice", key.text));
    }
  }
  lexer.skip_blank_lines();
  return block;
}

}  // namespace

Document parse_document(std::string_view text) {
  Lexer lexer(text);
  lexer.skip_blank_lines();
  if (lexer.at("ppg") && lexer.peek_second().kind == Kind::Number) {
    const Place place = lexer.take().place;
    if (const int64_t version = read_integer(lexer, 1); version > kTextVersion) {
      fail_at(place, fmt::format("the file has format version {}, but this passproof reads up to {}", version,
                                 kTextVersion));
    }
  }
  Document document{GraphReader(lexer, kDefaultOpset, 0).read()};
  if (lexer.accept("case")) document.case_block = read_case_block(lexer);
  if (!lexer.at(Kind::EndOfFile)) lexer.expected("the end of the file after the 'output' line");
  return document;
}

}  // namespace passproof
