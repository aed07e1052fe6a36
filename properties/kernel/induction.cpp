// Induction over a Loop. Two Loops with the same trip count, condition and first states give the same results
// if their bodies agree on any counter, condition and states. The bodies run under a guard of their own,
// since a Loop may run zero times: what does not fail in there may still fail outside.

#include <algorithm>

#include "core/ir/queries.h"
#include "properties/kernel/kernel.h"

namespace passproof::kernel {
int Kernel::enter_loops(int number, NodeId new_loop, NodeId old_miter_loop) {
  const int guard = guard_of(number, new_loop);
  const NodeId placed = frames_[number].nodes[new_loop];
  demand(number % 2 == kAfter && placed != kNone && is_index(old_miter_loop, miter_.graph().nodes.size()) &&
             miter_.is_old(old_miter_loop) && frames_[number].graph.nodes[new_loop].is(prim::Loop),
         "a Loop of each graph is needed");
  const std::array<Node, 2> loops{miter_.node(old_miter_loop), miter_.node(placed)};
  const auto own_operands = [](const Node& loop) {
    return std::span(loop.operands).first(loop.operands.size() - loop.capture_count);
  };
  for (const Node& loop : loops)
    demand(loop.is(prim::Loop) && !has_identity(loop) && !may_draw(loop), "the Loops have effects or draws");
  const Node& first = loops[kBefore];
  demand(std::ranges::equal(own_operands(first), own_operands(loops[kAfter])) &&
             first.results.size() == loops[kAfter].results.size(),
         "the Loops do not start alike");
  demand(is_sure(old_miter_loop, guard) && has_sure_operands(placed, guard),
         "it may fail where BEFORE does not");

  const Type flag =
      first.operands[1] != kNone ? miter_.fact(first.operands[1]).type : Type{DType::Bool, Dims{}};
  std::vector<Type> types{{DType::I64, Dims{}}, flag};
  for (size_t state = 0; state + 2 < own_operands(first).size(); ++state) {
    // Inference gives a state's result the type that holds in every turn, unless it has computed that.
    demand(!miter_.fact(first.results[state]).is_known() && !miter_.fact(first.results[state]).undefined,
           "the Loop is constant");
    Type& type = types.emplace_back(miter_.fact(first.results[state]).type);
    for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
      if ((*type.dims)[axis].has_unknown()) (*type.dims)[axis] = Dim::unknown();
    }
  }
  // That a state stays finite is part of the induction.
  const bool meets_a_pole =
      miter_.has_pole(old_miter_loop) || std::ranges::any_of(first.operands, [&](ValueId operand) {
        return operand != kNone && miter_.lack(operand) == Lack::NanOrPole;
      });
  std::vector<ValueId> shared;
  shared.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    shared.push_back(miter_.add_input(
        "", {types[i]},
        {i >= 2 && miter_.may_be_infinite(first.operands[i]), i >= 2 && miter_.varies(first.operands[i])}));
    if (i >= 2)
      miter_.set_lack(shared[i], meets_a_pole ? Lack::NanOrPole : miter_.lack(first.results[i - 2]));
  }

  const int body = static_cast<int>(frames_.size());
  const int within_loop = guard_within(guard, kNone, body, 0);
  for (const Node& loop : loops) {
    std::vector<ValueId> arguments = shared;
    arguments.insert(arguments.end(), loop.operands.end() - loop.capture_count, loop.operands.end());
    add_frame(*loop.bodies[0].graph, arguments, within_loop);
  }
  frames_.back().loops = {old_miter_loop, new_loop};
  frames_.back().parent = number;
  record({Move::Verb::EnterLoops, {number, new_loop, old_miter_loop}});
  return body;
}

void Kernel::leave_loops(int number) {
  const Frame& after = checked_frame(number);
  demand(after.parent != kNone, "it is no body of a Loop of AFTER");
  const std::string gap = gap_in(number);
  demand(gap.empty(), "in its body, {}", gap);
  const auto argument = [&](size_t i) { return after.values[after.graph.inputs[i].value]; };
  const auto output = [&](size_t i) { return after.values[after.graph.outputs[i].value]; };
  const Node& old_loop = miter_.node(after.loops[kBefore]);
  demand(miter_.fact(output(0)).type == miter_.fact(argument(1)).type, "its condition changes its shape");
  for (size_t i = 2; i + old_loop.capture_count < old_loop.operands.size(); ++i)
    demand(miter_.may_be_infinite(argument(i)) || !miter_.may_be_infinite(output(i - 1)),
           "a state may become infinite");
  // With no turn at all, the shape of what a Loop stacks is the one that inference finds in its body.
  Frame& outer = frames_[after.parent];
  const NodeId new_loop = after.loops[kAfter];
  for (size_t i = old_loop.operands.size() - old_loop.capture_count - 2; i < old_loop.results.size(); ++i) {
    demand(to_string(miter_.fact(old_loop.results[i]).type) ==
               to_string(miter_.fact(miter_.node(outer.nodes[new_loop]).results[i]).type),
           "the Loops' results have different types");
  }
  outer.nodes[new_loop] = after.loops[kBefore];
  for (size_t i = 0; i < old_loop.results.size(); ++i) {
    outer.values[outer.graph.nodes[new_loop].results[i]] = old_loop.results[i];
    outer.is_loose[outer.graph.nodes[new_loop].results[i]] = true;
  }
  record({Move::Verb::LeaveLoops, {number}});
}

}  // namespace passproof::kernel
