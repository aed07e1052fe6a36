#include "properties/search/matcher.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/eval/parts.h"
#include "core/ir/queries.h"
#include "properties/search/gaps.h"
#include "properties/search/look_alikes.h"
#include "properties/search/relations.h"
#include "properties/search/sampled_run.h"
#include "properties/search/tactics.h"

namespace passproof::search {
namespace {

constexpr size_t kMostCandidates = 3;
/// Contents that more values share, as zeros do in a large graph, point to none of them.
constexpr size_t kMostTellingLookAlikes = 15;
constexpr int kAnyOperation = -1;
constexpr int kLongestNoOp = 4;
/// After a failed match, regions only grow. Beyond this size the match is recorded as a gap.
constexpr size_t kLargestOpenCone = 32;
/// An operator that combines elements adds this to the load of a lemma, and any other adds 1.
constexpr int kLoadOfALayer = 8;
constexpr int kHeaviestOperand = 6;
constexpr int kHeaviestLoad = 20;

bool is_layer(const Node& node) {
  return node.def != nullptr && !node.def->has(kElementwise | kMoves) && !node.is(prim::Shape) &&
         !node.is(prim::Size) && !node.is(prim::Identity) && !node.is(prim::Select);
}

int64_t tests_for_nan(const Frame& frame) {
  return std::ranges::count_if(frame.graph.nodes, [](const Node& node) { return node.is(prim::IsNaN); });
}

/// For each value that is read once, its reader. Else kNone.
std::vector<NodeId> sole_readers_in(const Graph& graph) {
  std::vector<NodeId> readers(graph.values.size(), kNone);
  std::vector<int> reads(graph.values.size());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    for (const ValueId operand : graph.nodes[id].operands) {
      if (operand != kNone) readers[operand] = ++reads[operand] == 1 ? id : kNone;
    }
  }
  return readers;
}

class Matcher {
 public:
  Matcher(Kernel& kernel, const ProofOptions& options, Solver& solver)
      : kernel_(kernel),
        options_(options),
        solver_(solver),
        candidates_(solver, kernel.frame(kBefore).graph.inputs.size()),
        tactics_(kernel, options, options.wants_candidates ? &candidates_ : nullptr) {
    for (const Node& node : kernel.frame(kAfter).graph.nodes) {
      if (node.is_constant() && options.floats == Floats::Real) stored_by_after_.insert(node.payload());
    }
    const std::vector<Output>& outputs = kernel.frame(kAfter).graph.outputs;
    for (size_t position = 0; position < outputs.size(); ++position)
      output_positions_.emplace(outputs[position].value, position);
    for (ValueId input = 0; input < miter_.graph().value_count(); ++input)
      adopt(input, miter_.graph().values[input].name);
  }

  void run(Proof& proof) && {
    place_frames(kBefore);
    for (const ValueId pole : gaps_.empty() ? kernel_.signed_poles() : std::set<ValueId>())
      tactics_.make_total(pole);
    if (gaps_.empty() && kernel_.may_refuse_inputs() && !tactics_.accept_inputs())
      gaps_.push_back({{}, "AFTER refuses input shapes on which BEFORE was not proved undefined"});
    proof.candidates = std::move(candidates_.found);
    if (gaps_.empty()) return;
    if (candidates_.failed_query) solver_.dump(*candidates_.failed_query);
    explain(gaps_, misses_, kernel_, proof);
  }

  std::set<ValueId> admit_what_looks_equal() && {
    admitted_.emplace();
    place_frames(kBefore);
    return *std::move(admitted_);
  }

 private:
  void place_frames(int old_frame) {
    const Frame& before = kernel_.frame(old_frame);
    const Frame& after = kernel_.frame(old_frame + 1);
    for (NodeId id = 0; id < before.graph.node_count(); ++id) place_old(old_frame, id);
    for (NodeId id = 0; id < after.graph.node_count(); ++id) place_new(old_frame + 1, id);
    if (admitted_ && old_frame == kBefore) return;
    for (size_t i = 0; i < before.graph.outputs.size(); ++i) {
      const ValueId output = after.graph.outputs[i].value;
      const Effort effort = old_frame == kBefore ? Effort::Output : Effort::Guess;
      if (tactics_.replace(old_frame + 1, output, before.values[before.graph.outputs[i].value], effort))
        continue;
      gaps_.push_back(
          {unmatched_cone(miter_, after.values[output]),
           fmt::format("for output '{}', {}", before.graph.outputs[i].name, tactics_.obstacle())});
    }
  }

  void place(int number, NodeId id) {
    kernel_.place(number, id);
    if (is_new_constant(kernel_, number, id) && wants_bits(kernel_.frame(number).nodes[id]))
      kernel_.evaluate(number, id);
    const Frame& frame = kernel_.frame(number);
    const Node& node = frame.graph.nodes[id];
    for (int i = 0; frame.nodes[id] != kNone && !node.is(prim::Identity) && !node.is(prim::Select) &&
                    i < node.data_result_count();
         ++i)
      run_.suggest(frame.values[node.results[i]], miter_.node(frame.nodes[id]).results[i]);
  }

  /// A computed constant stays exact only where a fold may need to see what it is made of.
  bool wants_bits(NodeId id) {
    const Node& node = miter_.node(id);
    const bool is_exact = !node.def->has(kRounds) && node.def->parts == nullptr &&
                          std::ranges::all_of(node.operands, [&](ValueId operand) {
                            return operand == kNone || miter_.is_literal(operand);
                          });
    return options_.floats == Floats::Exact || is_exact ||
           std::ranges::any_of(node.results, [&](ValueId result) {
             const Tensor& bits = miter_.fact(result).value;
             return stored_by_after_.contains(bits) || !is_finite(bits) ||
                    !tactics_.regions().can_lower(result, Floats::Real);
           });
  }

  void adopt(ValueId value, const std::string& name) {
    old_by_name_[name].insert(value);
    const Tensor& sample = run_.of(value);
    // A test for NaN looks like any flags that are never set.
    if (sample && !miter_.fact(value).value && !miter_.graph().producer(value).is(prim::IsNaN))
      old_values_.add(kAnyOperation, value);
    if (sample) relations_.offer(value);
  }

  void place_old(int number, NodeId id) {
    const NodeId count = miter_.graph().node_count();
    place(number, id);
    const Frame& frame = kernel_.frame(number);
    const NodeId placed = frame.nodes[id];
    if (placed >= count && miter_.node(placed).is_operator()) {
      if (miter_.node(placed).is(prim::Loop)) {
        old_loops_.push_back(placed);
      } else if (!miter_.node(placed).results.empty()) {
        old_values_.add(miter_.operation(placed), miter_.node(placed).results[0]);
      }
      tactics_.regions().offer(placed);
      if (drops_a_test_for_nan_ && miter_.node(placed).is(prim::IsNaN))
        tactics_.make_total(miter_.node(placed).operands[0]);
    }
    if (frame.graph.nodes[id].attributes.contains(kOpenedMark)) return;
    for (const ValueId result : frame.graph.nodes[id].results) {
      merge_no_op(number, result);
      adopt(frame.values[result], frame.graph.values[result].name);
    }
  }

  /// Without this, every reader of a no-op that AFTER has dropped would need a lemma.
  void merge_no_op(int number, ValueId own) {
    const ValueId value = kernel_.frame(number).values[own];
    const auto is_known = [&](ValueId other) {
      return other == kNone || miter_.fact(other).value || miter_.fact(other).elements;
    };
    const Tensor sample = run_.of(value);
    ValueId earlier = value;
    for (int steps = 0; steps < (sample ? kLongestNoOp : 2) && !is_known(value); ++steps) {
      const Node& node = miter_.graph().producer(earlier);
      const auto source = std::ranges::find_if_not(node.operands, is_known);
      if (source == node.operands.end() || node.def == nullptr || !node.bodies.empty() || has_identity(node))
        break;
      // With no run to go by, only an operator on one value is tried, and a pair that may undo itself.
      if (!sample && (!std::all_of(source + 1, node.operands.end(), is_known) ||
                      node.def != miter_.graph().producer(value).def))
        break;
      earlier = *source;
      if ((!sample || sample == run_.of(earlier)) && miter_.fact(earlier).type == miter_.fact(value).type &&
          tactics_.replace(number, own, earlier, Effort::Glance))
        return;
    }
  }

  void place_new(int number, NodeId id) {
    const Frame& frame = kernel_.frame(number);
    const Node& node = frame.graph.nodes[id];
    // Two layers in a row multiply out to far more than each alone.
    for (const ValueId operand : node.operands) {
      if (operand != kNone && is_layer(node)) relate(number, operand, kHeaviestOperand, Pieces::Too);
    }
    place(number, id);
    if (!node.is_operator()) return;
    if (node.is(prim::IsNaN) && options_.floats == Floats::Real && !miter_.is_old(frame.nodes[id]) &&
        miter_.is_old(miter_.producer(frame.values[node.operands[0]])))
      tactics_.make_total(frame.values[node.operands[0]]);
    if (!miter_.is_old(frame.nodes[id]) && !node.is(prim::Identity) && !is_its_namesake(number, id))
      match_twin(number, id);
    const NodeId placed = frame.nodes[id];
    if (!tactics_.define(number, id, placed)) {
      gaps_.push_back({{placed}, tactics_.obstacle()});
      if (number == kAfter) tactics_.give_up();
      for (const ValueId result : number == kAfter ? node.results : std::vector<ValueId>())
        kernel_.admit(number, result, frame.values[result]);
      return;
    }
    if (node.attributes.contains(kOpenedMark)) return;
    for (const ValueId result : node.results) {
      const ValueId value = frame.values[result];
      if (miter_.is_old(miter_.producer(value)) && (number != kAfter || frame.places[id].guard != kNone))
        merge_no_op(number, result);
      if (!miter_.is_old(miter_.producer(value)) && !miter_.is_literal(value) &&
          !is_left_to_its_reader(number, result))
        merge_by_sample(number, result);
      // A layer's piece of a value is left to its reader, which may join it with the others.
      if (is_layer(node)) relate(number, result, kLoadOfALayer, Pieces::None);
      relate(number, result, kHeaviestLoad, Pieces::Too);
    }
  }

  /// Replaces the value by a view of one of BEFORE, if a lemma that opens it would have this load already.
  void relate(int number, ValueId own, int load, Pieces pieces) {
    const ValueId value = kernel_.frame(number).values[own];
    if (admitted_ || trace_of(value).load < load || misses_.contains(value) || tactics_.is_spent() ||
        !related_.emplace(value, pieces).second)
      return;
    const ValueId view = relations_.view_like(value, anchor_of(value), pieces);
    if (view == kNone || tactics_.replace(number, own, view, Effort::Guess)) return;
    misses_[value] = {relations_.source_of(view), true, tactics_.obstacle()};
  }

  /// The value of BEFORE that has the name of this one of the frame, or kNone. Branches in a row may all use
  /// one name.
  ValueId namesake_of(int number, ValueId own) {
    const Frame& frame = kernel_.frame(number);
    const auto found = old_by_name_.find(frame.graph.values[own].name);
    if (found == old_by_name_.end() || found->first.empty()) return kNone;
    const auto next =
        found->second.upper_bound(frame.values[own] == kNone ? 0 : anchor_of(frame.values[own]));
    return next != found->second.end() ? *next : *found->second.rbegin();
  }

  /// Most rewrites keep the name of their result, and many are plain at a glance. That spares the guessing.
  bool is_its_namesake(int number, NodeId id) {
    const Frame& frame = kernel_.frame(number);
    const Node& node = frame.graph.nodes[id];
    if (node.results.size() != 1 || node.def == nullptr || !node.def->has(kElementwise)) return false;
    const ValueId value = frame.values[node.results[0]];
    const ValueId namesake = namesake_of(number, node.results[0]);
    return namesake != kNone && miter_.producer(value) == frame.nodes[id] &&
           !miter_.fact(value).conditional && run_.may_match(namesake, value) &&
           tactics_.define(number, id, frame.nodes[id]) &&
           tactics_.replace(number, node.results[0], namesake, Effort::Glance);
  }

  /// A small step that a rewrite has put before a value that kept its name, as the Neg in `a + Neg(b)`. If it
  /// equals a value of BEFORE, that is chance, and merging them would hide what it is from the reader's
  /// lemma.
  bool is_left_to_its_reader(int number, ValueId own) {
    if (number != kAfter || admitted_) return false;
    const Frame& frame = kernel_.frame(number);
    const Node& node = frame.graph.producer(own);
    const auto is_named_in_before = [&](ValueId value) { return namesake_of(number, value) != kNone; };
    return node.def != nullptr && node.def->has(kElementwise) && node.def->parts == nullptr &&
           node.operands.size() == 1 && miter_.is_old(miter_.producer(frame.values[node.operands[0]])) &&
           !is_named_in_before(own) && sole_readers_[own] != kNone &&
           std::ranges::any_of(frame.graph.nodes[sole_readers_[own]].results, is_named_in_before);
  }

  /// The way from BEFORE's values to one of the miter.
  struct Trace {
    ValueId anchor = 0;  ///< The latest that it is made from. Its counterpart is likely to follow soon.
    int load = 0;
  };

  Trace trace_of(ValueId value) {
    for (auto next = static_cast<ValueId>(traces_.size()); next <= value; ++next) {
      const Node& source = miter_.graph().producer(next);
      Trace trace;
      for (const ValueId operand : source.operands) {
        if (operand != kNone && !miter_.is_literal(operand) && !miter_.fact(operand).elements)
          trace = {std::max(trace.anchor, traces_[operand].anchor),
                   std::max(trace.load, traces_[operand].load)};
      }
      trace.load += is_layer(source) ? kLoadOfALayer : 1;
      if (!is_float(miter_.fact(next).type.dtype) || miter_.fact(next).value) trace.load = 0;
      traces_.push_back(miter_.is_old(miter_.producer(next)) ? Trace{relations_.source_of(next)} : trace);
    }
    return traces_[value];
  }
  ValueId anchor_of(ValueId value) { return trace_of(value).anchor; }

  /// The nodes of BEFORE that have the same operation, and may have the same first result.
  std::vector<NodeId> look_alike_twins(NodeId id) {
    const ValueId result = miter_.node(id).results[0];
    std::vector<NodeId> twins;
    for (const ValueId other : old_values_.of(miter_.operation(id), result, anchor_of(result)))
      twins.push_back(miter_.producer(other));
    std::ranges::rotate(twins, std::ranges::upper_bound(twins, miter_.producer(anchor_of(result))));
    return twins;
  }

  /// Looks for a node of BEFORE that does the same, to operands that can be proved equal.
  void match_twin(int number, NodeId id) {
    const Frame& frame = kernel_.frame(number);
    const Node node = miter_.node(frame.nodes[id]);
    if (node.results.empty() || miter_.fact(node.results[0]).value || miter_.fact(node.results[0]).elements)
      return;
    const auto own_count = [](const Node& any) {
      return any.operands.size() - (any.is(prim::Loop) ? any.capture_count : 0);
    };
    const auto may_match = [&](ValueId a, ValueId b) {
      if (a == b || a == kNone || b == kNone) return a == b;
      const bool is_settled = miter_.is_old(miter_.producer(a)) && miter_.graph().producer(a).is_operator() &&
                              !miter_.fact(a).value;
      return !(options_.hurries && is_settled) && run_.may_match(a, b);
    };
    std::vector<NodeId> twins = node.is(prim::Loop) ? old_loops_ : look_alike_twins(frame.nodes[id]);
    if (frame.tokens[id] != kNone && frame.tokens[id] < kernel_.frame(kBefore).graph.node_count())
      twins = {kernel_.frame(kBefore).nodes[frame.tokens[id]]};
    std::erase_if(twins, [&](NodeId twin) {
      const Node& other = miter_.node(twin);
      return own_count(other) != own_count(node) || other.results.size() < node.results.size() ||
             !std::equal(node.results.begin(), node.results.end(), other.results.begin(), may_match) ||
             !std::equal(node.operands.begin(), node.operands.begin() + static_cast<int64_t>(own_count(node)),
                         other.operands.begin(), may_match);
    });
    // Where nothing could be run, a twin is most likely to have the same name.
    std::ranges::stable_partition(twins, [&](NodeId twin) {
      return name_of(miter_.node(twin).results[0]) == name_of(node.results[0]);
    });
    twins.resize(std::min(twins.size(), kMostCandidates));
    for (const NodeId twin : twins) {
      const bool is_same = miter_.operation(twin) == miter_.operation(frame.nodes[id]) &&
                           miter_.node(twin).operands.size() == node.operands.size();
      if (is_same && takes_operands_of(number, id, twin, node.operands.size())) return;
      if (node.is(prim::Loop) && takes_operands_of(number, id, twin, own_count(node)) &&
          has_equal_body(number, id, twin))
        return;
    }
  }

  bool takes_operands_of(int number, NodeId id, NodeId twin, size_t count) {
    const Frame& frame = kernel_.frame(number);
    const std::vector<ValueId>& operands = frame.graph.nodes[id].operands;
    const std::vector<ValueId> old_operands = miter_.node(twin).operands;
    std::vector<NodeId> borrowed;
    bool are_equal = true;
    for (size_t slot = 0; are_equal && slot < count; ++slot) {
      if (operands[slot] == kNone || frame.values[operands[slot]] == old_operands[slot]) continue;
      are_equal = tactics_.replace(number, operands[slot], old_operands[slot], Effort::Guess);
      if (are_equal && frame.graph.producer(operands[slot]).is_constant())
        borrowed.push_back(frame.graph.values[operands[slot]].producer);
    }
    if (are_equal) place(number, id);
    // To its other readers, a constant may stand for something else.
    for (const NodeId constant : borrowed) place(number, constant);
    return are_equal;
  }

  bool has_equal_body(int number, NodeId id, NodeId old_loop) {
    const size_t known_gaps = gaps_.size();
    try {
      const ValueId counter = miter_.graph().value_count();
      const int body = kernel_.enter_loops(number, id, old_loop);
      const std::optional<Shape> flag = miter_.fact(counter + 1).type.static_shape();
      if (run_.of(miter_.node(old_loop).results[0]) && flag) {
        run_.suggest(counter, Tensor::scalar(DType::I64, 2));
        run_.suggest(counter + 1,
                     Tensor::of(DType::Bool, *flag, std::vector<double>(element_count(*flag), 1)));
      }
      for (ValueId state = counter + 2; state < miter_.graph().value_count(); ++state)
        run_.suggest(state, miter_.node(old_loop).results[state - counter - 2]);
      place_frames(body);
      gaps_.resize(known_gaps);
      kernel_.leave_loops(body + 1);
      return true;
    } catch (const Rejected&) {
      return false;
    }
  }

  void merge_by_sample(int number, ValueId own) {
    const ValueId value = kernel_.frame(number).values[own];
    std::vector<ValueId> candidates;
    const auto consider = [&](ValueId candidate) {
      if (candidates.size() < kMostCandidates && std::ranges::count(candidates, candidate) == 0 &&
          run_.may_match(candidate, value))
        candidates.push_back(candidate);
    };
    if (const ValueId namesake = namesake_of(number, own); namesake != kNone) consider(namesake);
    const Node& source = miter_.graph().producer(value);
    for (const NodeId twin : source.operands.size() > 1 && source.results.size() == 1 && run_.of(value)
                                 ? look_alike_twins(miter_.producer(value))
                                 : std::vector<NodeId>()) {
      // Of several equal values, the one that is made in the same way has the readers that match next.
      if (miter_.node(twin).operands[0] == source.operands[0]) consider(miter_.node(twin).results[0]);
    }
    std::vector<ValueId> alike =
        run_.of(value) ? old_values_.of(kAnyOperation, value, anchor_of(value)) : std::vector<ValueId>();
    // What follows the anchor is likelier than what a run has settled on before it.
    std::ranges::rotate(alike, std::ranges::lower_bound(alike, anchor_of(value)));
    if (alike.size() > kMostTellingLookAlikes) alike.resize(source.is(prim::Select) ? kMostCandidates : 0);
    std::ranges::for_each(alike, consider);
    // An output would get every tactic in the end anyway.
    const ValueId wanted = number == kAfter && !admitted_ ? old_output_for(own) : kNone;
    for (const ValueId candidate : candidates) {
      if (tactics_.replace(number, own, candidate, candidate == wanted ? Effort::Output : Effort::Guess))
        return;
    }
    if (candidates.empty() || number != kAfter) return;
    if (run_.of(value)) misses_.insert({value, {candidates.front(), false, tactics_.obstacle()}});
    std::set<NodeId> cone = unmatched_cone(miter_, value);
    if (admitted_ ? !run_.of(value) : cone.size() <= kLargestOpenCone) return;
    if (admitted_) admitted_->insert(own);
    gaps_.push_back({std::move(cone), tactics_.obstacle()});
    tactics_.give_up();
    kernel_.admit(number, own, candidates.front());
  }

  ValueId old_output_for(ValueId own) const {
    const auto output = output_positions_.find(own);
    const Frame& before = kernel_.frame(kBefore);
    return output == output_positions_.end() ? kNone
                                             : before.values[before.graph.outputs[output->second].value];
  }

  const std::string& name_of(ValueId value) const { return miter_.graph().values[value].name; }

  Kernel& kernel_;
  const Miter& miter_ = kernel_.miter();
  const ProofOptions& options_;
  Solver& solver_;
  bool drops_a_test_for_nan_ = options_.floats == Floats::Real &&
                               tests_for_nan(kernel_.frame(kAfter)) < tests_for_nan(kernel_.frame(kBefore));
  CandidateInputs candidates_;
  Tactics tactics_;
  SampledRun run_{miter_, options_.sample};
  std::unordered_set<Tensor, TensorHash> stored_by_after_;
  LookAlikes old_values_{run_};  ///< Under the operation that makes them, and under kAnyOperation.
  std::vector<NodeId> old_loops_;
  Relations relations_{kernel_, run_};
  std::set<std::pair<ValueId, Pieces>> related_;
  std::vector<Trace> traces_;
  std::map<ValueId, Miss> misses_;
  const std::vector<NodeId> sole_readers_ = sole_readers_in(kernel_.frame(kAfter).graph);
  std::unordered_map<std::string, std::set<ValueId>> old_by_name_;
  std::map<ValueId, size_t> output_positions_;  ///< Of AFTER.
  std::vector<Gap> gaps_;
  std::optional<std::set<ValueId>> admitted_;  ///< Only when no proof is the aim.
};

}  // namespace

bool is_new_constant(const Kernel& kernel, int number, NodeId id) {
  const Frame& frame = kernel.frame(number);
  const Miter& miter = kernel.miter();
  return frame.nodes[id] != kNone && frame.nodes[id] == kernel.newest() &&
         std::ranges::any_of(frame.graph.nodes[id].results, [&](ValueId result) {
           return miter.fact(frame.values[result]).value && !miter.is_literal(frame.values[result]);
         });
}

void match_by_meaning(Kernel& kernel, const ProofOptions& options, Solver& solver, Proof& proof) {
  Matcher(kernel, options, solver).run(proof);
}

std::set<ValueId> match_what_looks_equal(Kernel& kernel, const ProofOptions& options, Solver& solver) {
  return Matcher(kernel, options, solver).admit_what_looks_equal();
}

}  // namespace passproof::search
