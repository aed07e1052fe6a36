#include "generators/mutate/mutate.h"

#include <algorithm>
#include <set>

#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/text/text.h"
#include "generators/inputs/inputs.h"
#include "generators/mutate/edits.h"
#include "generators/recipes/finish.h"
#include "generators/recipes/forms.h"
#include "generators/reduce/global_edits.h"

namespace passproof {
namespace {

/// After these tries, a parent whose outputs are not finite may pass that on.
constexpr int kStrictTries = 48;
constexpr int kMutationTries = 64;
constexpr int64_t kUsualElements = 256;
/// Only a graph with large bodies has more.
constexpr int kMostEdits = 20'000;

Edit any_edit(Edit::Reach reach, const Recipes& recipes, Choices& choices, const Profile& profile) {
  std::vector<Edit> tickets;
  for (const std::vector<Edit>& edits : {value_edits(), wiring_edits(), argument_edits(), recipes.edits()}) {
    for (const Edit& edit : edits) {
      const int weight = edit.weight * (profile.favours_growth && edit.reach == Edit::Reach::Recipes ? 8 : 1);
      if (edit.reach <= reach &&
          edit.needs != (recipes.has_phrases() ? Edit::Needs::Prim : Edit::Needs::Names))
        tickets.insert(tickets.end(), choices.is_exhaustive() ? 1 : weight, edit);
    }
  }
  return choices.one_of(tickets);
}

/// Its types are known, and its meaning is not.
bool is_custom(const Node& node) { return node.def != nullptr && dialect_of(node).custom_call(node); }

bool is_target(const Node& node, Edit::Target target) {
  return target == Edit::Target::Operator   ? node.is_operator() && node.def != nullptr && !is_custom(node)
         : target == Edit::Target::Constant ? node.is_constant()
                                            : node.is(prim::Input);
}

/// What a mutant may not have more of than its parent.
struct Burden {
  int64_t faults = 0;
  int64_t elements = kUsualElements;

  Burden(const Graph& graph, const Facts& facts, const Recipes* recipes, const Profile& profile)
      : faults(recipes != nullptr ? recipes->faults(graph, facts) : 0) {
    const auto is_infinite = [&](ValueId operand) {
      return operand != kNone && graph.producer(operand).is_constant() && !is_finite(facts[operand].value);
    };
    for (const Node& node : graph.nodes) {
      faults += may_divide_by_zero(graph, node, facts) ? 1 : 0;
      if (recipes != nullptr && !profile.has_special_floats && !recipes->may_read_infinity(node))
        faults += std::ranges::count_if(node.operands, is_infinite);
    }
    for (const Fact& fact : facts) {
      faults += fact.undefined ? 1 : 0;
      elements = std::max(elements, typical_elements(fact.type));
    }
  }
};

/// A graph, ready to have its mutants made.
class Parent {
 public:
  Parent(const Graph& graph, const Profile& profile) : graph_(without_hints(graph)), profile_(profile) {}

  /// It need not be valid. Nothing if the edit does not apply, or changes nothing.
  std::optional<Graph> mutant(Edit::Reach reach, Choices& choices) const try {
    Graph graph = without_unread_sources(edited(graph_, facts_, reach, choices, profile_));
    return same_graph(graph, graph_, Names::Ignore) && input_facts_agree(graph)
               ? std::nullopt
               : std::optional(std::move(graph));
  } catch (const Error&) {
    return std::nullopt;
  }

  bool is_usable(const Graph& mutant, bool must_be_finite) const try {
    const Burden burden(mutant, validate(mutant), recipes_, profile_);
    if (burden.faults > burden_.faults || burden.elements > 2 * burden_.elements) return false;
    // No run can tell.
    if (std::ranges::any_of(mutant.nodes, is_custom) && std::ranges::any_of(graph_.nodes, is_custom))
      return true;
    const InputHints no_hints;
    const std::optional<Sample> sample = InputFinder(mutant, no_hints, 0).next();
    return sample &&
           (!must_be_finite || std::ranges::all_of(sample->result.outputs, is_finite, &Fact::value));
  } catch (const Error&) {
    return false;
  }

 private:
  bool input_facts_agree(const Graph& graph) const {
    return std::ranges::equal(input_facts(graph), input_facts(graph_), {}, &Fact::type, &Fact::type);
  }

  const Graph graph_;
  const Profile profile_;
  const Facts facts_ = infer(graph_);
  const Recipes* recipes_ = recipes_binding(graph_);
  const Burden burden_{graph_, facts_, recipes_, profile_};
};

}  // namespace

Graph edited(Graph graph, const Facts& facts, Edit::Reach reach, Choices& choices, const Profile& profile) {
  const Recipes& recipes = recipes_for(dialect_of(graph));
  const Edit edit = any_edit(reach, recipes, choices, profile);
  std::vector<NodeId> targets;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (edit.target == Edit::Target::Whole ? id == 0 : is_target(graph.nodes[id], edit.target))
      targets.push_back(id);
  }
  require(!targets.empty());
  EditSite site{graph, facts, choices.one_of(targets), choices, profile, recipes};
  edit.apply(site);
  return compact(std::move(graph));
}

Graph mutate_graph(const Graph& graph, Choices& choices, const Profile& profile) {
  const Parent parent(graph, profile);
  for (int tries = 0; tries < kMutationTries; ++tries) {
    std::optional<Graph> mutant = parent.mutant(Edit::Reach::Recipes, choices);
    if (!mutant || !parent.is_usable(*mutant, tries < kStrictTries)) continue;
    if (!profile.mix) recipes_for(dialect_of(graph)).decorate(*mutant, choices);
    return *std::move(mutant);
  }
  return graph;
}

Neighbours::Neighbours(const Graph& graph, const Profile& profile) {
  const auto parent = std::make_shared<const Parent>(graph, profile);
  is_usable_ = [parent](const Graph& mutant) { return parent->is_usable(mutant, false); };
  std::map<int, std::map<uint64_t, Graph>> by_edit;
  Odometer odometer;
  for (int edits = 0; edits == 0 || (edits < kMostEdits && odometer.advance()); ++edits) {
    Choices choices(odometer);
    if (std::optional<Graph> mutant = parent->mutant(Edit::Reach::Interface, choices)) {
      // The hash drops repeats, and shuffles the rest.
      const uint64_t hash = Random(stable_hash(to_text(*mutant))).next();
      by_edit[odometer.first_choice()].emplace(hash, *std::move(mutant));
    }
  }
  while (!by_edit.empty()) {
    for (auto& [edit, mutants] : by_edit)
      edited_.push_back(std::move(mutants.extract(mutants.begin()).mapped()));
    std::erase_if(by_edit, [](const auto& entry) { return entry.second.empty(); });
  }
  std::ranges::reverse(edited_);
}

std::optional<Graph> Neighbours::next() {
  while (!edited_.empty()) {
    Graph mutant = std::move(edited_.back());
    edited_.pop_back();
    if (is_usable_(mutant)) return mutant;
  }
  return std::nullopt;
}

std::optional<Graph> mutant_of(const Graph& graph, Choices& choices) try {
  Graph mutant = edited(graph, infer(graph), Edit::Reach::Inside, choices, {});
  validate(mutant);
  return same_graph(graph, mutant) ? std::nullopt : std::optional(std::move(mutant));
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace passproof
