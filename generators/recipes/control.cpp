// If and Loop. Their bodies capture values and constants of the graph around them, and may nest.

#include <algorithm>

#include "generators/recipes/draft.h"
#include "generators/recipes/finish.h"

namespace passproof {
namespace {

constexpr int kDeepestNesting = 2;

/// A few operators after `x` that keep its type. There may be none.
ValueId transform(Draft& body, ValueId x) {
  for (int count = body.choices.one_of({1, 2, 1, 2, 1, 0}); count > 0; --count) {
    const auto step = [&] {
      const bool nests = body.choices.chance(8);
      const Operator& op = body.choose_operator(
          [&](const Operator& any) { return body.fits(any, x) && (!nests || any.name == "If"); });
      const ValueId result = body.apply(op, x);
      return body.fact(result).type == body.fact(x).type ? result : kNone;
    };
    if (const ValueId next = body.tentatively(step, 4); next != kNone) x = next;
  }
  return x;
}

/// `x` with `other`, so that the capture is read.
ValueId combine(Draft& body, ValueId x, ValueId other) {
  const ValueId result = body.tentatively([&] {
    const ValueId both = body.add(body.choices.one_of({"Add", "Mul", "Sub", "Max"}), {x, other});
    return body.fact(both).type == body.fact(x).type ? both : kNone;
  });
  return result != kNone ? result : x;
}

/// The last `capture_count` inputs are captures, whose types are those of the values outside.
Body close(Draft& draft, std::string name, const std::vector<ValueId>& outputs, int capture_count) {
  Graph& graph = draft.graph();
  for (const ValueId output : outputs) {
    graph.values[output].declared = draft.fact(output).type.declarable();
    graph.add_output(output);
  }
  for (auto input = graph.inputs.end() - capture_count; input != graph.inputs.end(); ++input)
    graph.values[input->value].declared.reset();
  return {std::move(name), std::make_shared<const Graph>(without_unread_constants(std::move(graph)))};
}

ValueId condition(Draft& draft, ValueId x) {
  const int kind = draft.choices.pick(6);
  if (kind < 2) return draft.number(DType::Bool, kind);
  const ValueId computed = draft.tentatively([&] {
    if (kind < 4) return kNone;
    const ValueId number =
        kind == 4 ? draft.add("Size", {x}) : draft.add("ReduceSum", {x}, {{"keepdims", 0}});
    return draft.add("Greater", {number, draft.number(draft.dtype(number), kind == 4 ? 8 : 0)});
  });
  return computed != kNone ? computed : draft.variable(DType::Bool, {});
}

ValueId if_then_else(Draft& draft, std::string_view op, ValueId x) {
  require(draft.depth < kDeepestNesting);
  const ValueId other = draft.companion(x);
  Node node = make_node(op, {condition(draft, x), x, other});
  node.capture_count = 2;
  const int result_count = draft.choices.chance(20) ? 2 : 1;
  for (const char* name : {"else_branch", "then_branch"}) {
    Draft branch(draft.choices, draft.profile, draft.opset(), draft.depth + 1);
    const ValueId first = branch.parameter(draft, x);
    const ValueId second = branch.parameter(draft, other);
    std::vector<ValueId> outputs{
        transform(branch, draft.choices.chance(50) ? combine(branch, first, second) : first)};
    if (result_count > 1) outputs.push_back(transform(branch, first));
    node.bodies.push_back(close(branch, name, outputs, node.capture_count));
  }
  const NodeId id = draft.add(std::move(node), result_count);
  return draft.graph().nodes[id].results.front();
}

ValueId loop(Draft& draft, std::string_view op, ValueId x) {
  require(draft.depth < kDeepestNesting);
  const int trips = draft.choices.one_of({2, 3, 1, 2, 0});
  // If `x` is captured, all of the Loop's own operands may be constants although its result is not.
  const bool carries_x = !draft.choices.chance(40);
  const ValueId state = carries_x ? x : draft.random_constant(draft.dtype(x), draft.shape(x));
  const ValueId captured = carries_x ? draft.companion(x) : x;
  const ValueId proceed =
      draft.choices.chance(15) ? draft.variable(DType::Bool, {}) : draft.number(DType::Bool, 1);
  Node node = make_node(op, {draft.number(DType::I64, trips), proceed, state, captured});
  node.capture_count = 1;

  Draft body(draft.choices, draft.profile, draft.opset(), draft.depth + 1);
  std::vector<ValueId> parameters;
  parameters.reserve(node.operands.size());
  for (const ValueId operand : node.operands) parameters.push_back(body.parameter(draft, operand));
  ValueId next = combine(body, parameters[2], parameters[3]);
  const ValueId counter = draft.choices.chance(25)
                              ? body.tentatively([&] { return body.cast(parameters[0], body.dtype(next)); })
                              : kNone;
  if (counter != kNone) next = combine(body, next, counter);
  std::vector<ValueId> outputs{
      draft.choices.chance(15) ? body.number(DType::Bool, draft.choices.pick(2)) : parameters[1],
      transform(body, next)};
  // Runtimes differ on the shape of a stack of no pieces.
  if (trips > 0 && draft.fact(proceed).value && draft.choices.chance(30)) outputs.push_back(next);
  node.bodies.push_back(close(body, "body", outputs, node.capture_count));
  const NodeId id = draft.add(std::move(node), static_cast<int>(outputs.size()) - 1);
  return draft.graph().nodes[id].results.front();
}

}  // namespace

Operators control_operators() {
  return {
      {"If", Family::Other, Usage::Common, if_then_else, {kAnyType}},
      {"Loop", Family::Other, Usage::Rare, loop, {kNumbers}},
  };
}

}  // namespace passproof
