#include "harness/reports/dot.h"

#include "core/ir/queries.h"
#include "core/ir/uses.h"
#include "core/support/error.h"
#include "harness/reports/labels.h"
#include "harness/reports/markup.h"
#include "harness/reports/neighbourhood.h"

namespace passproof::reports {
namespace {

/// In a neighbourhood, bodies are left closed once this many operators are drawn.
constexpr int kMostOperators = 48;

struct Look {
  std::string_view kind;  ///< Its class in the SVG.
  Color fill;
  Color border;
  double pen = 1;
  std::string_view style = "rounded,filled";
};

constexpr Look kKept{"kept", kBox, kLine};
constexpr Look kChanged{"changed", kAmberTint, kAmber, 1.5};
constexpr Look kWrong{"wrong", kRedTint, kRed, 2.5};
constexpr Look kExpected{"expected", kBlueTint, kBlue, 2.5};
constexpr Look kPort{"kept", kPaper, kRule};
constexpr Look kElsewhere{"elsewhere", kPaper, kLine, 1, "rounded,filled,dashed"};

/// Writes one graph or body. The names of its boxes start with `scope`.
class Writer {
 public:
  Writer(const Figure& figure, Extent extent, std::string scope, Drawing& drawing)
      : figure_(figure), graph_(figure.graph), extent_(extent), scope_(std::move(scope)), drawing_(drawing) {
    const std::set<NodeId> near =
        extent == Extent::Whole ? std::set<NodeId>() : neighbourhood(graph_, figure.changes, focus());
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      if (graph_.nodes[id].is_constant()) continue;
      shown_[id] = extent == Extent::Whole || near.contains(id);
      is_partial_ = is_partial_ || !shown_[id];
    }
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      if (graph_.nodes[id].is_constant()) shown_[id] = id == focus() || (!is_partial_ && needs_a_box(id));
    }
  }

  /// In a body, `head` and `foot` are the boxes of its owner's operands and results.
  void write(const std::string& head = "", const std::string& foot = "") {
    bool is_tied = head.empty();
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      if (!shown_[id]) continue;
      write_node(id);
      write_edges_into(id);
      write_further_readers(id);
      const bool is_parameter = graph_.nodes[id].is_parameter();
      if (!head.empty() && (is_parameter || !is_tied))
        edge(head, entry(id), is_parameter ? "style=dotted" : "style=invis");
      is_tied = true;
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      if (shown_[graph_.values[graph_.outputs[i].value].producer]) write_output(i, foot);
    }
  }

  /// A statement would put both of its ends in the frame that it stands in, so edges come last.
  std::string edges;

 private:
  NodeId focus() const {
    if (figure_.fault != kNone) return graph_.values[figure_.fault].producer;
    if (figure_.differing_outputs.empty()) return kNone;
    return graph_.values[graph_.outputs[*figure_.differing_outputs.begin()].value].producer;
  }

  /// Of a constant: writing it into its readers would not show all there is to it.
  bool needs_a_box(NodeId id) const {
    const ValueId value = graph_.nodes[id].results.front();
    return uses_.of(value).empty() || uses_.is_returned(value) || !graph_.nodes[id].control.empty() ||
           !uses_.control_successors(id).empty();
  }

  std::string entry(NodeId id) const { return fmt::format("{}n{}", scope_, id); }
  std::string exit(NodeId id) const { return entry(id) + (opened_.contains(id) ? "_results" : ""); }
  const Look& look_of_fault() const { return figure_.is_after ? kWrong : kExpected; }

  void box(const std::string& name, const std::string& lines, const Look& look) {
    drawing_.dot +=
        fmt::format("  {} [class={} style=\"{}\" fillcolor=\"{}\" color=\"{}\" penwidth={} label={}]\n", name,
                    look.kind, look.style, look.fill.light, look.border.light, look.pen, label_of(lines));
  }

  void edge(const std::string& from, const std::string& to, std::string_view attributes = "") {
    edges += fmt::format("  {} -> {} [{}]\n", from, to, attributes);
  }

  void open_frame(const std::string& name, const std::string& title, const Color& fill) {
    drawing_.dot += fmt::format("  subgraph cluster_{0} {{ id={0} fillcolor=\"{1}\" label={2}\n", name,
                                fill.light, title.empty() ? "\"\"" : label_of(title));
  }

  void write_node(NodeId id) {
    const Node& node = graph_.nodes[id];
    const bool is_changed = figure_.changes.nodes[id];
    const bool is_fault = figure_.fault != kNone && id == focus();
    const Look& look = is_changed ? kChanged : node.is_operator() ? kKept : kPort;
    const Look& results_look = is_fault ? look_of_fault() : look;
    const std::string results = results_label(figure_, id) + (is_fault ? fault_label(figure_) : "");
    std::string operation = operation_label(figure_, id);
    drawing_.operators += node.is_operator() ? 1 : 0;
    const bool is_worth_opening =
        drawing_.operators < kMostOperators && (!is_partial_ || is_changed || is_fault);
    if (node.bodies.empty() || (extent_ == Extent::Neighbourhood && !is_worth_opening)) {
      int inside = 0;
      for (const Body& body : node.bodies) inside += operator_count(*body.graph);
      if (!node.bodies.empty()) operation += label_line(fmt::format("{} operators inside", inside), kMuted);
      return box(entry(id), operation + (node.is_operator() ? divided(results) : results), results_look);
    }
    opened_.insert(id);
    open_frame(entry(id), "", kShade);
    box(entry(id), operation, look);
    for (size_t i = 0; i < node.bodies.size(); ++i) write_body(id, i);
    box(exit(id), label_line("results of " + node.op, kMuted) + results, results_look);
    drawing_.dot += "  }\n";
  }

  void write_body(NodeId owner, size_t number) {
    const Body& body = graph_.nodes[owner].bodies[number];
    const std::string name = fmt::format("{}b{}", entry(owner), number);
    open_frame(name, label_line(body.name.empty() ? fmt::format("body {}", number) : body.name, kMuted),
               kPaper);
    const Figure inside = figure_of_body(figure_, owner, number);
    Writer writer(inside, is_small(*body.graph) ? Extent::Whole : extent_, name, drawing_);
    writer.write(entry(owner), exit(owner));
    drawing_.dot += "  }\n";
    edges += writer.edges;
  }

  void write_edges_into(NodeId id) {
    size_t stubs = 0;
    for (const ValueId operand : graph_.nodes[id].operands) {
      if (operand == kNone) continue;
      const NodeId producer = graph_.values[operand].producer;
      if (shown_[producer]) {
        edge(exit(producer), entry(id));
      } else if (!graph_.nodes[producer].is_constant() && ++stubs <= kMostListed) {
        const std::string stub = fmt::format("{}v{}", scope_, operand);
        box(stub, label_line(name_text(figure_, operand), kMuted), kElsewhere);
        edge(stub, entry(id));
      }
    }
    for (const NodeId earlier : graph_.nodes[id].control) {
      if (shown_[earlier]) edge(exit(earlier), entry(id), "class=control style=dashed arrowhead=empty");
    }
  }

  void write_further_readers(NodeId id) {
    std::set<NodeId> readers;
    for (const ValueId result : graph_.nodes[id].results) {
      for (const Use& use : uses_.of(result)) {
        if (!shown_[use.reader]) readers.insert(use.reader);
      }
    }
    if (readers.empty()) return;
    const std::string& first = graph_.nodes[*readers.begin()].op;
    const std::string more = readers.size() > 1 ? fmt::format(" and {} more", readers.size() - 1) : "";
    box(entry(id) + "_readers", label_line(first + more + " …", kMuted), kElsewhere);
    edge(exit(id), entry(id) + "_readers");
  }

  void write_output(size_t position, const std::string& foot) {
    const Output& output = graph_.outputs[position];
    const std::string name = fmt::format("{}o{}", scope_, position);
    const std::string label = label_line(
        foot.empty() ? "output " + end_of(output.name, 32) : fmt::format("result {}", position), kMuted);
    if (figure_.differing_outputs.contains(position)) {
      box(name, label + fault_label(figure_), look_of_fault());
    } else {
      box(name, label, figure_.changes.outputs[position] ? kChanged : kPort);
    }
    edge(exit(graph_.values[output.value].producer), name);
    if (!foot.empty()) edge(name, foot, "style=dotted");
  }

  const Figure& figure_;
  const Graph& graph_;
  const Extent extent_;
  const std::string scope_;
  Drawing& drawing_;
  const Uses uses_{graph_};
  std::vector<bool> shown_ = std::vector<bool>(graph_.nodes.size());
  bool is_partial_ = false;
  std::set<NodeId> opened_;
};

}  // namespace

Drawing draw(const Figure& figure, Extent extent, std::string_view id) {
  Drawing drawing{fmt::format(R"(digraph passproof {{
  graph [id="{0}" bgcolor="{1}" color="{2}" style="rounded,filled" fontname=monospace fontsize=10 labeljust=l
         nodesep=0.2 ranksep=0.26 pad=0.08]
  node [shape=box fontname=monospace fontsize=10 fontcolor="{3}" margin="0.1,0.04" width=0.3 height=0.2]
  edge [color="{4}" arrowsize=0.6]
)",
                              id, kPaper.light, kRule.light, kInk.light, kLine.light)};
  Writer writer(figure, extent, fmt::format("{}_", id), drawing);
  writer.write();
  drawing.dot += writer.edges + "}\n";
  return drawing;
}

}  // namespace passproof::reports
