// A user's operator is a composite like the library's own, so inference, runs and proofs follow from its
// parts.
//
// A proof expands it once for all sizes and contents, and a run anew for each. The two must agree, so the
// user's function is shown only what they have in common: attributes, element types and ranks.

#include <list>

#include "api/graph_state.h"
#include "core/eval/parts.h"
#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/ir/queries.h"

namespace passproof::v1 {
namespace {

using detail::GraphState;

constexpr std::string_view kRule = "a definition may use only ONNX's own operators, and no random ones";

struct UserOp : OpDef {
  std::string domain_text;
  std::string name_text;
  Attributes defaults;
  Operator::Definition definition;
};

/// The node, last in a graph in which its operands are inputs of unknown size.
Graph node_alone(const Parts& parts) {
  TypedGraph alone{.graph = {.opset = kNewestOpset}};
  own::Node node = parts.op().node();
  node.control.clear();
  for (int slot = 0; slot < std::ssize(node.operands); ++slot) {
    Dims dims(parts.rank(parts.operand(slot)));
    for (own::Dim& dim : dims) dim = own::Dim::unknown();
    node.operands[slot] = alone.add_input("", {Type{parts.dtype(parts.operand(slot)), std::move(dims)}});
  }
  alone.graph.add(std::move(node), parts.op().result_count());
  alone.facts.resize(alone.graph.values.size());
  return GraphState::wrap(std::move(alone));
}

/// Adding a node infers its type, so a definition that used its own operator would never end.
std::vector<Value> call_definition(const UserOp& op, Graph& graph, const Node& node) {
  static bool is_expanding = false;
  own::check(!is_expanding, "{}", kRule);
  is_expanding = true;
  try {
    std::vector<Value> results = op.definition(graph, node);
    is_expanding = false;
    return results;
  } catch (const std::exception& error) {
    is_expanding = false;
    throw InvalidGraph("its definition fails: {}", error.what());
  }
}

void expand_users(Parts& parts) {
  const auto& op = static_cast<const UserOp&>(*parts.op().node().def);
  // Which attributes matter is for the user's definition to say.
  parts.op().handed_on();
  Graph graph = node_alone(parts);
  const GraphState& state = GraphState::of(graph);
  const NodeId whole = state.raw().node_count() - 1;
  const std::vector<Value> results = call_definition(op, graph, state.node(whole));
  own::check(std::ssize(results) >= parts.op().result_count(), "its definition gives {} results, not {}",
             results.size(), parts.op().result_count());

  std::vector<ValueId> placed(state.raw().values.size(), kNone);
  const auto place_of = [&](ValueId value) {
    own::check(value != kNone && placed[value] != kNone, "its definition uses a value that it has not made");
    return placed[value];
  };
  // Each input is one node and one value.
  for (int slot = 0; slot < whole; ++slot) placed[slot] = parts.operand(slot);
  for (NodeId id = whole + 1; id < state.raw().node_count(); ++id) {
    own::Node part = state.raw().nodes[id];
    // Two nodes of a composite are taken to be equal if their operands are.
    own::check(part.domain.empty() && !has_identity(part), "{}", kRule);
    for (ValueId& operand : part.operands) operand = operand == kNone ? kNone : place_of(operand);
    const std::vector<ValueId> made =
        part.is_constant() ? std::vector{parts.constant(part.payload())}
                           : parts.several(part.op, part.operands, part.data_result_count(), part.attributes);
    for (size_t i = 0; i < made.size(); ++i) placed[part.results[i]] = made[i];
  }
  for (int index = 0; index < parts.op().result_count(); ++index)
    parts.expansion().graph.add_output(place_of(state.id_of(results[index])));
}

}  // namespace

Operator::Operator(std::string_view name, Definition definition, const Attributes& attributes) {
  auto [domain, op_name] = split_op(name);
  if (domain.empty() || op_name.empty() || domain == "ai.onnx")
    throw Error(fmt::format("an operator is named DOMAIN::NAME, in a domain of your own, not '{}'", name));
  if (!definition) throw Error(fmt::format("{} has no definition", name));
  if (find_op(domain, op_name, 1) != nullptr) throw Error(fmt::format("{} is already defined", name));

  UserOp made{{.signature = "any* -> _*", .since = 1, .parts = expand_users, .until = INT32_MAX},
              std::move(domain),
              std::move(op_name),
              attributes,
              std::move(definition)};
  // Nodes point at their definitions, and those at their own texts, so none may ever move.
  static std::list<UserOp> defined;
  UserOp& op = defined.emplace_back(std::move(made));
  op.domain = op.domain_text;
  op.name = op.name_text;
  Signature signature = parse_signature(op);
  for (const auto& entry : op.defaults) {
    Parameter& parameter = signature.parameters.emplace_back(
        parse_parameters(fmt::format("_:{}?", kind_of(entry.second))).front());
    parameter.name = entry.first;
    parameter.fallback = publicly([&] { return to_own(entry.second); });
  }
  op.parsed = std::make_shared<const Signature>(std::move(signature));
  add_op(op);
}

}  // namespace passproof::v1
