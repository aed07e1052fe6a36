#include "harness/campaign/neighbourhoods.h"

#include <algorithm>

#include "core/eval/infer.h"
#include "core/eval/validate.h"
#include "core/ir/queries.h"
#include "core/support/clock.h"
#include "core/support/strings.h"
#include "generators/recipes/draft.h"
#include "generators/reduce/global_edits.h"
#include "generators/reduce/reduce.h"

namespace passproof {
namespace {

// What one edit can show depends on the shapes and the constants that it starts from, so a few starts are
// taken.
constexpr int kStartsForATrait = 3;
constexpr int kStartsForAPattern = 4;
constexpr size_t kOpenAtOnce = 3;
constexpr size_t kMostFiringKept = 1024;
/// One graph in this many is a pair, while single edits are left.
constexpr int kSinglesForAPair = 4;
constexpr int kLargestPattern = 24;
constexpr int64_t kModestElements = 1024;
constexpr int64_t kMostElements = 65536;
constexpr int kMostCallsToCut = 400;

int64_t largest_tensor(const Graph& graph) {
  int64_t largest = 0;
  for (const Fact& fact : infer(graph)) largest = std::max(largest, typical_elements(fact.type));
  return largest;
}

/// A factor of 0 or 1 hides what most edits would show.
Graph with_ordinary_numbers(Graph graph) {
  for (Node& node : graph.nodes) {
    for (auto& [name, attribute] : node.attributes) {
      auto* number = std::get_if<Tensor>(&attribute);
      if (number != nullptr && is_float(number->dtype()) && number->size() == 1 &&
          (number->real(0) == 0 || number->real(0) == 1))
        *number = Tensor::of(number->dtype(), number->shape(), {0.75});
    }
  }
  return graph;
}

}  // namespace

void Neighbourhoods::offer(const Graph& graph, const std::vector<uint64_t>& traits, bool is_neighbour) {
  std::optional<uint64_t> rarest;
  for (const uint64_t trait : traits) {
    if (!rarest || sightings_[trait] < sightings_[*rarest]) rarest = trait;
  }
  const int sightings = rarest ? sightings_[*rarest] : 0;
  if (sightings < (is_neighbour ? 1 : kStartsForATrait)) waiting_.push_back({graph, rarest});
  for (const uint64_t trait : traits)
    sightings_[trait] = std::max(sightings_[trait] + (is_neighbour ? 0 : 1), 1);
  if (!is_neighbour) return;
  if (firing_.size() < kMostFiringKept) firing_.emplace_back();
  firing_[firing_.size() < kMostFiringKept ? firing_.size() - 1
                                           : Random(pairs_left_).next() % kMostFiringKept] = graph;
}

bool Neighbourhoods::shows(const Graph& graph, std::optional<uint64_t> trait) const try {
  validate(graph);
  Attempt attempt;
  const std::optional<Rewrite> rewrite = pass_.apply(pass_.receive(graph, false, {}), call_, attempt);
  return rewrite && rewrite->changed && (!trait || std::ranges::count(rewrite->traits, *trait) > 0);
} catch (const Error&) {
  return false;
}

/// Only operators go, and sizes that are large. A graph of scalars would have no interesting neighbours.
void Neighbourhoods::open(Rewritten rewritten, const Profile& profile) {
  Graph& best = rewritten.graph;
  int calls = 0;
  const auto still_fires = [&](const Graph& candidate) {
    const bool is_smaller = operator_count(candidate) < operator_count(best) ||
                            (largest_tensor(best) > kModestElements && sizes_in(candidate) < sizes_in(best) &&
                             sizes_in(candidate).size() == sizes_in(best).size());
    if ((calls > 0 && !is_smaller) || (++calls, !shows(candidate, rewritten.trait))) return false;
    best = candidate;
    return true;
  };
  if (!pass_.starts_anew)
    reduce(best, still_fires, [&] { return calls > kMostCallsToCut || is_out_of_time(); });
  const std::string pattern = join(best.nodes, " ", [](const Node& node) {
    return node.is_operator() ? fmt::format("{} {} {}", node.op, node.operands.size(), node.attributes.size())
                              : "";
  });
  if (operator_count(best) > kLargestPattern || largest_tensor(best) > kMostElements ||
      ++opened_patterns_[pattern] > kStartsForAPattern)
    return;
  if (const Graph ordinary = with_ordinary_numbers(best);
      !same_graph(ordinary, best) && shows(ordinary, rewritten.trait))
    open_.emplace_back(ordinary, profile);
  open_.emplace_back(best, profile);
  // Where the sizes differ, most edits of an axis give no valid graph.
  const std::vector<int64_t> sizes = sizes_in(best);
  if (sizes.size() < 2 || opened_patterns_[pattern] > 1) return;
  Graph square = without_hints(best);
  for (const int64_t size : sizes) square = with_size_replaced(std::move(square), size, sizes.back(), true);
  if (shows(square, std::nullopt)) open_.emplace_back(square, profile);
}

std::optional<Graph> Neighbourhoods::next(Choices& choices, const Profile& profile) {
  const auto pair = [&]() -> std::optional<Graph> {
    if (firing_.empty() || pairs_left_ <= 0) return std::nullopt;
    --pairs_left_;
    return mutate_graph(choices.one_of(firing_), choices, profile);
  };
  if (choices.pick(kSinglesForAPair) == 0 && !firing_.empty() && pairs_left_ > 0) return pair();
  while ((!open_.empty() || !waiting_.empty()) && !is_out_of_time()) {
    if (open_.size() < kOpenAtOnce && !waiting_.empty()) {
      open(std::move(waiting_.front()), profile);
      waiting_.pop_front();
      continue;
    }
    std::optional<Graph> single = open_.front().next();
    if (single) open_.push_back(std::move(open_.front()));
    open_.pop_front();
    if (!single) continue;
    ++pairs_left_;
    return single;
  }
  return pair();
}

}  // namespace passproof
