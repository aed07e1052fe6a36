#include "harness/reports/labels.h"

#include <algorithm>

#include "core/support/error.h"
#include "core/support/strings.h"
#include "core/text/literals.h"
#include "harness/reports/markup.h"

namespace passproof::reports {
namespace {

/// Two graphs of boxes this wide still fit side by side.
constexpr size_t kWidth = 44;
constexpr size_t kWidthOfWeightName = 14;
constexpr int64_t kMostElements = 8;

std::string span(std::string_view text, const Color& color = kInk, Weight weight = Weight::Normal) {
  // Graphviz expands \N and its like even here, drops a line feed, and rejects a text of just "]".
  std::string markup = join(escaped(text), "", [](char c) {
    return c == '\\' ? R"(\\)" : c == '\n' ? R"(\\x0a)" : c == ']' ? "&#93;" : std::string(1, c);
  });
  if (markup.empty()) return markup;
  if (weight == Weight::Bold) markup = "<b>" + markup + "</b>";
  return color.name == kInk.name ? markup : fmt::format(R"(<font color="{}">{}</font>)", color.light, markup);
}

std::string row(const std::string& spans) { return R"(<tr><td align="left">)" + spans + "</td></tr>"; }

/// With as many elements as fit, but at least one.
std::string brief(const Tensor& tensor, size_t width = kWidth) {
  int64_t elements = kMostElements;
  while (elements > 1 && to_string(tensor, elements).size() > width) --elements;
  return to_string(tensor, elements);
}

std::string operand_text(const Figure& figure, ValueId operand) {
  if (operand == kNone) return "_";
  const Node& producer = figure.graph.producer(operand);
  if (!producer.is_constant()) return name_text(figure, operand);
  const Tensor& tensor = producer.payload();
  if (tensor.rank() == 0 && is_computable(tensor.dtype())) return element_text(tensor, 0);
  const std::string& name = figure.graph.values[operand].name;
  if (name.empty() || tensor.size() <= kMostElements) return brief(tensor);
  return end_of(name, kWidthOfWeightName) + ": " + brief(tensor, kWidth - kWidthOfWeightName);
}

/// The lines for the first of `count` things.
template <class Line>
std::string listed(size_t count, Line line) {
  const size_t shown = count > kMostListed ? kMostListed - 1 : count;
  std::string text;
  for (size_t i = 0; i < shown; ++i) text += line(i);
  return shown == count ? text : text + label_line(fmt::format("… {} more", count - shown), kMuted);
}

std::string call_label(const Figure& figure, const Node& node) {
  const Graph& graph = figure.graph;
  const size_t count = node.operands.size();
  const auto operand = [&](size_t slot, std::string_view indent, std::string_view comma) {
    const ValueId value = node.operands[slot];
    const bool is_new = value != kNone && graph.producer(value).is_constant() &&
                        figure.changes.nodes[graph.values[value].producer];
    return span(std::string(indent) + operand_text(figure, value), is_new ? kAmber : kInk) +
           span(slot + 1 < count ? comma : ")");
  };
  const std::string op = end_of(node.domain.empty() ? node.op : node.domain + "::" + node.op, kWidth);
  const std::string all =
      join(node.operands, ", ", [&](ValueId value) { return operand_text(figure, value); });
  std::string spans = span(op, kInk, Weight::Bold) + span(count == 0 ? "()" : "(");
  if (op.size() + all.size() + 2 > kWidth)
    return row(spans) + listed(count, [&](size_t slot) { return row(operand(slot, "  ", ",")); });
  for (size_t slot = 0; slot < count; ++slot) spans += operand(slot, "", ", ");
  return row(spans);
}

std::string attributes_label(const Node& node) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : node.attributes) {
    const Tensor* tensor = std::get_if<Tensor>(&value);
    const std::string text = name + "=" + (tensor != nullptr ? brief(*tensor) : attribute_text(value));
    if (!lines.empty() && lines.back().size() + text.size() < kWidth) {
      lines.back() += " " + text;
    } else {
      lines.push_back(text);
    }
  }
  return listed(lines.size(), [&](size_t i) { return label_line(lines[i], kMuted); });
}

std::string contents_text(const Figure& figure, ValueId value) {
  const Graph& graph = figure.graph;
  if (graph.is_volatile(value)) return "volatile";
  if (graph.producer(value).is_constant()) return brief(graph.producer(value).payload());
  const Fact fact =
      figure.facts.empty() ? Fact{graph.values[value].declared.value_or(Type{})} : figure.facts[value];
  if (fact.undefined && !fact.undefined->unsupported) return "undefined";
  if (figure.is_run && fact.value) return brief(fact.value);
  return fact.type.dtype == DType::Unknown ? "" : type_text(fact.type);
}

std::string value_label(const Figure& figure, ValueId value) {
  const bool is_fault = value == figure.fault;
  const Color& color = !is_fault ? kInk : figure.is_after ? kRed : kBlue;
  const std::string name = name_text(figure, value);
  const std::string contents = contents_text(figure, value);
  if (contents.empty()) return label_line(name, color);
  if (name.size() + contents.size() + 2 <= kWidth) return label_line(name + ": " + contents, color);
  return label_line(name + ":", color) + label_line(contents, color);
}

}  // namespace

std::string label_line(std::string_view text, const Color& color, Weight weight) {
  return row(span(start_of(text, kWidth), color, weight));
}

std::string label_of(const std::string& lines) {
  return fmt::format(R"(<<table border="0" cellspacing="0" cellpadding="2" color="{}">{}</table>>)",
                     kRule.light, lines);
}

std::string divided(const std::string& lines) { return lines.empty() ? lines : "<hr/>" + lines; }

std::string name_text(const Figure& figure, ValueId value) { return end_of(figure.names[value], kWidth - 4); }

std::string operation_label(const Figure& figure, NodeId id) {
  const Node& node = figure.graph.nodes[id];
  if (node.is_constant()) return label_line("constant", kMuted);
  if (node.is(prim::Input)) {
    const auto input = std::ranges::find(figure.graph.inputs, node.results.front(), &Input::value);
    return label_line(input->shape_relevant ? "input, shape-relevant" : "input", kMuted) +
           (input->fallback ? label_line("default " + brief(input->fallback, kWidth - 8), kMuted) : "");
  }
  // Exporters name a result after its node.
  const bool is_named = !node.name.empty() &&
                        (node.results.empty() || !figure.names[node.results.front()].starts_with(node.name));
  return call_label(figure, node) + attributes_label(node) +
         (is_named ? label_line("name " + end_of(node.name, kWidth - 8), kMuted) : "");
}

std::string results_label(const Figure& figure, NodeId id) {
  std::vector<ValueId> results = figure.graph.nodes[id].results;
  std::erase_if(results, [&](ValueId result) { return figure.graph.values[result].omitted; });
  return listed(results.size(), [&](size_t i) { return value_label(figure, results[i]); });
}

std::string fault_label(const Figure& figure) {
  if (!figure.is_after) return label_line("expected", kBlue, Weight::Bold);
  return label_line(figure.fault != kNone ? "first wrong value" : "differs", kRed, Weight::Bold);
}

}  // namespace passproof::reports
