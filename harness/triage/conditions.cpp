#include "harness/triage/conditions.h"

#include <algorithm>
#include <set>

#include "core/eval/infer.h"
#include "core/eval/op_call.h"
#include "core/eval/signature.h"
#include "core/ir/uses.h"
#include "core/text/literals.h"

namespace passproof {
namespace {

class Describer {
 public:
  explicit Describer(const Graph& graph) : graph_(graph) {}

  std::vector<std::string> run() && {
    for (const auto describe :
         {&Describer::add_axes, &Describer::add_wiring, &Describer::add_attributes, &Describer::add_relations,
          &Describer::add_operands, &Describer::add_shapes}) {
      for (NodeId id = 0; id < graph_.node_count(); ++id) {
        if (graph_.nodes[id].is_operator() && graph_.nodes[id].def != nullptr)
          (this->*describe)(graph_.nodes[id], name_of(id));
      }
    }
    add_inputs();
    for (const int opset : {13, 18})
      either(graph_.opset < opset, "the opset", fmt::format("below {}", opset));
    return std::move(found_);
  }

 private:
  void either(bool holds, std::string_view subject, std::string_view predicate) {
    found_.push_back(fmt::format("{} is {}{}", subject, holds ? "" : "not ", predicate));
  }
  void add(bool holds, std::string text, std::string otherwise) {
    found_.push_back(holds ? std::move(text) : std::move(otherwise));
  }
  Dims dims(ValueId value) const {
    return value == kNone ? Dims() : facts_[value].type.dims.value_or(Dims{});
  }

  std::string name_of(NodeId id) const {
    constexpr std::array kOrdinals{"first", "second", "third", "fourth"};
    const std::string& op = graph_.nodes[id].op;
    const auto earlier = static_cast<size_t>(std::count_if(graph_.nodes.begin(), graph_.nodes.begin() + id,
                                                           [&](const Node& node) { return node.op == op; }));
    if (std::ranges::count(graph_.nodes, op, &Node::op) == 1) return op;
    return earlier < kOrdinals.size() ? fmt::format("the {} {}", kOrdinals[earlier], op)
                                      : fmt::format("{} number {}", op, earlier + 1);
  }

  void add_axes(const Node& node, const std::string& name) {
    const Signature& signature = *node.def->parsed;
    std::optional<Ints> axes =
        node.attribute<Ints>("axes") != nullptr ? std::optional(*node.attribute<Ints>("axes")) : std::nullopt;
    const Parameter* spec = signature.parameter("axis", node.opset);
    if (spec != nullptr && (node.attributes.contains("axis") || spec->fallback))
      axes = Ints{
          std::get<int64_t>(node.attributes.contains("axis") ? node.attributes.at("axis") : *spec->fallback)};
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      if (signature.operand(slot).holds_axes && node.operands[slot] != kNone &&
          facts_[node.operands[slot]].value)
        axes = facts_[node.operands[slot]].value.indices();
    }
    if (!axes || node.operands.empty()) return;
    const int64_t rank = std::ssize(dims(node.operands[0]));
    const std::string subject = "the axis of " + name;
    either(axes == Ints{-1} || axes == Ints{rank - 1}, subject, "the last");
    add(axes->size() > 1, name + " works on several axes", name + " works on one axis");
    either(axes == Ints{0} || axes == Ints{-rank}, subject, "the first");
    either(std::ranges::any_of(*axes, [](int64_t axis) { return axis < 0; }), subject,
           "counted from the end");
    if (latest_axes_)
      add(latest_axes_ == axes, name + " has the same axes as the operator before it",
          name + " has other axes than the operator before it");
    latest_axes_ = axes;
  }

  void add_wiring(const Node& node, const std::string& name) {
    if (node.results.empty()) return;
    const size_t readers = uses_.of(node.results[0]).size();
    if (readers > 0) {
      either(uses_.is_returned(node.results[0]), "the result of " + name, "an output too");
      add(readers > 1, fmt::format("the result of {} has a second reader", name),
          fmt::format("the result of {} has one reader", name));
    }
    add(node.results.size() > 1, name + " has several results", name + " has one result");
    if (node.operands.size() > 1)
      add(node.operands[0] == node.operands[1], name + " reads one value twice",
          name + " reads two different values");
  }

  /// Between its operands and those of the operators before it.
  void add_relations(const Node& node, const std::string& name) {
    for (NodeId id = 0; &graph_.nodes[id] != &node; ++id) {
      const Node& earlier = graph_.nodes[id];
      for (size_t slot = 0; earlier.is_operator() && slot < node.operands.size(); ++slot) {
        for (size_t other = 0; other < earlier.operands.size(); ++other) {
          const auto [a, b] = std::pair(node.operands[slot], earlier.operands[other]);
          if (a == kNone || b == kNone ||
              graph_.producer(a).is_constant() != graph_.producer(b).is_constant())
            continue;
          const std::string subject = fmt::format("operand {} of {}", slot, name);
          const std::string object = fmt::format("operand {} of {}", other, name_of(id));
          const auto [x, y] = std::pair(facts_[a].value, facts_[b].value);
          if (x.size() == 1 && y.size() == 1 && x.dtype() == y.dtype() && is_computable(x.dtype()))
            either(x.real(0) > y.real(0), subject, "above " + object);
          if (dims(a) == dims(b)) either(a == b || (x && x == y), subject, "the same as " + object);
        }
      }
    }
  }

  void add_shapes(const Node& node, const std::string& name) {
    if (node.operands.empty() || node.results.empty()) return;
    add(dims(node.results[0]) == dims(node.operands[0]), name + " keeps the shape of its first operand",
        name + " changes the shape of its first operand");
  }

  void add_attributes(const Node& node, const std::string& name) {
    for (const Parameter& spec : node.def->parsed->parameters) {
      if (!spec.opsets.contains(node.opset)) continue;
      const std::string subject = fmt::format("{} of {}", spec.name, name);
      const auto given = node.attributes.find(spec.name);
      const bool is_usual =
          given == node.attributes.end() || (spec.fallback && identical(*spec.fallback, given->second));
      either(spec.fallback ? is_usual : !is_usual, subject,
             spec.fallback ? attribute_text(*spec.fallback) : "given");
      if (const Ints* list = node.attribute<Ints>(spec.name)) {
        const auto is_undone = [&](int64_t axis) {
          return axis >= 0 && axis < std::ssize(*list) &&
                 (*list)[axis] == std::ranges::find(*list, axis) - list->begin();
        };
        if (spec.name == "perm") either(std::ranges::is_sorted(*list), subject, "the identity");
        if (spec.name == "perm") either(std::ranges::all_of(*list, is_undone), subject, "its own inverse");
        for (const int64_t number : {0, 1})
          either(std::ranges::count(*list, number) == std::ssize(*list), subject,
                 fmt::format("all {}", number));
      }
      if (!is_usual) found_.push_back(fmt::format("{} is {}", subject, attribute_text(given->second)));
    }
  }

  void add_operands(const Node& node, const std::string& name) {
    for (size_t slot = 0; slot < std::max(node.operands.size(), node.def->parsed->operands.size()); ++slot) {
      const std::string subject = fmt::format("operand {} of {}", slot, name);
      const ValueId operand = slot < node.operands.size() ? node.operands[slot] : kNone;
      if (node.def->parsed->operand(slot).optional) either(operand != kNone, subject, "given");
      if (operand == kNone) continue;
      const Node& source = graph_.producer(operand);
      either(source.is_constant(), subject, "a constant");
      either(
          source.is(prim::Input) &&
              graph_.inputs[std::ranges::find(graph_.inputs, operand, &Input::value) - graph_.inputs.begin()]
                  .fallback,
          subject, "an initializer that can be overridden");
      if (source.is_constant() && is_computable(source.payload().dtype()))
        add_contents(source.payload(), subject);
      if (source.is_constant()) either(product(dims(operand)) == 1, subject, "a single element");
      if (node.operands.size() == 2)
        either(dims(operand).size() > dims(node.operands[1 - slot]).size(), subject,
               "of a higher rank than the other");
      either(is_float(facts_[operand].type.dtype), subject, "a float");
      found_.push_back(fmt::format("{} is {}", subject, to_string(facts_[operand].type.dtype)));
      for (const size_t rank : {1, 2, 3, 4}) {
        if (dims(operand).size() > rank)
          found_.push_back(fmt::format("the rank of {} is above {}", subject, rank));
      }
    }
  }

  void add_contents(const Tensor& tensor, const std::string& subject) {
    std::set<double> numbers;
    for (int64_t at = 0; at < tensor.size(); ++at)
      numbers.insert(std::isnan(tensor.real(at)) ? 0 : tensor.real(at));
    if (numbers.empty()) return;
    add(*numbers.begin() < 0, subject + " has a negative element", subject + " has no negative element");
    either(numbers.size() == 1, subject, "one number throughout");
    either(numbers == std::set{0.0}, subject, "all 0");
    const Shape& shape = tensor.shape();
    for (int from_end = 1; from_end <= 4; ++from_end) {
      const bool varies = from_end <= tensor.rank() && shape.end()[-from_end] > 1;
      add(varies, fmt::format("{} varies along axis -{}", subject, from_end),
          fmt::format("{} does not vary along axis -{}", subject, from_end));
    }
  }

  void add_inputs() {
    std::set<std::string> symbols;
    bool is_empty = false;
    for (const Input& input : graph_.inputs) {
      for (const Dim& dim : dims(input.value)) {
        if (!dim.is_constant()) symbols.insert(dim.key());
        is_empty = is_empty || dim == 0;
      }
    }
    add(is_empty, "an input is empty", "no input is empty");
    add(symbols.size() > 1, "there are two different symbolic dimensions",
        "there is at most one symbolic dimension");
    add(!symbols.empty(), "a dimension is symbolic", "all dimensions are numbers");
  }

  const Graph& graph_;
  const Facts facts_ = infer(graph_);
  const Uses uses_{graph_};
  std::optional<Ints> latest_axes_;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> conditions_of(const Graph& graph) { return Describer(graph).run(); }

}  // namespace passproof
