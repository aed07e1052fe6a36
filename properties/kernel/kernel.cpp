#include "properties/kernel/kernel.h"

#include <algorithm>

#include "core/eval/dialect.h"
#include "core/eval/interface.h"
#include "core/eval/least_sizes.h"
#include "core/eval/validate.h"
#include "core/ir/queries.h"
#include "core/prim/structure.h"
#include "properties/kernel/multiplicity.h"
#include "properties/kernel/smt.h"

namespace passproof::kernel {

Kernel::Kernel(const Graph& before, const Graph& after, Question question, Solver& solver, bool records)
    : before_(before), after_(after), question_(std::move(question)), solver_(solver), records_(records) {
  // What a caller can see of memory is settled first, since no extension knows of it.
  const Observed observed = dialect_of(before, after).observe(before, after);
  demand(observed.unmodelled.empty(), "{}", observed.unmodelled);
  demand(observed.change_of_views.empty(), "{}", observed.change_of_views);
  const Graph& old_values = observed.graphs ? (*observed.graphs)[kBefore] : before;
  const Graph& new_values = observed.graphs ? (*observed.graphs)[kAfter] : after;
  if (question_.is_for_every_rank) {
    const std::array<Graph, 2> graphs = with_one_leading_axis(old_values, new_values);
    summary_.extensions.insert("leading-axes");
    start(graphs[kBefore], graphs[kAfter]);
  } else if (question_.erasing) {
    start_without_roundings(old_values, new_values);
  } else {
    start(old_values, new_values);
  }
}

void Kernel::start_without_roundings(const Graph& before, const Graph& after) {
  const auto& [old_erasing, erasing] = question_.erasing.value();
  const Graph plain_before = erased(before, {.grids = old_erasing.grids}).graph;
  Erased plain = erased(after, erasing, originals_in(plain_before));
  summary_.add({.level = Floats::Real,
                .is_without_roundings = true,
                .weights = std::move(plain.checks),
                .extensions = {"erasure"}});
  miter_.is_erased = true;
  // A fold may still show what one of the others stands for.
  for (const Rounding& rounding : plain.roundings) {
    if (rounding.value != kNone && rounding.weight != kNone && !erasing.sources.contains(rounding.weight))
      miter_.weights.push_back(plain.weights[rounding.weight]);
  }
  start(plain_before, plain.graph);
}

void Kernel::start(const Graph& before, const Graph& after) {
  Leniency leniency;
  const std::string change = interface_change(before, after, &leniency);
  demand(change.empty(), "{}", change);
  summary_.sizes = question_.sizes;
  summary_.assumptions = question_.assumptions.flags();
  const Facts sized = inputs_from(question_.least_sizes, before, question_.assumptions, question_.empty_dims);
  const Facts arguments = pinned(sized, question_.sizes);
  accepted_sizes_ = accepted_sizes(after, arguments_for(before, after, arguments));
  accepts_inputs_ = accepted_sizes_.first == accepted_sizes_.second;
  std::vector<ValueId> inputs;
  for (size_t i = 0; i < arguments.size(); ++i) {
    // Inputs are finite, but an initializer that is not overridden is what it is.
    const std::string& name = before.values[before.inputs[i].value].name;
    inputs.push_back(miter_.add_input(name, arguments[i], {!is_finite(before.inputs[i].fallback)}));
    if (question_.assumptions.ranges.contains(name))
      miter_.ranges.emplace(inputs.back(), question_.assumptions.ranges.at(name));
  }
  add_root_frame(before, inputs);
  add_root_frame(after, arguments_for(before, after, inputs));
}

void Kernel::add_root_frame(const Graph& graph, const std::vector<ValueId>& inputs) {
  Facts arguments;
  for (const ValueId input : inputs) arguments.push_back(miter_.fact(input));
  std::optional<Opened> open = opened(graph, arguments, question_.opening, question_.assumptions.masks);
  add_frame(open ? open->graph : graph, inputs, kAlways);
  if (!open) return;
  summary_.add({.level = Floats::Real, .extensions = std::move(open->extensions)});
  for (const ValueId value : open->unguarded) {
    if (value != kNone) frames_.back().unguarded.insert(frames_.back().flattened[value]);
  }
  for (ValueId& value : open->values) value = value == kNone ? kNone : frames_.back().flattened[value];
  frames_.back().flattened = std::move(open->values);
}

void Kernel::add_frame(const Graph& graph, const std::vector<ValueId>& arguments, int outer_guard) {
  Frame& frame = frames_.emplace_back(Frame{flatten(graph)});
  frame.values.assign(frame.graph.values.size(), kNone);
  frame.nodes.assign(frame.graph.nodes.size(), kNone);
  frame.tokens.assign(frame.graph.nodes.size(), kNone);
  frame.is_loose.assign(frame.graph.values.size(), frames_.size() > 2 && frames_.size() % 2 == 0);
  frame.outer_guard = outer_guard;
  for (size_t i = 0; i < arguments.size(); ++i) frame.values[frame.graph.inputs[i].value] = arguments[i];
}

Frame& Kernel::checked_frame(int number) {
  demand(is_index(number, frames_.size()), "there is no such graph");
  return frames_[number];
}

void Kernel::record(Move move) {
  newest_ = kNone;
  if (move.verb != Move::Verb::Place) ++summary_.steps;
  if (records_) moves_.push_back(std::move(move));
}

int Kernel::guard_within(int parent, ValueId selector, int branch, int branch_count) {
  if (parent == kNever) return kNever;
  if (selector != kNone && miter_.is_literal(selector) && miter_.fact(selector).value.size() == 1)
    return static_cast<int>(taken_branch(miter_.fact(selector).value, branch_count)) == branch ? parent
                                                                                               : kNever;
  const auto [entry, is_new] =
      guard_numbers_.try_emplace({parent, selector, branch, branch_count}, guards_.size());
  if (is_new) guards_.push_back(entry->first);
  return entry->second;
}

int Kernel::miter_guard(const Frame& frame, int guard) {
  if (guard == kNone) return frame.outer_guard;
  const Guard& own = frame.guards[guard];
  demand(frame.values[own.selector] != kNone, "a selector has not been placed");
  return guard_within(miter_guard(frame, own.parent), frame.values[own.selector], own.branch,
                      own.branch_count);
}

int Kernel::guard_of(int frame, NodeId id) {
  demand(is_index(id, checked_frame(frame).places.size()), "there is no such node");
  return miter_guard(frames_[frame], frames_[frame].places[id].guard);
}

bool Kernel::is_sure(NodeId id, int guard) const {
  if (guard == kNever || !miter_.node(id).is_operator() ||
      (id < std::ssize(always_sure_) && always_sure_[id]))
    return true;
  for (; guard > kAlways; guard = guards_[guard].parent) {
    if (sure_.contains({id, guard})) return true;
  }
  return false;
}

void Kernel::make_sure(NodeId id, int guard) {
  always_sure_.resize(miter_.graph().nodes.size());
  if (guard == kAlways) always_sure_[id] = true;
  if (guard > kAlways) sure_.emplace(id, guard);
}

bool Kernel::has_sure_operands(NodeId id, int guard) {
  const std::vector<ValueId>& operands = miter_.node(id).operands;
  for (int slot = 0; slot < std::ssize(operands); ++slot) {
    const bool is_branch = slot > 0 && miter_.node(id).is(prim::Select);
    const int needed =
        is_branch ? guard_within(guard, operands[0], slot - 1, static_cast<int>(operands.size()) - 1) : guard;
    if (operands[slot] != kNone && !is_sure(miter_.producer(operands[slot]), needed)) return false;
  }
  return true;
}

/// What a lemma has shown a value to be, or inference knows of its contents, takes its place.
ValueId Kernel::settled(ValueId value, bool takes_bits) {
  if (const auto replaced = replacements_.find(value); replaced != replacements_.end())
    return replaced->second;
  if (!miter_.fact(value).elements && !miter_.fact(value).value) return value;
  const Fact fact = miter_.fact(value);
  const bool is_known = fact.elements || (fact.value && (takes_bits || !is_float(fact.type.dtype)));
  return is_known ? miter_.known(fact, std::string(miter_.graph().values[value].name)) : value;
}

void Kernel::pair(NodeId old_node, NodeId new_node) {
  Frame& after = frames_[kAfter];
  demand(is_index(old_node, frames_[kBefore].tokens.size()) && is_index(new_node, after.tokens.size()),
         "there is no such node");
  demand(same_operation(frames_[kBefore].graph.nodes[old_node], after.graph.nodes[new_node]),
         "the partners differ");
  demand(after.nodes[new_node] == kNone && after.tokens[new_node] == kNone && paired_.insert(old_node).second,
         "a node can have only one partner");
  after.tokens[new_node] = old_node;
  record({Move::Verb::Pair, {old_node, new_node}});
}

void Kernel::place(int number, NodeId id) {
  const int guard = guard_of(number, id);
  Frame& frame = frames_[number];
  const Node& node = frame.graph.nodes[id];
  const bool is_old = number % 2 == kBefore;
  demand(!is_old || frame.nodes[id] == kNone, "a node of BEFORE is placed only once");
  record({Move::Verb::Place, {number, id}});
  if (node.is_parameter()) return;
  std::vector<ValueId> operands = node.operands;
  for (ValueId& operand : operands) {
    demand(operand == kNone || frame.values[operand] != kNone, "an operand has not been placed");
    if (operand != kNone) operand = frame.values[operand];
  }
  const auto is_loose = [&](ValueId value) { return value != kNone && frame.is_loose[value]; };
  for (const ValueId result : node.results)
    frame.is_loose[result] = std::ranges::any_of(node.operands, is_loose);
  for (const ValueId result : std::span(node.results).subspan(node.data_result_count()))
    frame.values[result] = miter_.literal(scratch_fact().value);

  ValueId same = node.is(prim::Identity) ? operands[0] : kNone;
  if (node.is_constant()) same = miter_.literal(node.payload(), frame.graph.values[node.results[0]].name);
  for (int slot = 1; node.is(prim::Select) && slot < std::ssize(operands); ++slot) {
    if (guard_within(kAlways, operands[0], slot - 1, static_cast<int>(operands.size()) - 1) == kAlways)
      same = operands[slot];
  }
  if (same != kNone) {
    frame.values[node.results[0]] = same;
    frame.nodes[id] = miter_.producer(same);
    return;
  }

  // A Dropout that is known not to train draws nothing.
  const Tensor& training =
      node.is(prim::Dropout) && operands.size() > 2 ? miter_.fact(operands[2]).value : Tensor();
  const bool needs_token =
      has_identity(node) && !(training && training.size() == 1 && training.index(0) == 0);
  int& token = frame.tokens[id];
  if (!needs_token || token == kNone)
    token = !needs_token ? kNone : is_old ? id : frames_[kBefore].graph.node_count() + id;
  const NodeId count = miter_.graph().node_count();
  const NodeId placed = frame.nodes[id] = miter_.intern(frame.graph, id, std::move(operands), token);
  if (is_old) miter_.mark_old(placed);
  const auto is_known = [&](ValueId value) { return value == kNone || miter_.fact(value).is_known(); };
  const bool is_computed = !node.results.empty() && token == kNone &&
                           std::ranges::all_of(miter_.node(placed).operands, is_known) &&
                           std::ranges::all_of(miter_.node(placed).results, is_known);
  if (is_old || ((is_computed || node.is(prim::NoOp)) && has_sure_operands(placed, guard)))
    make_sure(placed, guard);
  // AFTER's own constants are the bits that it computes. Where those are rounded, a fold must account for it.
  for (int i = 0; i < node.data_result_count(); ++i) {
    const ValueId result = miter_.node(placed).results[i];
    frame.values[node.results[i]] = settled(result, !miter_.is_old(placed) || evaluated_.contains(placed));
    const bool is_square = !node.is(prim::Mul) || node.operands[0] == node.operands[1];
    if (is_square && miter_.drops_signs(placed)) frame.is_loose[node.results[i]] = false;
    if (is_loose(node.is(prim::Div) ? node.operands[1] : node.results[i]) && miter_.divides(placed) &&
        !miter_.has_arbitrary_scale(node) &&
        (!node.def->has(kElementwise) || sensitivity(number, node.results[i]).is_watched))
      signed_poles_.insert(result);
  }
  if (placed == count) newest_ = placed;
}

// Only before anything reads it: a constant must not be exact for one reader and rounded for another.
void Kernel::evaluate(int number, NodeId id) {
  Frame& frame = checked_frame(number);
  demand(is_index(id, frame.nodes.size()) && newest_ != kNone && frame.nodes[id] == newest_,
         "only a node that has just been made can be evaluated");
  evaluated_.insert(newest_);
  for (int i = 0; i < frame.graph.nodes[id].data_result_count(); ++i)
    frame.values[frame.graph.nodes[id].results[i]] = settled(miter_.node(newest_).results[i], true);
  record({Move::Verb::Evaluate, {number, id}});
}

// A fold takes the constants of a view for BEFORE's. So a view has no others, and is scaled only once.
ValueId Kernel::derive(const Node& step) {
  bool is_view = true;
  for (const ValueId operand : step.operands) {
    demand(is_index(operand, miter_.graph().values.size()) && !scaled_.contains(operand), "no such operand");
    const bool is_whole = miter_.is_literal(operand) && !is_float(miter_.fact(operand).type.dtype);
    is_view = is_view && (is_whole || miter_.is_old(miter_.producer(operand)) ||
                          std::ranges::count(frames_[kBefore].values, operand) > 0);
  }
  record({Move::Verb::Derive, {}, nullptr, std::make_shared<Node>(step)});
  if (step.is_constant()) return miter_.literal(step.payload());
  const bool scales = step.is(prim::Mul) || step.is(prim::Div);
  demand(scales || step.is(prim::Shape) || (step.def != nullptr && step.def->has(kMoves)), "it is no view");
  Graph alone;
  // The token keeps it apart from AFTER's own nodes, whose constants may be folds.
  const NodeId id = miter_.intern(alone, alone.add(step, 1), step.operands, kNone - 1);
  const ValueId result = miter_.node(id).results[0];
  if (scales && is_float(miter_.fact(result).type.dtype)) scaled_.insert(result);
  if (is_view && !miter_.fact(result).value) miter_.mark_old(id);
  return settled(result, true);
}

std::shared_ptr<Lemma> Kernel::state(const Claim& claim) {
  const Frame& frame = checked_frame(claim.frame);
  const size_t value_count = miter_.graph().values.size();
  const size_t node_count = miter_.graph().nodes.size();
  const bool is_equation = claim.topic == Topic::Equal;
  demand(is_index(claim.subject, claim.topic == Topic::Defined ? node_count : value_count) ||
             claim.topic == Topic::Accepts,
         "there is no such subject");
  demand(!is_equation || (is_index(claim.place, frame.values.size()) && frame.values[claim.place] != kNone),
         "the value has not been placed");
  const int guard = is_equation ? guard_of(claim.frame, frame.graph.values[claim.place].producer)
                    : claim.topic == Topic::Defined ? guard_of(claim.frame, claim.place)
                                                    : kAlways;
  for (const NodeId given : claim.givens)
    demand(is_index(given, node_count) && miter_.is_old(given) && is_sure(given, guard) &&
               claim.topic != Topic::Total,
           "a node that may fail is taken as given");
  const bool may_be_real = claim.topic == Topic::Total || (is_equation && claim.frame % 2 == kAfter);
  demand(claim.floats == Floats::Real ? may_be_real : claim.topic != Topic::Total,
         "the claim cannot have this float contract");

  std::shared_ptr<Lemma> lemma(new Lemma(miter_, claim, solver_));
  lemma->guard_ = guard;
  if (is_equation) {
    const ValueId own = frame.values[claim.place];
    demand(is_sure(miter_.producer(own), guard) && is_sure(miter_.producer(claim.subject), guard),
           "it may fail where BEFORE does not");
    const auto [is_watched, is_rigid] =
        claim.floats == Floats::Real ? sensitivity(claim.frame, claim.place) : Sensitivity();
    const bool would_be_rigid = is_watched && miter_.varies(own) && !miter_.varies(claim.subject);
    demand(!(is_rigid || would_be_rigid) || !is_float(miter_.fact(own).type.dtype),
           "it decides a step or a size, so it must be kept bit for bit");
    demand(miter_.is_old(miter_.producer(claim.subject)) || miter_.is_literal(claim.subject),
           "only a value of BEFORE can take its place");
    lemma->description_ = describe(frame.graph, frame.graph.values[claim.place].producer);
    lemma->replaced_ = own;
    lemma->state_equation(claim.subject, own, is_watched);
  } else if (claim.topic == Topic::Defined) {
    demand(has_sure_operands(claim.subject, guard), "an operand may fail where BEFORE does not");
    lemma->description_ = describe(miter_.graph(), claim.subject) + " not to fail";
    lemma->lowering_.requirements(claim.subject, Lowering::Use::Required, lemma->goals_);
  } else if (claim.topic == Topic::Total) {
    lemma->description_ = describe_value(miter_.graph(), claim.subject) + " to have a value";
    lemma->state_total(claim.subject);
  } else {
    lemma->description_ = "the shapes of the inputs";
    lemma->state_equal_sizes(accepted_sizes_.first, accepted_sizes_.second);
  }
  return lemma;
}

void Kernel::use(const std::shared_ptr<Lemma>& lemma) {
  demand(&lemma->miter_ == &miter_, "the lemma is about other graphs");
  if (const Term goal = lemma->open_goal()) throw Rejected("it has not been shown that {}", to_text(goal));
  const Claim& claim = lemma->claim();
  for (const ValueId constant : lemma->lowering_.exact_constants) {
    if (near_their_bits_.contains(constant)) continue;
    Terms terms;
    Lowering exact(miter_, terms, Floats::Real, claim.opened);
    const TermList position = exact.variables(miter_.fact(constant).type.dims.value());
    check_against_bits(exact.at(constant, position), position, miter_.fact(constant).value);
    near_their_bits_.insert(constant);
  }
  if (claim.topic == Topic::Equal) {
    Frame& frame = frames_[claim.frame];
    const bool is_exact = claim.floats == Floats::Exact;
    demand(lemma->summary_.folds == 0 || !frame.is_loose[claim.place] || !miter_.is_literal(lemma->replaced_),
           "a constant is rounded only once");
    if (is_exact && lemma->guard_ == kAlways) replacements_.emplace(lemma->replaced_, claim.subject);
    for (const ValueId value : is_exact&& frame.is_loose[claim.place] ? claim.opened : std::set<ValueId>()) {
      const NodeId id = is_index(value, miter_.graph().values.size()) ? miter_.producer(value) : kNone;
      if (id != kNone && miter_.is_old(id) && miter_.divides(id)) signed_poles_.insert(value);
    }
    frame.values[claim.place] = claim.subject;
    if (!is_exact) frame.is_loose[claim.place] = true;
    summary_.level = std::min(summary_.level, claim.floats);
  }
  if (std::ranges::count(lemma->steps(), Rule::Z3Ieee, &Step::rule) > 0) rests_on_rounding_ = true;
  if (claim.topic == Topic::Defined) make_sure(claim.subject, lemma->guard_);
  if (lemma->lack_ != Lack::NanOrPole && lemma->guard_ == kAlways &&
      lemma->lack_ < miter_.lack(claim.subject))
    miter_.set_lack(claim.subject, miter_.may_be_infinite(claim.subject) ? Lack::Nan : lemma->lack_);
  if (claim.topic == Topic::Accepts) accepts_inputs_ = true;

  summary_.add(lemma->summary_);
  summary_.steps += std::ssize(lemma->steps());
  for (const Query& query : lemma->queries_) solver_.dump(query);
  record({Move::Verb::Use, {}, lemma});
}

void Kernel::admit(int frame, ValueId value, ValueId old_value) {
  is_admitted_ = true;
  frames_.at(frame).values.at(value) = old_value;
  make_sure(miter_.producer(old_value), kAlways);
}

std::string Kernel::gap_in(int number) {
  const Frame& before = frames_[number - 1];
  const Frame& after = frames_[number];
  for (size_t i = 0; i < before.graph.outputs.size(); ++i) {
    const ValueId value = before.values[before.graph.outputs[i].value];
    if (value == kNone || value != after.values[after.graph.outputs[i].value])
      return fmt::format("output '{}' has not been shown to be kept", before.graph.outputs[i].name);
  }
  for (NodeId id = 0; id < after.graph.node_count(); ++id) {
    const Node& node = after.graph.nodes[id];
    if (node.is_parameter()) continue;
    if (after.nodes[id] == kNone || !is_sure(after.nodes[id], guard_of(number, id)))
      return fmt::format("{} in AFTER may fail where BEFORE does not", describe(after.graph, id));
    const int partner = after.tokens[id];
    if (has_effects(node) && is_index(partner, before.nodes.size()) &&
        before.nodes[partner] != after.nodes[id])
      return fmt::format("{} in AFTER has not been shown to have its partner's operands",
                         describe(after.graph, id));
  }
  return "";
}

std::set<ValueId> Kernel::signed_poles() const {
  std::set<ValueId> poles;
  for (ValueId value : summary_.level == Floats::Real ? signed_poles_ : poles) {
    if (replacements_.contains(value)) value = replacements_.at(value);
    if (miter_.is_old(miter_.producer(value))) poles.insert(value);
  }
  for (const Side side : {kBefore, kAfter}) {
    for (const ValueId value : frames_[side].unguarded) poles.insert(frames_[side].values[value]);
  }
  poles.erase(kNone);
  return poles;
}

std::string Kernel::gap() {
  if (is_admitted_) return "a step was left unproved";
  const Frame& before = frames_[kBefore];
  for (NodeId id = 0; id < before.graph.node_count(); ++id) {
    if (before.nodes[id] == kNone && !before.graph.nodes[id].is_parameter())
      return "not all of BEFORE has been placed";
  }
  if (rests_on_rounding_ && summary_.level == Floats::Real)
    return "one step holds only in floats, and another only over the reals";
  for (const ValueId value : signed_poles()) {
    if (miter_.lack(value) == Lack::NanOrPole || miter_.may_be_infinite(value) ||
        !is_float(miter_.fact(value).type.dtype))
      return fmt::format("{} may meet a pole, where the graphs could give different infinities",
                         describe(miter_.graph(), miter_.producer(value)));
  }
  if (may_refuse_inputs()) return "AFTER refuses input shapes on which BEFORE was not shown to fail";
  return gap_in(kAfter);
}

Conclusion Kernel::conclude() {
  Conclusion result{gap()};
  const Frame& before = frames_[kBefore];
  const Frame& after = frames_[kAfter];
  Obligations obligations(solver_);
  result.multiplicity = obligations.same_multisets(before, after, question_.regroups);
  if (result.multiplicity != Answer::Holds) return result;
  result.crosses_twice = question_.regroups && has_double_crossing(after);
  result.order = obligations.same_order(before, after);
  if (!result.gap.empty() || result.crosses_twice || result.order != Answer::Holds) return result;
  const Facts after_facts = validate(after_);
  result.gap = new_refusal(before_, after_, after_facts);
  if (result.gap.empty()) result.gap = dialect_of(after_).doubt_about_loading(before_, after_, after_facts);
  if (!result.gap.empty()) return result;
  if (const auto moved = std::ranges::find_if(summary_.weights, &WeightCheck::moved);
      moved != summary_.weights.end() && !question_.assumptions.moved_weights) {
    result.moved = *moved;
    result.gap = moved->worst;
    return result;
  }
  ProofSummary summary = summary_;
  summary.add({.steps = 1, .queries = obligations.queries()});
  result.theorem = Theorem(std::move(summary));
  return result;
}

}  // namespace passproof::kernel
