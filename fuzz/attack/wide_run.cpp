// Inference on each node gives its shapes, its failures and its integers. This file adds bodies, composites,
// casts and constants, which is where the contract has something to say.

#include "fuzz/attack/wide_run.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "core/eval/parts.h"
#include "core/ir/queries.h"

namespace passproof::soundness {
namespace {

constexpr int kFoldPlaces = 64;
constexpr int64_t kMostWork = 20'000;
constexpr int64_t kWorkPerNode = 16;

/// The composite whose parts are being run.
struct Enclosure {
  DType dtype = DType::Unknown;  ///< Its narrowest float type.
  std::vector<double> new_attributes;
};

template <class Function>
WideValue mapped(const WideValue& value, DType dtype, Function function) {
  Intervals elements(value.reals->size());
  std::ranges::transform(*value.reals, elements.begin(), function);
  return WideValue::of(dtype, value.shape(), std::move(elements));
}

bool is_widening(DType from, DType to) { return !is_float(from) || byte_width(to) > byte_width(from); }

WideValue converted(const WideValue& value, DType to, bool may_be_skipped) {
  const DType from = value.dtype();
  if (!value.reals) {
    Intervals elements;
    for (int64_t i = 0; i < value.fact.value.size(); ++i)
      elements.push_back(perhaps_rounded(Interval::of_integer(value.fact.value.integer(i)), to));
    return WideValue::of(to, value.shape(), std::move(elements));
  }
  return mapped(value, to, [&](const Interval& x) {
    if (to == DType::Bool) return Interval(order(x, Interval()) != 0 ? 1 : 0);
    if (!is_float(to)) return unary_function(x.lower() < 0 && x.upper() < 1 ? "Ceil" : "Floor")(x);
    if (to == from || is_widening(from, to)) return x;
    return may_be_skipped ? hull(x, rounded(x, to)) : rounded(x, to);
  });
}

WideValue stacked(const WideValues& pieces) {
  if (pieces.empty()) throw Unsupported("runtimes disagree on the shape of no pieces");
  Shape shape = pieces[0].shape();
  Intervals elements;
  for (const WideValue& piece : pieces) {
    OpCall::require(piece.shape() == shape, "a Loop's pieces differ in shape");
    const WideValue real = piece.reals ? piece : converted(piece, DType::F64, false);
    elements.insert(elements.end(), real.reals->begin(), real.reals->end());
  }
  shape.insert(shape.begin(), std::ssize(pieces));
  WideValue result = WideValue::of(pieces[0].dtype(), shape, std::move(elements));
  result.is_constant = std::ranges::all_of(pieces, &WideValue::is_constant);
  result.is_widened = std::ranges::any_of(pieces, &WideValue::is_widened);
  return result;
}

bool is_true(const WideValue& condition) {
  OpCall::require(condition.fact.value.size() == 1, "a condition is not one element");
  return condition.fact.value.integer(0) != 0;
}

class WideRunner {
 public:
  WideRunner(const StoredFloats* original, WideRun& run) : original_(original), run_(run) {}

  WideValues outputs_of(const Graph& graph, const WideValues& arguments,
                        const Enclosure* enclosure = nullptr) {
    WideValues values(graph.values.size());
    Facts facts(graph.values.size());
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      const Node& node = graph.nodes[id];
      if (node.def == nullptr || node.def->has(kEffect | kState) || node.scratch_count > 0)
        throw Unsupported("the judge does not run {}", node.op);
      WideCall call{node};
      for (const ValueId operand : node.operands)
        call.operands.push_back(operand == kNone ? nullptr : &values[operand]);
      WideValues results;
      if (node.is_parameter()) {
        results = {arguments.at(parent_slot(graph, id))};
      } else if (node.is_constant()) {
        results = {stored(graph.values[node.results[0]].name, node.payload(), enclosure)};
      } else if (!node.bodies.empty()) {
        results = node.is(prim::Loop) ? loop(call) : branch(call);
      } else {
        call.inferred = inferred(graph, id, facts);
        results = operate(call, enclosure);
      }
      for (size_t i = 0; i < node.results.size(); ++i) {
        facts[node.results[i]] = results.at(i).fact;
        values[node.results[i]] = std::move(results[i]);
      }
    }
    WideValues outputs;
    for (const Output& output : graph.outputs) outputs.push_back(values[output.value]);
    return outputs;
  }

 private:
  void spend(int64_t work) {
    run_.work += std::min(work, kMostWork + 1);
    if (run_.work > kMostWork) throw Unsupported("too much work for the judge");
  }

  Facts inferred(const Graph& graph, NodeId id, const Facts& facts) {
    const Node& node = graph.nodes[id];
    Evaluation inference;
    Facts results = apply(graph, id, facts, inference);
    const bool reads_known_floats = std::ranges::any_of(node.operands, [&](ValueId operand) {
      return operand != kNone && is_float(facts[operand].type.dtype) && facts[operand].value;
    });
    for (const Fact& result : results) {
      // A float that does not fit an integer is unspecified, which is no failure.
      if (result.undefined && reads_known_floats && is_integer(result.type.dtype))
        throw Unsupported("{}", result.undefined->message);
      if (result.undefined) throw_absence(result.undefined);
      if (result.type.is_sequence) throw Unsupported("the judge does not run sequences");
      spend(kWorkPerNode);
      spend(element_count(result.type.static_shape().value_or(Shape{})));
    }
    return results;
  }

  WideValue stored(const std::string& name, const Tensor& payload, const Enclosure* enclosure) {
    spend(payload.size());
    WideValue value = WideValue::of(payload);
    value.is_constant = true;
    if (!value.reals || (enclosure == nullptr && (original_ == nullptr || original_->has(name, payload))))
      return value;
    value.reals = mapped(value, value.dtype(), [&](const Interval& x) {
                    if (enclosure == nullptr) return widened(x, value.dtype(), kFoldPlaces);
                    if (std::ranges::count(enclosure->new_attributes, x.lower()) > 0)
                      return widened(x, DType::F32, kFoldPlaces);
                    // What is no attribute and no simple number stands for a real, such as the root of 2.
                    return round_to(DType::F32, x.lower()) == x.lower()
                               ? x
                               : perhaps_rounded(widened(x, DType::F64, 1), enclosure->dtype);
                  }).reals;
    return value;
  }

  WideValues operate(WideCall& call, const Enclosure* enclosure) {
    const Node& node = call.node;
    const auto any_operand = [&](auto holds) {
      return std::ranges::any_of(call.operands,
                                 [&](const WideValue* v) { return v != nullptr && holds(*v); });
    };
    const bool measures = node.is(prim::Shape) || node.is(prim::Size);
    const bool casts = node.is(prim::Cast) || node.is(prim::CastLike);
    const bool is_constant =
        measures || (casts && call.operands[0]->is_constant) ||
        (!node.op.starts_with("Random") && !any_operand([](const WideValue& v) { return !v.is_constant; }));
    const DType dtype = call.inferred.at(0).type.dtype;
    if (is_constant && is_float(dtype) && node.def->has(kRounds))
      call.folded_in = enclosure != nullptr ? enclosure->dtype : dtype;
    const bool reads_floats = any_operand([](const WideValue& v) { return v.reals != nullptr; });
    const bool is_settled = std::ranges::all_of(call.inferred, [&](const Fact& fact) {
      return fact.value && !is_float(fact.type.dtype) && (measures || !reads_floats);
    });

    WideValues results;
    if (is_settled) {
      for (const Fact& fact : call.inferred) results.push_back({Fact::of(fact.value)});
    } else if (casts && (call.operands[0]->reals || is_float(dtype))) {
      results = {converted(*call.operands[0], dtype, enclosure != nullptr || call.operands[0]->is_widened)};
      if (is_constant && original_ != nullptr && enclosure == nullptr && is_float(dtype) &&
          is_widening(call.operands[0]->dtype(), dtype))
        results[0] =
            mapped(results[0], dtype, [&](const Interval& x) { return widened(x, dtype, kFoldPlaces); });
    } else {
      results = compute(call, enclosure);
    }
    const bool is_widened = any_operand([](const WideValue& v) { return v.is_widened; }) ||
                            (casts && is_float(dtype) && is_widening(call.operands[0]->dtype(), dtype));
    for (size_t i = 0; i < results.size(); ++i) {
      if (is_constant && results[i].reals) finish_fold(results[i], call, i, enclosure != nullptr);
      results[i].is_constant = is_constant;
      results[i].is_widened = is_widened;
    }
    return results;
  }

  /// A constant that overflows or has no value is an infinity or a NaN to one reading, and not to the other.
  /// Within a composite that does not count, since a runtime may well arrange its parts better.
  static void finish_fold(WideValue& value, const WideCall& call, size_t index, bool is_part) {
    const double largest = largest_finite(value.dtype());
    value = mapped(value, value.dtype(), [&](const Interval& x) {
      if (!is_part && (x.valueless || (x.is_finite() && (x.lower() < -largest || x.upper() > largest))))
        throw Unsupported("a constant overflows or has no value");
      return perhaps_rounded(x, call.folded_in);
    });
    value.fact.value = call.inferred[index].value;
  }

  WideValues compute(const WideCall& call, const Enclosure* enclosure) {
    const Node& node = call.node;
    if (node.def->parts != nullptr) return by_parts(call, enclosure);
    if (node.is(prim::Dropout) && node.operands.size() < 3 && node.results.size() == 1)
      return {*call.operands[0]};
    if (const auto* filler = node.attribute<Tensor>("value"); filler != nullptr && call.inferred[0].value) {
      const bool is_kept = original_ == nullptr || original_->has("", *filler);
      return {is_kept ? WideValue::of(call.inferred[0].value) : stored("", call.inferred[0].value, nullptr)};
    }
    if (const auto* seed = node.attribute<float>("seed")) {
      Node draw = node;
      const int turn = turns_[&node]++;
      if (turn > 0)
        draw.attributes["seed"] = static_cast<float>(Random(std::bit_cast<uint32_t>(*seed), turn).unit());
      return by_interpreter({draw, call.operands, call.inferred});
    }
    if (node.is(prim::IsNaN) || node.is(prim::IsInf))
      run_.watched_a_pole |= std::ranges::any_of(*call.operands[0]->reals, &Interval::valueless);
    if (std::optional<WideValue> result = by_arithmetic(call)) return {*std::move(result)};
    return by_interpreter(call);
  }

  /// The parts are built for doubles, so that no attribute is rounded to the type of an operand.
  WideValues by_parts(const WideCall& call, const Enclosure* outer) {
    Enclosure enclosure = outer != nullptr ? *outer : Enclosure{DType::F64};
    const auto as_double = [&](Fact fact) {
      const DType dtype = fact.type.dtype;
      if (is_float(dtype) && unit_roundoff(dtype) > unit_roundoff(enclosure.dtype)) enclosure.dtype = dtype;
      return is_float(dtype) ? Fact{{DType::F64, fact.type.dims}} : fact;
    };
    WideValues arguments;
    arguments.reserve(call.operands.size());
    std::vector<const Fact*> operands;
    for (const WideValue* operand : call.operands) {
      if (operand != nullptr) arguments.emplace_back(*operand).fact = as_double(operand->fact);
      operands.push_back(operand != nullptr ? &arguments.back().fact : nullptr);
    }
    for (const auto& [name, attribute] : call.node.attributes) {
      const auto* number = std::get_if<float>(&attribute);
      if (number != nullptr && outer == nullptr && original_ != nullptr &&
          !original_->attributes.contains(*number))
        enclosure.new_attributes.push_back(*number);
    }
    Evaluation inference;
    OpCall op(call.node, std::move(operands), inference);
    std::ranges::transform(call.inferred, op.results().begin(), as_double);
    Parts parts(op);
    call.node.def->parts(parts);
    WideValues results = outputs_of(parts.expansion().graph, arguments, &enclosure);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].reals) results[i].fact = {{call.inferred[i].type.dtype, results[i].fact.type.dims}};
    }
    return results;
  }

  static WideValues operands_from(const WideCall& call, size_t first) {
    WideValues arguments;
    for (size_t slot = first; slot < call.operands.size(); ++slot) arguments.push_back(*call.operands[slot]);
    return arguments;
  }

  WideValues branch(const WideCall& call) {
    const std::vector<Body>& bodies = call.node.bodies;
    if (call.node.is(prim::Call)) return outputs_of(*bodies[0].graph, operands_from(call, 0));
    if (!call.node.is(prim::If)) throw Unsupported("the judge does not run {}", call.node.op);
    return outputs_of(*bodies[is_true(*call.operands[0]) ? 1 : 0].graph, operands_from(call, 1));
  }

  WideValues loop(const WideCall& call) {
    const WideValue* trips = call.operands[0];
    const WideValue* condition = call.operands[1];
    OpCall::require(trips == nullptr || trips->fact.value.size() == 1, "the trip count is not one element");
    const int64_t states = std::ssize(call.operands) - 2 - call.node.capture_count;
    WideValues arguments = operands_from(call, 2);
    arguments.insert(arguments.begin(), 2,
                     condition != nullptr ? *condition : WideValue::of(Tensor::scalar(DType::Bool, 1)));
    std::vector<WideValues> pieces(call.node.results.size() - states);
    for (int64_t trip = 0; (trips == nullptr || trip < trips->fact.value.index(0)) &&
                           (condition == nullptr || is_true(arguments[1]));
         ++trip) {
      spend(kWorkPerNode);
      arguments[0] = {.fact = Fact::of(Tensor::list({trip}).reshaped({})), .is_constant = true};
      const WideValues outputs = outputs_of(*call.node.bodies[0].graph, arguments);
      if (condition == nullptr && !is_true(outputs[0]))
        throw Unsupported("runtimes disagree on this condition");
      std::copy_n(outputs.begin(), 1 + states, arguments.begin() + 1);
      for (size_t i = 0; i < pieces.size(); ++i) pieces[i].push_back(outputs[1 + states + i]);
    }
    WideValues results(arguments.begin() + 2, arguments.begin() + 2 + states);
    std::ranges::transform(pieces, std::back_inserter(results), stacked);
    return results;
  }

  const StoredFloats* original_;
  WideRun& run_;
  std::map<const Node*, int> turns_;
};

}  // namespace

void StoredFloats::collect(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    for (const Body& body : node.bodies) collect(*body.graph);
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* number = std::get_if<float>(&attribute); number != nullptr && !std::isnan(*number))
        attributes.insert(*number);
      if (const auto* tensor = std::get_if<Tensor>(&attribute);
          tensor != nullptr && is_float(tensor->dtype()))
        constants.emplace_back(node.is_constant() ? graph.values[node.results[0]].name : "", *tensor);
    }
  }
}

bool StoredFloats::has(const std::string& name, const Tensor& payload) const {
  return std::ranges::any_of(constants,
                             [&](const auto& own) { return own.first == name && own.second == payload; });
}

WideRun run_wide(const Graph& graph, const std::vector<Tensor>& inputs, const StoredFloats* original) {
  WideRun run;
  try {
    WideValues arguments;
    for (const Tensor& input : inputs) {
      if (is_float(input.dtype()) && input.size() > kMostWork)
        throw Unsupported("too much work for the judge");
      WideValue& argument = arguments.emplace_back(WideValue::of(input));
      // Inference would otherwise run every kernel in IEEE 754, for nothing.
      if (argument.reals) argument.fact.value = {};
    }
    run.outputs = WideRunner(original, run).outputs_of(graph, arguments);
  } catch (const Undefined& error) {
    return {WideRun::End::Failed, error.what()};
  } catch (const Error& error) {
    return {WideRun::End::Undecided, error.what()};
  } catch (const NotStatic&) {
    return {WideRun::End::Undecided, "the judge does not know a float that decides a shape"};
  }
  return run;
}

}  // namespace passproof::soundness
