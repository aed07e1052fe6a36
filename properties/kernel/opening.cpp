#include "properties/kernel/opening.h"

#include <algorithm>

#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/ops/infer.h"
#include "properties/kernel/masks.h"

namespace passproof::kernel {
namespace {

constexpr int64_t kMostUnrolledTurns = 16;

bool is_plain(const Graph& graph) {
  return std::ranges::all_of(
      graph.nodes, [](const Node& node) { return node.control.empty() && node.scratch_count == 0; });
}

class Opener : MaskSplitter {
 public:
  Opener(Opening opening, bool assumes_masks) : MaskSplitter(assumes_masks), opening_(opening) {}

  std::optional<Opened> run(const Graph& source, const Facts& arguments) && {
    std::vector<ValueId> inputs;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Input& input = source.inputs[i];
      inputs.push_back(typed_.add_input(source.values[input.value].name, arguments[i]));
      typed_.graph.values[inputs[i]].declared = source.values[input.value].declared;
      (typed_.graph.inputs[i] = input).value = inputs[i];
      infinite_inputs_[inputs[i]] = !is_finite(input.fallback);
    }
    std::vector<ValueId> values = add_all(source, inputs, "");
    if (!is_changed_) return std::nullopt;
    Graph& result = typed_.graph;
    result.opset = source.opset;
    result.outputs = source.outputs;
    for (Output& output : result.outputs) output.value = values[output.value];
    // Nodes keep their order, and so do values.
    const std::vector<bool> removed = unread_replaced_nodes();
    std::vector<ValueId> kept(result.values.size(), kNone);
    for (ValueId value = 0, next = 0; value < result.value_count(); ++value)
      kept[value] = removed[producer(value)] ? kNone : next++;
    for (ValueId& value : values) value = kept[value];
    return Opened{compact(std::move(result), removed), std::move(values)};
  }

 private:
  std::vector<bool> unread_replaced_nodes() const {
    std::vector<bool> removed(graph().nodes.size());
    for (const NodeId id : replaced_) removed[id] = true;
    for (const Output& output : graph().outputs) removed[producer(output.value)] = false;
    for (NodeId id = graph().node_count() - 1; id >= 0; --id) {
      for (const ValueId operand : node(id).operands) {
        if (operand != kNone && !removed[id]) removed[producer(operand)] = false;
      }
    }
    return removed;
  }

  /// Returns where each value went.
  std::vector<ValueId> add_all(const Graph& source, const std::vector<ValueId>& arguments,
                               const std::string& prefix) {
    std::vector<ValueId> values(source.values.size(), kNone);
    for (size_t i = 0; i < arguments.size(); ++i) values[source.inputs[i].value] = arguments[i];
    for (const Node& original : source.nodes) {
      if (original.is_parameter()) continue;
      Node copy = original;
      copy.results.clear();
      for (ValueId& operand : copy.operands) operand = operand == kNone ? kNone : values[operand];
      const NodeId id = typed_.add(std::move(copy), original.data_result_count());
      if (original.is_borrowed) return_if_plain(id);
      std::vector<std::string> names;
      for (size_t i = 0; i < original.results.size(); ++i) {
        const std::string& own = source.values[original.results[i]].name;
        typed_.graph.values[node(id).results[i]].name =
            names.emplace_back(prefix + (own.empty() && !prefix.empty() ? original.op : own));
      }
      const std::vector<ValueId> results =
          original.results.empty() ? original.results : opened_results(id, names[0] + "/");
      for (size_t i = 0; i < results.size(); ++i) {
        values[original.results[i]] = results[i];
        is_changed_ = is_changed_ || producer(results[i]) != id;
        if (producer(results[i]) > id) typed_.graph.values[results[i]].name = names[i];
      }
    }
    return values;
  }

  /// A part that asks no more and no less than the operator itself can meet its like in the other graph.
  void return_if_plain(NodeId id) {
    Node& part = typed_.graph.nodes[id];
    if (part.def == nullptr || part.def->has(kUnchecked | kFused) || part.results.empty() ||
        !part.bodies.empty())
      return;
    const Fact& own = fact(part.results[0]);
    // The constraints of a composite's own parts are not counted here.
    if (part.def->parts != nullptr && own.conditional) return;
    const size_t constraint_count = constraints(id).size();
    part.is_borrowed = false;
    try {
      Evaluation evaluation;
      const Fact plain = apply(graph(), id, typed_.facts, evaluation).front();
      part.is_borrowed = evaluation.first_contested || plain.undefined || own.undefined ||
                         plain.conditional != own.conditional || constraints(id).size() != constraint_count;
    } catch (const InvalidGraph&) {
      part.is_borrowed = true;
    }
  }

  std::vector<ValueId> outputs_of(const Graph& source, const std::vector<ValueId>& arguments,
                                  const std::string& prefix) {
    const std::vector<ValueId> values = add_all(source, arguments, prefix);
    std::vector<ValueId> outputs;
    outputs.reserve(source.outputs.size());
    for (const Output& output : source.outputs) outputs.push_back(values[output.value]);
    return outputs;
  }

  std::vector<ValueId> opened_results(NodeId id, const std::string& prefix) {
    if (opening_.loops && can_unroll(id)) return unrolled(id, prefix);
    const auto is_narrow = [&](ValueId value) {
      return value != kNone && bit_width(fact(value).type.dtype) <= 8 &&
             fact(value).type.dtype != DType::Bool;
    };
    const bool is_quantized = opening_.quantized && (std::ranges::any_of(node(id).operands, is_narrow) ||
                                                     is_narrow(node(id).results[0]));
    if ((opening_.layers || is_quantized) && can_inline(id)) {
      std::vector<ValueId> operands = node(id).operands;
      std::erase(operands, kNone);
      if (constraints(id).empty()) replaced_.insert(id);
      typed_.graph.nodes[id].attributes.emplace(kOpenedMark, 1);
      return outputs_of(parts(id)->graph(), operands, prefix);
    }
    const ValueId other = opening_.layers ? without_masks(id) : kNone;
    return other == kNone ? node(id).results : std::vector{other};
  }

  /// A number of the definition that its tensor's type does not hold would be rounded on the way.
  bool can_inline(NodeId id) const {
    const Scope* inner = node(id).def != nullptr && node(id).def->has(kFused) ? parts(id) : nullptr;
    for (ValueId part = 0; inner != nullptr && part < inner->graph().value_count(); ++part) {
      if (const std::optional<double> number = inner->unrounded(part);
          number && *number != inner->fact(part).value.real(0))
        return false;
    }
    return inner != nullptr;
  }

  /// It makes all its turns, whatever its states hold.
  bool can_unroll(NodeId id) const {
    const Node& loop = node(id);
    if (!loop.is("Loop") || loop.operands[0] == kNone || has_identity(loop) || may_draw(loop) ||
        fact(loop.results[0]).undefined)
      return false;
    const auto is_true = [](const Tensor& flag) {
      return flag.dtype() == DType::Bool && flag.size() == 1 && flag.index(0) != 0;
    };
    const Tensor& turns = fact(loop.operands[0]).value;
    const Tensor condition =
        loop.operands[1] == kNone ? Tensor::scalar(DType::Bool, 1) : fact(loop.operands[1]).value;
    if (turns.size() != 1 || turns.index(0) < 1 || turns.index(0) > kMostUnrolledTurns || !is_true(condition))
      return false;
    Facts arguments{{{DType::I64, Dims{}}}, Fact::of(condition)};
    for (const ValueId operand : std::span(loop.operands).subspan(2))
      arguments.push_back({{fact(operand).type.dtype, std::nullopt, fact(operand).type.is_sequence}});
    const Graph& body = *loop.bodies[0].graph;
    return is_plain(body) && infer(body, arguments)[body.outputs[0].value].value == condition;
  }

  std::vector<ValueId> unrolled(NodeId id, const std::string& prefix) {
    const Node loop = node(id);
    replaced_.insert(id);
    std::vector<ValueId> arguments = loop.operands;
    if (arguments[1] == kNone) arguments[1] = typed_.add_constant(Tensor::scalar(DType::Bool, 1));
    const int64_t states = std::ssize(arguments) - 2 - loop.capture_count;
    std::vector<std::vector<ValueId>> pieces(loop.results.size() - states);
    for (int64_t turn = 0; turn < fact(loop.operands[0]).value.index(0); ++turn) {
      arguments[0] = typed_.add_constant(Tensor::list({turn}).reshaped({}));
      const std::vector<ValueId> outputs =
          outputs_of(*loop.bodies[0].graph, arguments, fmt::format("{}{}/", prefix, turn));
      std::copy_n(outputs.begin() + 1, states, arguments.begin() + 2);
      for (size_t i = 0; i < pieces.size(); ++i)
        pieces[i].push_back(
            make("Unsqueeze", {outputs[1 + states + i], typed_.add_constant(Tensor::list({0}))}));
    }
    std::vector results(arguments.begin() + 2, arguments.begin() + 2 + states);
    for (std::vector<ValueId>& stacked : pieces)
      results.push_back(make("Concat", std::move(stacked), {{"axis", 0}}));
    return results;
  }

  Opening opening_;
  bool is_changed_ = false;
};

}  // namespace

bool may_draw(const Node& node) {
  const bool is_inert = node.is("Dropout") && node.operands.size() < 3;
  return (node.def != nullptr && node.def->draws != nullptr && !is_inert) ||
         std::ranges::any_of(
             node.bodies, [](const Body& body) { return std::ranges::any_of(body.graph->nodes, may_draw); });
}

std::optional<Opened> opened(const Graph& graph, const Facts& arguments, Opening opening,
                             bool assumes_masks) {
  const auto may_open = [&](const Node& node) {
    const bool is_layer = node.is("Softmax") || (node.def != nullptr && node.def->has(kFused));
    return ((opening.layers || opening.quantized) && is_layer) || (opening.loops && node.is("Loop"));
  };
  if (std::ranges::none_of(graph.nodes, may_open) || !is_plain(graph)) return std::nullopt;
  return Opener(opening, assumes_masks).run(graph, arguments);
}

}  // namespace passproof::kernel
