#include "generators/aten/programs.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ops/aten/memory.h"
#include "core/support/strings.h"
#include "generators/aten/phrases.h"
#include "generators/inputs/inputs.h"
#include "generators/recipes/draft.h"

namespace passproof::aten {
namespace {

constexpr int kTriesForACall = 12;
constexpr int kTriesForAProgram = 20;

/// The operators of everyday models, which get most of the turns.
constexpr std::string_view kCommon =
    "add.Tensor add.Tensor sub.Tensor mul.Tensor mul.Tensor div.Tensor neg relu sigmoid tanh gelu exp sqrt "
    "rsqrt "
    "pow.Tensor_Scalar clamp where.self view reshape permute transpose.int unsqueeze squeeze.dim expand "
    "slice.Tensor "
    "select.int cat clone _to_copy to.dtype sum.dim_IntList mean.dim amax softmax.int mm addmm linear matmul "
    "conv2d "
    "layer_norm batch_norm constant_pad_nd full_like add_.Tensor relu_ copy_";

struct Recipe {
  const Operator* entry;
  std::string phrase;
};

const std::vector<Recipe>& recipes() {
  static const std::vector<Recipe> all = [] {
    std::vector<Recipe> found;
    for (const Operator& entry : all_operators()) {
      if (std::string phrase = phrase_for(entry); !phrase.empty())
        found.push_back({&entry, std::move(phrase)});
    }
    return found;
  }();
  return all;
}

bool goes_by(const Operator& entry, std::string_view name) {
  if (name.starts_with("aten::")) name.remove_prefix(6);
  return entry.name == name || packet_of(entry.name) == name;
}

const Recipe& recipe_named(std::string_view name, Choices& choices) {
  std::vector<const Recipe*> tickets;
  for (const Recipe& recipe : recipes()) {
    const bool is_common = std::ranges::count(split(kCommon, ' '), recipe.entry->name) > 0;
    if (goes_by(*recipe.entry, name)) tickets.insert(tickets.end(), is_common ? 6 : 1, &recipe);
  }
  require(!tickets.empty());
  return *choices.one_of(tickets);
}

const Recipe& any_recipe(Choices& choices, const Profile& profile) {
  if (!profile.ops.empty() && !choices.chance(15))
    return recipe_named(*std::next(profile.ops.begin(), choices.pick(std::ssize(profile.ops))), choices);
  if (!choices.chance(profile.ops.empty() ? 55 : 20))
    return recipe_named(choices.one_of(split(kCommon, ' ')), choices);
  // Nearly every pointwise operator also has a form that writes, and half the programs would be of those.
  const Recipe& recipe = choices.one_of(recipes());
  return recipe.entry->storage == Storage::Written && choices.chance(80) ? choices.one_of(recipes()) : recipe;
}

/// Each operator of the profile that a motif has makes it much likelier.
std::string_view any_motif(Choices& choices, const Profile& profile) {
  std::vector<std::string_view> tickets;
  for (const std::string_view phrase : motif_phrases()) {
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

void grow(TypedGraph& typed, Choices& choices, const Profile& profile) {
  const std::string_view motif =
      choices.chance(typed.graph.nodes.empty() ? 60 : 25) ? any_motif(choices, profile) : "";
  const std::string phrase(motif.empty() ? any_recipe(choices, profile).phrase : motif);
  const NodeId first = typed.graph.node_count();
  for (int tries = 0; tries < kTriesForACall; ++tries) {
    try {
      add_phrase(typed, phrase, tries < kTriesForACall / 2 ? any_subject(typed, choices) : kNone, choices,
                 profile);
      if (doubt_about_memory(typed.graph).empty()) return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it only means that these choices do not fit.
    }
    typed.truncate(first);
  }
}

Graph drafted(Choices& choices, const Profile& profile) {
  TypedGraph typed;
  const int wanted = choices.between(1 + profile.nodes / 4, profile.nodes);
  for (int turns = 0; turns < 4 * wanted && operator_count(typed.graph) < wanted; ++turns)
    grow(typed, choices, profile);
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
    if (count_faults(graph, typed.facts) > 0) graph.outputs.pop_back();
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

bool is_generated(std::string_view name) {
  return std::ranges::any_of(recipes(), [&](const Recipe& recipe) { return goes_by(*recipe.entry, name); });
}

ValueId add_call(TypedGraph& typed, std::string_view name, ValueId subject, Choices& choices,
                 const Profile& profile) {
  return add_phrase(typed, (name.empty() ? any_recipe(choices, profile) : recipe_named(name, choices)).phrase,
                    subject, choices, profile);
}

int64_t count_faults(const Graph& graph, const Facts& facts) {
  int64_t count = std::ranges::count_if(
      graph.nodes, [](const Node& node) { return node.is_operator() && !is_aten(node); });
  count += std::ranges::count_if(facts, [](const Fact& fact) {
    return !fact.type.static_shape() || (is_unsigned(fact.type.dtype) && fact.type.dtype != DType::U8);
  });
  count += std::ranges::count_if(graph.inputs,
                                 [](const Input& input) { return static_cast<bool>(input.fallback); });
  if (count > 0 || !doubt_about_memory(graph).empty()) return count + 1;
  // torch.compile makes an output that is a view of a written input anew, after the graph has run.
  const std::vector<Output> written =
      has_writes(graph) ? without_writes(graph).outputs : std::vector<Output>();
  const std::vector<std::optional<int>> inputs = viewed_inputs(graph);
  for (size_t i = 0; i < inputs.size(); ++i) {
    ValueId value = graph.outputs[i].value;
    while (has_effects(graph.producer(value)) && !graph.producer(value).operands.empty())
      value = graph.producer(value).operands[0];
    const int input = inputs[i].value_or(kNone);
    const bool is_written =
        input != kNone &&
        std::ranges::count(written, name_after_call(graph.values[graph.inputs[input].value].name),
                           &Output::name) > 0;
    count += !inputs[i] || (is_written && value != graph.inputs[input].value) ? 1 : 0;
  }
  return count;
}

Graph generate_program(Choices& choices, const Profile& profile) {
  for (const std::string& name : profile.ops) {
    if (!is_generated(name))
      throw InputError("PyTorch's operator '{}' is never generated; 'passproof list ops' shows which are",
                       name);
  }
  for (int tries = 0; tries < kTriesForAProgram; ++tries) {
    if (Graph graph = drafted(choices, profile); is_worth_checking(graph, tries < kTriesForAProgram / 2))
      return graph;
  }
  Graph graph;
  graph.add_output(graph.add_value(make_aten("neg", {graph.add_input("x0", {DType::F32, Dims{2}})}), "t1"));
  return graph;
}

}  // namespace passproof::aten
