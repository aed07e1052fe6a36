#include "properties/search/prove.h"

#include "core/eval/least_sizes.h"
#include "properties/certificate/certificate.h"
#include "properties/search/matcher.h"
#include "properties/search/partners.h"
#include "properties/search/regions.h"

namespace passproof {
namespace {

using namespace search;

/// Most rewrites need no lemma, and then no run either.
void place_by_structure(Kernel& kernel) {
  for (const Side side : {kBefore, kAfter}) {
    for (NodeId id = 0; id < kernel.frame(side).graph.node_count(); ++id) {
      kernel.place(side, id);
      if (is_new_constant(kernel, side, id)) kernel.evaluate(side, id);
    }
  }
}

Sizes least_sizes_for(const Kernel& kernel, const Question& question) {
  Sizes least = needed_sizes(kernel.miter());
  std::erase_if(least, [&](const auto& entry) {
    return !fails_below(kernel.frame(kBefore).graph, question.assumptions, question.empty_dims, entry.first,
                        entry.second);
  });
  return least;
}

/// Loops that both graphs have are better proved by induction.
Opening opening_for(const Graph& before, const Graph& after, const ProofOptions& options) {
  const auto loops = [](const Graph& graph) {
    return std::ranges::count_if(graph.nodes, [](const Node& node) { return node.is(prim::Loop); });
  };
  const bool is_allowed = options.floats == Floats::Real && !options.regroups;
  return {.layers = is_allowed, .loops = is_allowed && loops(before) != loops(after)};
}

}  // namespace

Proof prove(const Graph& before, const Graph& after, const ProofOptions& options, Solver& solver) try {
  Question question{options.empty_dims, options.sizes, options.regroups, options.assumptions};
  question.is_for_every_rank = options.is_for_every_rank;
  question.erasing = options.erasing;
  Proof proof;
  std::optional<Kernel> kernel(std::in_place, before, after, question, solver, options.wants_certificate);
  const bool partners_are_certain = pair_partners(*kernel);
  place_by_structure(*kernel);
  if (!kernel->gap().empty()) {
    question.opening = opening_for(before, after, options);
    question.least_sizes = least_sizes_for(*kernel, question);
    kernel.emplace(before, after, question, solver, options.wants_certificate);
    pair_partners(*kernel);
    match_by_meaning(*kernel, options, solver, proof);
  }
  Conclusion conclusion = kernel->conclude();
  if (!conclusion.gap.empty())
    proof.outputs = {Answer::Fails, proof.outputs.reason.empty() ? conclusion.gap : proof.outputs.reason};
  proof.multiplicity = explain_multiplicity(*kernel, conclusion, options.regroups, partners_are_certain);
  proof.theorem = std::move(conclusion.theorem);
  proof.moved = std::move(conclusion.moved);
  if (proof.theorem && options.wants_certificate)
    proof.certificate = write_certificate(*kernel, question, before, after);
  return proof;
} catch (const Error& error) {
  // Better facts about its operands may show a node to be invalid, or a size to overflow.
  return {.outputs = {Answer::Fails, error.what()}};
}

Matches find_matches(const Graph& before, const Graph& after, const ProofOptions& options,
                     Solver& solver) try {
  Question question{
      .empty_dims = options.empty_dims, .sizes = options.sizes, .assumptions = options.assumptions};
  Kernel plain(before, after, question, solver);
  for (NodeId id = 0; id < plain.frame(kBefore).graph.node_count(); ++id) plain.place(kBefore, id);
  question.least_sizes = least_sizes_for(plain, question);
  question.opening = opening_for(before, after, options);
  Kernel kernel(before, after, question, solver);
  pair_partners(kernel);
  const std::set<ValueId> unproved = match_what_looks_equal(kernel, options, solver);
  Matches matches;
  for (const Side side : {kBefore, kAfter}) {
    const Frame& frame = kernel.frame(side);
    for (const ValueId value : frame.flattened) {
      if (side == kAfter && unproved.contains(value))
        matches.unproved.push_back(static_cast<ValueId>(matches.classes[side].size()));
      matches.classes[side].push_back(value == kNone ? kNone : frame.values[value]);
    }
  }
  return matches;
} catch (const Error&) {
  return {};
}

}  // namespace passproof
