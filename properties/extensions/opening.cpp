#include "properties/extensions/extensions.h"

#include <algorithm>

#include "core/eval/infer.h"
#include "core/eval/parts.h"
#include "core/ir/queries.h"
#include "properties/extensions/masks.h"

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
    std::vector<ValueId> values = add_all(source, add_inputs(source, arguments), "");
    if (extensions_.empty()) return std::nullopt;
    auto [result, numbers] = finish(source, values);
    for (ValueId& value : values) value = numbers[value];
    for (ValueId& value : unguarded_) value = numbers[value];
    return Opened{std::move(result), std::move(values), std::move(extensions_), std::move(unguarded_)};
  }

 private:
  /// Returns where each value went.
  std::vector<ValueId> add_all(const Graph& source, const std::vector<ValueId>& arguments,
                               const std::string& prefix) {
    std::vector<ValueId> values(source.values.size(), kNone);
    for (size_t i = 0; i < arguments.size(); ++i) values[source.inputs[i].value] = arguments[i];
    for (const Node& original : source.nodes) {
      if (original.is_parameter()) continue;
      const NodeId id = add_copy(original, values);
      if (original.is_borrowed) return_if_plain(id);
      std::vector<std::string> names;
      for (size_t i = 0; i < original.results.size(); ++i) {
        const std::string& own = source.values[original.results[i]].name;
        name(node(id).results[i],
             names.emplace_back(prefix + (own.empty() && !prefix.empty() ? original.op : own)));
      }
      const std::vector<ValueId> results =
          original.results.empty() ? original.results : opened_results(id, names[0] + "/");
      for (size_t i = 0; i < results.size(); ++i) {
        values[original.results[i]] = results[i];

        if (producer(results[i]) > id) name(results[i], names[i]);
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
      extensions_.insert("opening");
      return outputs_of(parts(id)->graph(), operands, prefix);
    }
    const ValueId other = opening_.layers ? without_masks(id) : kNone;
    if (other != kNone) extensions_.insert("masks");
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
    if (!loop.is(prim::Loop) || loop.operands[0] == kNone || has_identity(loop) || may_draw(loop) ||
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
    extensions_.insert("opening");
    std::vector<ValueId> arguments = loop.operands;
    if (arguments[1] == kNone) arguments[1] = constant(Tensor::scalar(DType::Bool, 1));
    const int64_t states = std::ssize(arguments) - 2 - loop.capture_count;
    std::vector<std::vector<ValueId>> pieces(loop.results.size() - states);
    for (int64_t turn = 0; turn < fact(loop.operands[0]).value.index(0); ++turn) {
      arguments[0] = constant(Tensor::list({turn}).reshaped({}));
      const std::vector<ValueId> outputs =
          outputs_of(*loop.bodies[0].graph, arguments, fmt::format("{}{}/", prefix, turn));
      std::copy_n(outputs.begin() + 1, states, arguments.begin() + 2);
      for (size_t i = 0; i < pieces.size(); ++i)
        pieces[i].push_back(make(prim::Unsqueeze, {outputs[1 + states + i], constant(Tensor::list({0}))}));
    }
    std::vector results(arguments.begin() + 2, arguments.begin() + 2 + states);
    for (std::vector<ValueId>& stacked : pieces)
      results.push_back(make(prim::Concat, std::move(stacked), {{"axis", 0}}));
    return results;
  }

  Opening opening_;
  std::set<std::string> extensions_;
};

}  // namespace

std::optional<Opened> opened(const Graph& graph, const Facts& arguments, Opening opening,
                             bool assumes_masks) {
  const auto may_open = [&](const Node& node) {
    const bool is_layer = node.is(prim::Softmax) || (node.def != nullptr && node.def->has(kFused));
    return ((opening.layers || opening.quantized) && is_layer) || (opening.loops && node.is(prim::Loop));
  };
  if (std::ranges::none_of(graph.nodes, may_open) || !is_plain(graph)) return std::nullopt;
  return Opener(opening, assumes_masks).run(graph, arguments);
}

}  // namespace passproof::kernel
