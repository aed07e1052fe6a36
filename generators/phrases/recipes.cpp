#include "generators/phrases/recipes.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "generators/inputs/inputs.h"
#include "generators/phrases/phrases.h"

namespace passproof {
namespace {

constexpr int kTriesForACall = 12;
constexpr int kTriesForAProgram = 20;

using Phrase = Recipes::Phrase;

bool goes_by(const Recipes& recipes, const Phrase& call, std::string_view name) {
  if (const std::string prefix = qualified_name(recipes.dialect.domains.front(), "");
      name.starts_with(prefix))
    name.remove_prefix(prefix.size());
  return call.op == name || packet_of(call.op) == name;
}

const Phrase& call_named(const Recipes& recipes, std::string_view name, Choices& choices) {
  std::vector<const Phrase*> tickets;
  for (const Phrase& call : recipes.calls) {
    if (goes_by(recipes, call, name))
      tickets.insert(tickets.end(), std::ranges::count(recipes.common, call.op) > 0 ? 6 : 1, &call);
  }
  require(!tickets.empty());
  return *choices.one_of(tickets);
}

const Phrase& any_call(const Recipes& recipes, Choices& choices, const Profile& profile) {
  if (!profile.ops.empty() && !choices.chance(15))
    return call_named(recipes, *std::next(profile.ops.begin(), choices.pick(std::ssize(profile.ops))),
                      choices);
  if (!recipes.common.empty() && !choices.chance(profile.ops.empty() ? 55 : 20))
    return call_named(recipes, choices.one_of(recipes.common), choices);
  const Phrase& call = choices.one_of(recipes.calls);
  return call.is_rare && choices.chance(80) ? choices.one_of(recipes.calls) : call;
}

/// Each operator of the profile that a motif has makes it much likelier.
std::string_view any_motif(const Recipes& recipes, Choices& choices, const Profile& profile) {
  std::vector<std::string_view> tickets;
  for (const std::string_view phrase : recipes.motifs) {
    std::string words(phrase);
    std::ranges::replace_if(
        words, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; }, ' ');
    const std::vector<std::string_view> names = split(words, ' ');
    const auto wanted = std::ranges::count_if(
        profile.ops, [&](const std::string& op) { return std::ranges::count(names, packet_of(op)) > 0; });
    tickets.insert(tickets.end(), profile.ops.empty() ? 1 : wanted * wanted, phrase);
  }
  return tickets.empty() ? "" : choices.one_of(tickets);
}

ValueId any_subject(const TypedGraph& typed, Choices& choices) {
  std::vector<ValueId> pool;
  for (ValueId value = 0; value < typed.graph.value_count(); ++value) {
    if (!typed.graph.producer(value).is_constant()) pool.push_back(value);
  }
  return pool.empty() ? kNone : choices.chance(65) ? pool.back() : choices.one_of(pool);
}

void grow(const Recipes& recipes, TypedGraph& typed, Choices& choices, const Profile& profile) {
  const std::string_view motif =
      choices.chance(typed.graph.nodes.empty() ? 60 : 25) ? any_motif(recipes, choices, profile) : "";
  const std::string phrase(motif.empty() ? any_call(recipes, choices, profile).text : motif);
  const NodeId first = typed.graph.node_count();
  for (int tries = 0; tries < kTriesForACall; ++tries) {
    try {
      add_phrase(recipes, typed, phrase, tries < kTriesForACall / 2 ? any_subject(typed, choices) : kNone,
                 choices, profile);
      if (recipes.may_go_on(typed.graph)) return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it only means that these choices do not fit.
    }
    typed.truncate(first);
  }
}

Graph drafted(const Recipes& recipes, Choices& choices, const Profile& profile) {
  TypedGraph typed;
  const int wanted = choices.between(1 + profile.nodes / 4, profile.nodes);
  for (int turns = 0; turns < 4 * wanted && operator_count(typed.graph) < wanted; ++turns)
    grow(recipes, typed, choices, profile);
  Graph& graph = typed.graph;
  std::vector<bool> is_read(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId operand : node.operands) {
      if (operand != kNone) is_read[operand] = true;
    }
  }
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    if (!graph.producer(value).is_operator() || (is_read[value] && !choices.chance(8))) continue;
    graph.add_output(value);
    if (recipes.faults(graph, typed.facts) > 0) graph.outputs.pop_back();
  }
  return without_dead_nodes(graph);
}

bool is_worth_checking(const Graph& graph, bool must_be_finite) {
  const InputHints no_hints;
  const std::optional<Sample> sample =
      graph.outputs.empty() ? std::nullopt : InputFinder(graph, no_hints, 0).next();
  return sample && (!must_be_finite || std::ranges::all_of(sample->result.outputs, is_finite, &Fact::value));
}

}  // namespace

bool Recipes::generates(std::string_view op, int /*opset*/) const {
  return std::ranges::any_of(calls, [&](const Phrase& call) { return goes_by(*this, call, op); });
}

ValueId Recipes::add_call(TypedGraph& typed, std::string_view op, ValueId subject, Choices& choices,
                          const Profile& profile) const {
  return add_phrase(*this, typed,
                    (op.empty() ? any_call(*this, choices, profile) : call_named(*this, op, choices)).text,
                    subject, choices, profile);
}

Graph Recipes::generate(Choices& choices, const Profile& profile) const {
  for (const std::string& name : profile.ops) {
    if (!generates(name, 0))
      throw InputError("{}'s operator '{}' is never generated; 'passproof list ops' shows which are",
                       dialect.name, name);
  }
  for (int tries = 0; tries < kTriesForAProgram; ++tries) {
    if (Graph graph = drafted(*this, choices, profile);
        is_worth_checking(graph, tries < kTriesForAProgram / 2))
      return graph;
  }
  Graph graph;
  graph.add_output(
      graph.add_value(node(plain.negation, {graph.add_input("x0", {DType::F32, Dims{2}})}), "t1"));
  return graph;
}

Attribute Recipes::any_argument(const Parameter& parameter, const Node& /*node*/, const Type& subject,
                                Choices& choices, const Profile& profile) const {
  if (parameter.stored_as() == "int") return int64_t{choices.between(0, 2)};
  if (parameter.stored_as() == "float")
    return static_cast<float>(number_of(any_number(subject.dtype, choices, profile)).real(0));
  require(parameter.stored_as() == "number" || parameter.fallback);
  return parameter.stored_as() == "number" ? any_number(subject.dtype, choices, profile)
                                           : *parameter.fallback;
}

Node Recipes::node(std::string_view op, std::vector<ValueId> operands, int opset) const {
  if (dialect.domains.empty()) return make_node(op, std::move(operands), {}, opset);
  const bool is_qualified = op.find("::") != std::string_view::npos;
  return make_node(qualified_name(is_qualified ? "" : dialect.domains.front(), op), std::move(operands), {},
                   1);
}

const Recipes& recipes_for(const Dialect& dialect) {
  return *all_recipes()[std::ranges::find(dialects(), &dialect) - dialects().begin()];
}

DType any_dtype(Choices& choices) {
  using enum DType;
  return choices.chance(28) ? choices.one_of({I64, I64, I32, I32, Bool, Bool, U8, I8, I16, F64, F16, BF16})
                            : F32;
}

Attribute any_number(DType dtype, Choices& choices, const Profile& profile) {
  const bool is_named = !profile.numbers.empty() && choices.chance(30);
  const double number =
      is_named
          ? choices.one_of(profile.numbers)
          : choices.one_of({1.0, 1.0, 0.0, 0.0, 2.0, 2.0, -1.0, 0.5, -2.0, 3.0, 6.0, 2.5, -0.5, 0.1, 200.0});
  const bool is_whole = number == std::trunc(number) && std::abs(number) < 1e18;
  return is_whole && !choices.chance(is_float(dtype) ? 40 : 15) ? Attribute(static_cast<int64_t>(number))
                                                                : float_attribute(number);
}

}  // namespace passproof
