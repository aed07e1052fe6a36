#include "dialects/aten/files/control_flow.h"

#include <algorithm>

#include "core/eval/validate.h"
#include "core/eval/wiring.h"
#include "core/ir/edit.h"
#include "core/support/error.h"
#include "dialects/aten/ops/memory.h"
#include "dialects/aten/ops/schema.h"

namespace passproof::pt2 {
namespace {

using Values = std::vector<ValueId>;

class ControlFlowReader {
 public:
  ControlFlowReader(const Json& call, const BodyReader& read_body, const Destination& into)
      : inputs_(call.at("inputs")), read_body_(read_body), into_(into) {}

  Values cond() const {
    Node node = make_node(prim::If, operands_at(3));
    node.capture_count = static_cast<int>(node.operands.size());
    for (const auto& [name, place] : {std::pair("else_branch", 2), {"then_branch", 1}})
      node.bodies.push_back({name, std::make_shared<const Graph>(body_at(place, node.operands.size()))});
    node.operands.insert(node.operands.begin(), into_.value_of(inputs_.at(0).at("arg")));
    return add(std::move(node), 0);
  }

  /// The body ends by asking whether there is another turn.
  Values while_loop() const {
    const Values captures = operands_at(3);
    Values arguments = operands_at(2);
    arguments.insert(arguments.end(), captures.begin(), captures.end());
    const Graph condition = body_at(0, arguments.size());
    const Graph step = body_at(1, arguments.size());
    if (condition.outputs.size() != 1 || step.outputs.size() + captures.size() != arguments.size())
      throw Unsupported("its bodies do not fit its states");
    Graph body;
    body.add_input("turn", {DType::I64, Dims{}});
    body.values[body.add_input("goes_on", {})].declared.reset();
    Values own;
    for (const Input& input : step.inputs)
      body.values[own.emplace_back(body.add_input(step.values[input.value].name, {}))].declared.reset();
    const Values states = spliced(step, own, body);
    std::ranges::copy(states, own.begin());
    body.add_output(spliced(condition, own, body)[0]);
    for (const ValueId state : states) body.add_output(state);
    Node node = make_node(prim::Loop, {kNone, spliced(condition, arguments, into_.graph)[0]});
    node.operands.insert(node.operands.end(), arguments.begin(), arguments.end());
    node.capture_count = static_cast<int>(captures.size());
    node.bodies.push_back({"body", std::make_shared<const Graph>(std::move(body))});
    return add(std::move(node), 1);
  }

  Values scan() const {
    Node node = make_node(prim::Scan, operands_at(1), {{"num_scan_inputs", std::ssize(operands_at(2))}});
    for (const size_t place : {2, 3})
      std::ranges::copy(operands_at(place), std::back_inserter(node.operands));
    node.capture_count = static_cast<int>(operands_at(3).size());
    node.bodies.push_back({"body", std::make_shared<const Graph>(body_at(0, node.operands.size()))});
    return add(std::move(node), 0);
  }

 private:
  /// `conditions` of the body's outputs are no results.
  Values add(Node node, int conditions) const {
    const int count = static_cast<int>(node.bodies[0].graph->outputs.size()) - conditions;
    return into_.graph.nodes[into_.graph.add(std::move(node), count)].results;
  }

  Values operands_at(size_t place) const {
    const auto [kind, items] = variant_of(inputs_.at(place).at("arg"));
    const bool is_bare = kind == "as_tensors" || kind == "as_ints" || kind.starts_with("as_sym_");
    Values operands;
    for (const Json& item : items) {
      operands.push_back(into_.value_of(is_bare ? Json{{kind.substr(0, kind.size() - 1), item}} : item));
      if (operands.back() == kNone) throw Unsupported("an operand is no tensor and no number");
    }
    return operands;
  }

  Graph body_at(size_t place, size_t input_count) const {
    Graph body = read_body_(inputs_.at(place).at("arg").at("as_graph").at("graph"));
    const size_t output_count = body.outputs.size();
    // Each turn would find other contents.
    const auto is_garbage = [](const Node& node) {
      return aten::operator_of(node) != nullptr && aten::operator_of(node)->leaves_uninitialized();
    };
    if (body.inputs.size() != input_count || std::ranges::any_of(body.nodes, is_garbage))
      throw Unsupported("its body is not modelled");
    validate_structure(body);
    if (aten::has_writes(body)) {
      // A view that is taken anew must be valid where the old one was.
      if (!aten::doubt_about_memory(body).empty()) throw Unsupported("its writes cannot be followed");
      body = compact(aten::without_writes(body));
    }
    if (body.outputs.size() != output_count) throw Unsupported("its body writes to an operand");
    for (const Input& input : body.inputs) body.values[input.value].declared.reset();
    return body;
  }

  const Json& inputs_;
  const BodyReader& read_body_;
  const Destination& into_;
};

}  // namespace

std::optional<Values> add_control_flow(const Json& call, const BodyReader& read_body,
                                       const Destination& into) try {
  const ControlFlowReader reader(call, read_body, into);
  const std::string target = call.at("target");
  const size_t count = call.at("inputs").size();
  if (target == "torch.ops.higher_order.cond" && count == 4) return reader.cond();
  if (target == "torch.ops.higher_order.while_loop" && count == 4) return reader.while_loop();
  if (target == "torch.ops.higher_order.scan" && count == 4) return reader.scan();
  return std::nullopt;
} catch (const Unsupported&) {
  return std::nullopt;
}

}  // namespace passproof::pt2
