#include "generators/mutate/mutate.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ops/validate.h"
#include "generators/dialect.h"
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

const Edit& any_edit(Edit::Reach reach, Choices& choices) {
  static const std::vector<Edit> edits = [] {
    std::vector<Edit> all = value_edits();
    std::ranges::copy(wiring_edits(), std::back_inserter(all));
    return all;
  }();
  std::vector<const Edit*> tickets;
  for (const Edit& edit : edits) {
    if (edit.reach <= reach) tickets.insert(tickets.end(), choices.is_exhaustive() ? 1 : edit.weight, &edit);
  }
  return *choices.one_of(tickets);
}

bool is_target(const Node& node, Edit::Target target) {
  return target == Edit::Target::Operator   ? node.is_operator() && node.def != nullptr
         : target == Edit::Target::Constant ? node.is_constant()
                                            : node.is("Input");
}

/// What a mutant may not have more of than its parent.
struct Burden {
  int64_t faults = 0;
  int64_t elements = kUsualElements;

  Burden(const Graph& graph, const Facts& facts, const Dialect* dialect)
      : faults(dialect != nullptr ? dialect->faults(graph, facts) : 0) {
    for (const Node& node : graph.nodes) faults += may_divide_by_zero(graph, node, facts) ? 1 : 0;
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

  std::optional<Graph> mutant(Edit::Reach reach, Choices& choices, bool must_be_finite) const try {
    Graph graph = without_unread_sources(edited(graph_, facts_, reach, choices, profile_));
    if (same_graph(graph, graph_, Names::Ignore) && input_facts_agree(graph)) return std::nullopt;
    const Burden burden(graph, validate(graph), dialect_);
    if (burden.faults > burden_.faults || burden.elements > 2 * burden_.elements) return std::nullopt;
    const InputHints no_hints;
    const std::optional<Sample> sample = InputFinder(graph, no_hints, 0).next();
    const bool is_usable =
        sample && (!must_be_finite || std::ranges::all_of(sample->result.outputs, is_finite, &Fact::value));
    return is_usable ? std::optional(std::move(graph)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }

 private:
  bool input_facts_agree(const Graph& graph) const {
    return std::ranges::equal(input_facts(graph), input_facts(graph_), {}, &Fact::type, &Fact::type);
  }

  const Graph graph_;
  const Profile& profile_;
  const Facts facts_ = infer(graph_);
  const Dialect* dialect_ = dialect_of(graph_);
  const Burden burden_{graph_, facts_, dialect_};
};

}  // namespace

Graph edited(Graph graph, const Facts& facts, Edit::Reach reach, Choices& choices, const Profile& profile) {
  const Edit& edit = any_edit(reach, choices);
  std::vector<NodeId> targets;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (edit.target == Edit::Target::Whole ? id == 0 : is_target(graph.nodes[id], edit.target))
      targets.push_back(id);
  }
  require(!targets.empty());
  EditSite site{graph, facts, choices.one_of(targets), choices, profile};
  edit.apply(site);
  return compact(std::move(graph));
}

Graph mutate_graph(const Graph& graph, Choices& choices, const Profile& profile) {
  const Parent parent(graph, profile);
  for (int tries = 0; tries < kMutationTries; ++tries) {
    std::optional<Graph> mutant = parent.mutant(Edit::Reach::Recipes, choices, tries < kStrictTries);
    if (!mutant) continue;
    if (!profile.mix) decorate(*mutant, choices);
    return *std::move(mutant);
  }
  return graph;
}

std::optional<Graph> mutant_of(const Graph& graph, Choices& choices) try {
  Graph mutant = edited(graph, infer(graph), Edit::Reach::Inside, choices, {});
  validate(mutant);
  return same_graph(graph, mutant) ? std::nullopt : std::optional(std::move(mutant));
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace passproof
