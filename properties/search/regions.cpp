#include "properties/search/regions.h"

#include <algorithm>

namespace passproof::search {
namespace {

constexpr int kMostOpened = 64;
constexpr int kMostOpenedNearby = 4;
constexpr int kMostOpenedInCommon = 4;
constexpr size_t kLongList = 8;
constexpr int kFromBoth = 3;
constexpr int kMostStrangeValues = 12;
constexpr size_t kMostGivens = 32;
constexpr size_t kMostCheckers = 4;
constexpr int64_t kLargestNeededSize = 4096;

void add_sizes(const Dim& dim, std::set<std::string>& sizes) {
  for (const Dim::Term& term : dim.terms()) {
    for (const auto& atom : term.factors) {
      if (atom->kind == Dim::Atom::Kind::Symbol || atom->kind == Dim::Atom::Kind::Unknown)
        sizes.insert(atom->key);
      add_sizes(atom->left, sizes);
      add_sizes(atom->right, sizes);
    }
  }
}

std::string symbol_in(const Dim& dim) {
  if (dim.is_constant()) return "";
  const Dim::Atom& atom = *dim.terms()[0].factors[0];
  return atom.kind == Dim::Atom::Kind::Symbol ? atom.name
                                              : symbol_in(atom.left.is_constant() ? atom.right : atom.left);
}

void add_constraints(const Scope& scope, NodeId id, std::vector<Constraint>& found) {
  const Node& node = scope.node(id);
  if (!node.is_operator() || node.results.empty() || !scope.fact(node.results[0]).conditional) return;
  std::ranges::copy(scope.constraints(id), std::back_inserter(found));
  const Scope* parts = scope.parts(id);
  for (NodeId part = 0; parts != nullptr && part < parts->graph().node_count(); ++part)
    add_constraints(*parts, part, found);
}

/// Whether the node can fail on the contents of an operand: the second, unless it is a composite.
bool checks_elements(const Miter& miter, NodeId id) {
  const Node& node = miter.node(id);
  if (node.def == nullptr || node.operands.size() < 2 || node.results.empty()) return false;
  std::vector<Constraint> constraints;
  add_constraints(miter, id, constraints);
  return (node.def->has(kChecksElements) && is_integer(miter.fact(node.results[0]).type.dtype)) ||
         std::ranges::any_of(constraints, &Constraint::is_on_elements);
}

}  // namespace

Sizes needed_sizes(const Miter& miter) {
  Sizes least;
  for (NodeId id = 0; id < miter.graph().node_count(); ++id) {
    std::vector<Constraint> constraints;
    if (miter.is_old(id)) add_constraints(miter, id, constraints);
    for (const Constraint& constraint : constraints) {
      std::set<std::string> keys;
      add_sizes(constraint.a, keys);
      if (constraint.kind != Constraint::Kind::AtLeast || constraint.is_contested ||
          !constraint.b.is_constant() || keys.size() != 1)
        continue;
      const std::string symbol = symbol_in(constraint.a);
      const auto is_too_small = [&](int64_t size) {
        return evaluate(constraint.a, {{symbol, size}}) < constraint.b.constant();
      };
      int64_t size = least.contains(symbol) ? least.at(symbol) : 1;
      while (!symbol.empty() && size < kLargestNeededSize && is_too_small(size)) ++size;
      if (size > 1 && size < kLargestNeededSize) least[symbol] = size;
    }
  }
  return least;
}

bool Regions::can_lower(ValueId value, Floats floats) {
  // A test for NaN gains a lowering once its operand is shown to have a value.
  const bool may_change = miter_.graph().producer(value).is(prim::IsNaN);
  if (const auto known = lowerable_.find({value, floats});
      known != lowerable_.end() && (known->second || !may_change))
    return known->second;
  const std::optional<Dims>& dims = miter_.fact(value).type.dims;
  bool& answer = lowerable_[{value, floats}];
  const Node& source = miter_.graph().producer(value);
  if (!dims || !source.is_operator() || miter_.has_arbitrary_scale(source)) return answer;
  try {
    Terms terms;
    Lowering trial(miter_, terms, floats, {value});
    trial.at(value, trial.variables(*dims));
    answer = true;
  } catch (const Rejected&) {
    answer = false;
  }
  return answer;
}

bool Regions::is_positional(ValueId value) {
  while (std::ssize(positional_) <= value) {
    const Fact& fact = miter_.fact(static_cast<ValueId>(positional_.size()));
    const Node& source = miter_.graph().producer(static_cast<ValueId>(positional_.size()));
    positional_.push_back(
        !is_float(fact.type.dtype) &&
        (fact.value || fact.elements ||
         (source.is_operator() && std::ranges::all_of(source.operands, [&](ValueId operand) {
            return operand == kNone || positional_[operand];
          }))));
  }
  return positional_[value];
}

bool Regions::is_out_of_reach(ValueId value) {
  for (auto next = static_cast<ValueId>(unmatched_depths_.size()); next <= value; ++next) {
    int depth = 0;
    for (const ValueId operand : miter_.graph().producer(next).operands)
      depth = std::max(depth, 1 + (operand == kNone ? 0 : unmatched_depths_[operand]));
    unmatched_depths_.push_back(miter_.is_old(miter_.producer(next)) ? 0 : depth);
  }
  return unmatched_depths_[value] > kMostOpened;
}

bool Regions::are_strangers(ValueId old_value, ValueId own) const {
  std::map<ValueId, int, std::greater<>> frontier{{old_value, 1}};
  frontier[own] |= 2;
  for (int strange = 0, steps = 0; steps < 4 * kMostOpened; ++steps) {
    if (std::ranges::all_of(frontier, [](const auto& entry) { return entry.second == kFromBoth; }))
      return false;
    const auto [value, sides] = *frontier.begin();
    frontier.erase(frontier.begin());
    const Node& source = miter_.graph().producer(value);
    if (sides == 2 && source.is_operator() && miter_.is_old(miter_.producer(value)) &&
        ++strange > kMostStrangeValues)
      return true;
    for (const ValueId operand : source.operands) {
      if (operand != kNone && is_float(miter_.fact(operand).type.dtype) && !miter_.fact(operand).value)
        frontier[operand] |= sides;
    }
  }
  return false;
}

// Values are numbered in topological order. So when the latest is taken, every path to it has been seen.
std::set<ValueId> Regions::between(ValueId a, ValueId b, Reach reach, Floats floats) {
  std::set<ValueId> opened;
  std::map<ValueId, int, std::greater<>> frontier{{a, 1}};
  frontier[b] |= 2;
  std::array<int, 4> room{0, kMostOpened, kMostOpened, reach == Reach::Inputs ? kMostOpened : 0};
  if (reach == Reach::Near) room = {0, kMostOpenedNearby, kMostOpenedNearby, 0};
  if (reach == Reach::Beyond) room[kFromBoth] = kMostOpenedInCommon;
  if (reach == Reach::Far) room[kFromBoth] = 2 * kMostOpenedInCommon;
  while (!frontier.empty()) {
    const auto [value, sides] = *frontier.begin();
    frontier.erase(frontier.begin());
    const Node& source = miter_.graph().producer(value);
    // A constant that BEFORE computes is of no use unless it is seen to be one.
    const bool is_free =
        miter_.fact(value).value || source.is(prim::SequenceConstruct) || source.is(prim::Range) ||
        (reach == Reach::Masks && is_positional(value)) ||
        (reach == Reach::Beyond && (is_positional(value) || miter_.fact(value).type.dtype == DType::Bool));
    if (!source.is(prim::SequenceConstruct) &&
        ((room[sides] == 0 && !is_free) || !can_lower(value, floats)) &&
        !(miter_.fact(value).type.is_sequence && miter_.parts(miter_.producer(value)) != nullptr))
      continue;
    room[sides] -= is_free || room[sides] == 0 ? 0 : 1;
    // The operands of a long list lie side by side, so they make no term deeper.
    if (reach == Reach::Common && source.operands.size() > kLongList)
      room[sides] += static_cast<int>(source.operands.size());
    opened.insert(value);
    if (miter_.fact(value).elements && (reach == Reach::Beyond || reach == Reach::Masks)) continue;
    for (const ValueId operand : source.operands) {
      if (operand != kNone) frontier[operand] |= sides;
    }
  }
  return opened;
}

void Regions::read_offers() {
  for (const NodeId id : std::exchange(unread_, {})) {
    std::vector<Constraint> constraints;
    add_constraints(miter_, id, constraints);
    if (checks_elements(miter_, id)) checkers_.push_back(id);
    for (const Constraint& constraint : constraints) {
      if (!constraint.is_on_sizes()) continue;
      Given given{id};
      add_sizes(constraint.a, given.sizes);
      add_sizes(constraint.b, given.sizes);
      givens_[fmt::format("{} {} {}", static_cast<int>(constraint.kind), constraint.a.key(),
                          constraint.b.key())]
          .push_back(std::move(given));
    }
  }
}

void Regions::add_givens(Claim& claim, NodeId place, const std::vector<ValueId>& values) {
  std::set<std::string> sizes;
  for (const ValueId value : values) {
    if (value == kNone) continue;
    const Fact& fact = miter_.fact(value);
    for (const Dim& dim : fact.type.dims.value_or(Dims{})) add_sizes(dim, sizes);
    for (const Dim& dim : fact.elements ? *fact.elements : Dims()) add_sizes(dim, sizes);
  }
  if (sizes.empty()) return;
  read_offers();
  // The second round reaches the sizes that the first has tied to these.
  for (int round = 0; round < 2; ++round) {
    for (const auto& [key, candidates] : givens_) {
      const auto given = std::ranges::find_if(candidates, [&](const Given& candidate) {
        return kernel_.is_sure(candidate.node, claim.frame, place);
      });
      const auto is_of_interest = [&](const std::string& size) { return sizes.contains(size); };
      if (given == candidates.end() || claim.givens.size() >= kMostGivens ||
          std::ranges::count(claim.givens, given->node) > 0 ||
          !(round == 0 ? std::ranges::all_of(given->sizes, is_of_interest)
                       : std::ranges::any_of(given->sizes, is_of_interest)))
        continue;
      claim.givens.push_back(given->node);
    }
  }
}

/// Those of them that can be lowered are added to `passed`.
std::set<ValueId> Regions::origins_of_indices(NodeId checker, std::set<ValueId>& passed) {
  const Node& node = miter_.node(checker);
  std::set<ValueId> origins;
  const bool is_composite = node.def->parts != nullptr;
  std::deque<ValueId> pending(node.operands.begin() + (is_composite ? 0 : 1),
                              is_composite ? node.operands.end() : node.operands.begin() + 2);
  for (; !pending.empty() && origins.size() < kMostOpened; pending.pop_front()) {
    const ValueId value = pending.front();
    if (value == kNone || miter_.is_literal(value) || is_float(miter_.fact(value).type.dtype) ||
        miter_.fact(value).elements || !origins.insert(value).second)
      continue;
    // Its range is known without that.
    const Node& source = miter_.graph().producer(value);
    if (source.is(prim::ArgMax) || source.is(prim::ArgMin) || source.is(prim::TopK) ||
        !can_lower(value, Floats::Exact))
      continue;
    passed.insert(value);
    std::ranges::copy(source.operands, std::back_inserter(pending));
  }
  return origins;
}

void Regions::add_checks(Claim& claim) {
  if (!checks_elements(miter_, claim.subject)) return;
  read_offers();
  const std::set<ValueId> origins = origins_of_indices(claim.subject, claim.opened);
  // The more of the way a node shares, the more likely it checks the same.
  std::multimap<int64_t, std::pair<NodeId, std::set<ValueId>>, std::greater<>> related;
  for (const NodeId checker : checkers_) {
    std::set<ValueId> passed;
    const std::set<ValueId> others = origins_of_indices(checker, passed);
    const int64_t shared =
        std::ranges::count_if(others, [&](ValueId value) { return origins.contains(value); });
    if (shared > 0 && kernel_.is_sure(checker, claim.frame, claim.place))
      related.insert({2 * shared - std::ssize(others), {checker, std::move(passed)}});
  }
  for (auto& [likeness, checker] : related) {
    if (claim.givens.size() == kMostCheckers) break;
    claim.givens.push_back(checker.first);
    claim.opened.merge(checker.second);
  }
  // An index may also be computed from floats.
  for (const ValueId origin : origins) {
    if (miter_.graph().producer(origin).is(prim::Cast))
      claim.opened.merge(between(origin, origin, Reach::Inputs, Floats::Exact));
  }
}

}  // namespace passproof::search
