// Loop and Scan. Their bodies take [counters,] states, [slices,] captures, and return [a condition,] states
// and pieces, which are stacked.

#include <algorithm>

#include "core/eval/parts.h"
#include "core/prim/families.h"
#include "core/support/limits.h"

namespace passproof {
namespace {

/// Where things are among a body's arguments and outputs.
struct Layout {
  int first_state_argument;
  int first_state_output;
  int states;
};

const Graph& body_of(const OpCall& op, const Layout& layout, size_t argument_count) {
  check(op.node().bodies.size() == 1, "it needs exactly one body");
  const Graph& body = *op.node().bodies[0].graph;
  check(layout.states >= 0 && layout.states <= op.result_count() && body.inputs.size() == argument_count &&
            std::ssize(body.outputs) == layout.first_state_output + op.result_count(),
        "its body's inputs and outputs do not fit its operands and results");
  return body;
}

/// Whether `next` fits what was assumed of a state. Dimensions that were given up before fit anything.
bool is_stable(const Type& assumed, const Type& next, const Type& initial) {
  if (assumed.dtype == DType::Unknown) return true;
  if (next.dtype == DType::Unknown || !assumed.dims) return assumed.dtype == next.dtype;
  if (!next.dims || next.dims->size() != assumed.dims->size()) return false;
  for (size_t axis = 0; axis < next.dims->size(); ++axis) {
    if ((*assumed.dims)[axis] == initial.dims.value_or(Dims{})[axis] &&
        (*assumed.dims)[axis] != (*next.dims)[axis])
      return false;
  }
  return true;
}

/// Widens the states' types until they hold in every iteration. Returns the facts of the body's outputs.
Facts settle(const Graph& body, Facts& arguments, const Layout& layout) {
  const Facts initial = arguments;
  for (int i = 0; i < layout.states; ++i)
    arguments[layout.first_state_argument + i] = {initial[layout.first_state_argument + i].type};
  while (true) {
    Evaluation inference;
    Facts outputs = evaluate_outputs(body, arguments, inference);
    bool stable = true;
    for (int i = 0; i < layout.states; ++i) {
      Type& assumed = arguments[layout.first_state_argument + i].type;
      const Type& next = outputs[layout.first_state_output + i].type;
      check(may_be_equal({assumed.dtype, {}, assumed.is_sequence}, {next.dtype, {}, next.is_sequence}),
            "state {} changes from {} to {}", i, to_string(assumed), to_string(next));
      if (is_stable(assumed, next, initial[layout.first_state_argument + i].type)) continue;
      assumed = either_type(assumed, next);
      stable = false;
    }
    if (stable) return outputs;
  }
}

/// A size that was unknown in one iteration need not be that of another.
Type outside_the_body(Type type) {
  for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
    if ((*type.dims)[axis].has_unknown()) (*type.dims)[axis] = Dim::unknown();
  }
  return type;
}

void infer_results(OpCall& op, const Graph& body, Facts arguments, const Layout& layout,
                   const Dim& iterations, const Ints& piece_axes) {
  op.may_fail();
  const Facts outputs = settle(body, arguments, layout);
  const DType condition = layout.first_state_output > 0 ? outputs[0].type.dtype : DType::Bool;
  check(condition == DType::Bool || condition == DType::Unknown, "its body's condition is {}, not bool",
        to_string(condition));
  for (int i = 0; i < op.result_count(); ++i) {
    const bool is_state = i < layout.states;
    Type type = outside_the_body(
        (is_state ? arguments[layout.first_state_argument + i] : outputs[layout.first_state_output + i])
            .type);
    if (!is_state && type.dims)
      type.dims->insert(
          type.dims->begin() + normalize_axis(piece_axes[i - layout.states], std::ssize(*type.dims) + 1),
          iterations);
    op.result(i) = {std::move(type)};
  }
}

/// Applies one operator to known values.
Fact compute(OpCall& op, std::string_view name, const Facts& operands, Attributes attributes) {
  TypedGraph graph;
  Node node = make_node(name, {}, std::move(attributes));
  for (const Fact& operand : operands) node.operands.push_back(graph.add_input("", operand));
  graph.add(std::move(node), 1, op.evaluation());
  if (!graph.facts.back().is_known()) throw_absence(graph.facts.back().undefined);
  return graph.facts.back();
}

/// Runs a body again and again, carrying the states and collecting the pieces.
class Iteration {
 public:
  Iteration(OpCall& op, const Graph& body, Facts first, const Layout& layout)
      : arguments(std::move(first)),
        op_(op),
        body_(body),
        layout_(layout),
        pieces_(op.result_count() - layout.states) {}

  Facts arguments;

  Facts step() {
    limits().iterations.enforce(++op_.evaluation().iterations);
    const uint64_t outer_turn = op_.evaluation().turn;
    op_.evaluation().turn = (outer_turn + turns_++) * 0x9e3779b97f4a7c15;
    Facts outputs = evaluate_outputs(body_, arguments, op_.evaluation());
    op_.evaluation().turn = outer_turn;
    for (const Fact& output : outputs) {
      if (!output.is_known()) throw_absence(output.undefined);
    }
    const auto states = outputs.begin() + layout_.first_state_output;
    std::copy_n(states, layout_.states, arguments.begin() + layout_.first_state_argument);
    for (int i = 0; i < std::ssize(pieces_); ++i) pieces_[i].push_back(states[layout_.states + i]);
    return outputs;
  }

  void finish(const Ints& axes, const Ints& backwards) {
    // With no piece to go by, the shapes are the inferred ones.
    if (!pieces_.empty() && pieces_[0].empty()) infer_results(op_, body_, arguments, layout_, 0, axes);
    std::copy_n(arguments.begin() + layout_.first_state_argument, layout_.states, op_.results().begin());
    for (int i = 0; i < std::ssize(pieces_); ++i) {
      if (pieces_[i].empty()) {
        op_.out(layout_.states + i);
        continue;
      }
      if (backwards[i] != 0) std::ranges::reverse(pieces_[i]);
      for (Fact& piece : pieces_[i])
        piece = compute(op_, "Unsqueeze", {piece, Fact::of(Tensor::list({axes[i]}))}, {});
      op_.result(layout_.states + i) = compute(op_, "Concat", pieces_[i], {{"axis", axes[i]}});
    }
  }

 private:
  OpCall& op_;
  const Graph& body_;
  Layout layout_;
  std::vector<Facts> pieces_;
  uint64_t turns_ = 0;
};

void loop(OpCall& op) {
  const Layout layout{2, 1, op.operand_count() - 2 - op.node().capture_count};
  Facts arguments{{{DType::I64, Dims{}}}, {{DType::Bool}}};
  for (int slot = 2; slot < op.operand_count(); ++slot) arguments.push_back(op.operand(slot));
  const Graph& body = body_of(op, layout, arguments.size());
  for (const int slot : {0, 1}) {
    if (op.has(slot)) op.require_single(slot);
  }
  const std::optional<Type>& flag = body.values[body.inputs[1].value].declared;
  op.contest(op.has(1) && flag && flag->dims && op.type(1).dims && std::ssize(*flag->dims) != op.rank(1),
             "Loop: the condition has another rank than the body declares"_contested);
  const Ints zeros(op.result_count() - layout.states);
  const auto is_zero = [&](int slot) {
    return op.has(slot) && op.operand(slot).value && op.in(slot).index(0) <= 0;
  };
  for (size_t piece = 1 + layout.states; (is_zero(0) || is_zero(1)) && piece < body.outputs.size(); ++piece) {
    const std::optional<Type>& declared = body.values[body.outputs[piece].value].declared;
    const Contested& point =
        "Loop: there is no turn, and the body does not declare the sizes of a stacked result"_contested;
    op.contest_sizes(!declared || !declared->static_shape(), point);
    op.leave_open(!op.evaluation().running && !(declared && declared->dims), point);
  }
  if (!op.evaluation().running) return infer_results(op, body, arguments, layout, Dim::unknown(), zeros);

  Iteration iteration(op, body, std::move(arguments), layout);
  Fact& condition = iteration.arguments[1] =
      op.has(1) ? op.operand(1) : Fact::of(Tensor::scalar(DType::Bool, 1));
  // Without a condition among the operands, the one that the body returns is ignored.
  for (int64_t trip = 0;
       (!op.has(0) || trip < op.in(0).index(0)) && (!op.has(1) || condition.value.index(0) != 0); ++trip) {
    iteration.arguments[0] = Fact::of(Tensor::list({trip}).reshaped({}));
    condition = iteration.step().front();
    op.require(condition.value.dtype() == DType::Bool && condition.value.size() == 1,
               "the body's condition is not one bool");
    op.contest_sizes(
        !op.has(1) && condition.value.index(0) == 0 && (!op.has(0) || trip + 1 < op.in(0).index(0)),
        "Loop: without a condition ONNX ignores that of the body, and onnxruntime obeys it"_contested);
  }
  iteration.finish(zeros, zeros);
}

Ints one_each(const OpCall& op, std::string_view attribute, int64_t count) {
  const Ints values = op.ints(attribute, Ints(count));
  check(std::ssize(values) == count, "'{}' must have {} entries", attribute, count);
  return values;
}

void scan(OpCall& op) {
  const int64_t scanned = op.integer("num_scan_inputs");
  const int own_operands = op.operand_count() - op.node().capture_count;
  check(scanned >= 1 && scanned <= own_operands, "num_scan_inputs must be from 1 to {}", own_operands);
  const Layout layout{0, 0, own_operands - static_cast<int>(scanned)};
  const Graph& body = body_of(op, layout, op.operand_count());
  const Ints axes = one_each(op, "scan_input_axes", scanned);
  const Ints backwards = one_each(op, "scan_input_directions", scanned);
  const Ints piece_axes = one_each(op, "scan_output_axes", op.result_count() - layout.states);
  const Ints pieces_backwards = one_each(op, "scan_output_directions", std::ssize(piece_axes));

  for (const Ints& directions : {backwards, pieces_backwards})
    check(std::ranges::all_of(directions, [](int64_t way) { return way == 0 || way == 1; }),
          "a direction must be 0 or 1");
  for (int slot = 0; slot < own_operands; ++slot)
    op.contest_if_empty(slot, "Scan: a state or a scanned operand has no elements"_contested);
  Facts arguments;
  for (const Fact* operand : op.operands()) arguments.push_back(*operand);
  Dim length;
  for (int i = 0; i < scanned; ++i) {
    Dims dims = op.dims(layout.states + i);
    const auto axis = dims.begin() + normalize_axis(axes[i], std::ssize(dims));
    length = i == 0 ? *axis : op.require_equal(length, *axis, "the scanned lengths");
    dims.erase(axis);
    arguments[layout.states + i] = {{op.dtype(layout.states + i), std::move(dims)}};
  }
  if (!op.evaluation().running) return infer_results(op, body, arguments, layout, length, piece_axes);

  Iteration iteration(op, body, std::move(arguments), layout);
  for (int64_t step = 0; step < fixed(length); ++step) {
    for (int i = 0; i < scanned; ++i) {
      const Fact position = Fact::of(Tensor::list({backwards[i] != 0 ? -1 - step : step}).reshaped({}));
      iteration.arguments[layout.states + i] =
          compute(op, "Gather", {op.operand(layout.states + i), position}, {{"axis", axes[i]}});
    }
    const Facts outputs = iteration.step();
    for (int i = 0; i < layout.states; ++i)
      op.require_same_dims(op.dims(i), outputs[i].type.dims.value_or(Dims{}),
                           "a state before and after a turn");
  }
  iteration.finish(piece_axes, pieces_backwards);
}

}  // namespace

OpList loop_ops() {
  return {
      {"Loop", "i64?, bool?, all*? -> _*", "", loop, nullptr, kBodies, 1},
      {"Scan", "all* -> _*",
       "num_scan_inputs:int scan_input_axes:ints? scan_input_directions:ints? scan_output_axes:ints? "
       "scan_output_directions:ints?",
       scan, nullptr, kBodies, 9},
  };
}

}  // namespace passproof
