#include "generators/inputs/inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/ir/serialized.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

// Where small sizes fail, a model probably needs equal ones, or an image large enough for its strides.
constexpr std::array<int64_t, 10> kFallbackSizes{2, 1, 4, 3, 8, 16, 32, 64, 128, 224};
// Of the symbolic dimensions of one input, unless the graph needs more.
constexpr double kLargestUsualProduct = 1024;
// How far samples go into a range that has no end.
constexpr double kUsualSpread = 4;
constexpr int kMostRepairs = 48;
constexpr int64_t kMostWastedWork = int64_t{1} << 29;

const std::string& name_of(const Graph& graph, size_t position) {
  return graph.values[graph.inputs[position].value].name;
}

/// Those that could be sizes.
void add_numbers(const SizeExpression& expression, std::vector<double>& numbers) {
  if (expression.number > 1 && expression.number <= INT32_MAX) numbers.push_back(expression.number);
  for (const SizeExpression& operand : expression.operands) add_numbers(operand, numbers);
}

/// An operand that says how large a result is, straight or through other operators.
std::vector<bool> feeds_a_shape(const Graph& graph) {
  std::vector<bool> feeds(graph.values.size());
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    const bool passes_on = std::ranges::any_of(node.results, [&](ValueId result) { return feeds[result]; });
    for (size_t slot = 0; slot < node.operands.size(); ++slot) {
      if (node.operands[slot] == kNone || node.def == nullptr) continue;
      const Slot& marks = node.def->parsed->operand(slot);
      if (marks.shape_relevant || node.is(prim::Loop) || (passes_on && marks.value_relevant))
        feeds[node.operands[slot]] = true;
    }
  }
  return feeds;
}

/// For each value that a Gather uses as indices, perhaps after moving or casting it: the size of that axis.
std::vector<int64_t> indexed_rows(const Graph& graph) {
  std::vector<int64_t> rows(graph.values.size());
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    const Node& node = graph.nodes[id];
    if (node.is(prim::Gather) && graph.producer(node.operands[0]).is_constant()) {
      const Shape& table = graph.producer(node.operands[0]).payload().shape();
      const auto* axis = node.attribute<int64_t>("axis");
      if (!table.empty() && (axis == nullptr || *axis == 0)) rows[node.operands[1]] = table[0];
    } else if (node.def != nullptr && (node.def->has(kMoves | kKeepsOrder) || node.is(prim::Cast))) {
      rows[node.operands[0]] = std::max(rows[node.operands[0]], rows[node.results[0]]);
    }
  }
  return rows;
}

}  // namespace

void check_hints(const Graph& graph, const InputHints& hints) {
  const auto declared = [&](const std::string& name) {
    for (const Input& input : graph.inputs) {
      if (graph.values[input.value].name == name) return graph.values[input.value].declared.value_or(Type{});
    }
    throw InputError("the graph has no input named '{}'", name);
  };
  for (const auto& entry : hints.ranges) declared(entry.first);
  for (const auto& [name, shape] : hints.shapes) {
    const Type type = declared(name);
    if (!may_be_equal(type, {type.dtype, Dims(shape.begin(), shape.end())})) {
      throw InputError("input '{}' is {}, so its shape cannot be {}", name, to_string(type),
                       to_string(shape));
    }
  }
}

InputFinder::InputFinder(const Graph& graph, const InputHints& hints, uint64_t seed, SizeSolver solver)
    : graph_(graph),
      hints_(hints),
      random_(seed),
      solver_(std::move(solver)),
      declared_(assumed_inputs(graph, hints.assumptions)),
      landmarks_(landmarks_of(graph)) {
  const std::vector<bool> feeds = feeds_a_shape(graph);
  const std::vector<int64_t> rows = indexed_rows(graph);
  const Facts named = hints.assumptions.dims.empty() ? declared_ : input_facts(graph);
  for (size_t position = 0; position < declared_.size(); ++position) {
    table_rows_.push_back(is_integer(declared_[position].type.dtype) ? rows[graph.inputs[position].value]
                                                                     : 0);
    delicate_.push_back(feeds[graph.inputs[position].value] && is_integer(declared_[position].type.dtype));
    const Dims dims = named[position].type.dims.value_or(Dims{});
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      const std::string name = dims[axis].symbol_name();
      if (!name.empty() && !hints.assumptions.dims.contains(name) &&
          std::ranges::count(symbols_, name, &Symbol::name) == 0)
        symbols_.push_back({name, axis == 0});
    }
  }
}

Sizes InputFinder::choose_sizes(int round) {
  const int64_t least = hints_.empty_dims == EmptyDims::Included ? 0 : 1;
  Sizes sizes;
  const int64_t common = round == 0 ? 0 : round == 1 ? random_.between(2, 4) : kFallbackSizes[round - 1];
  // Every fourth trial is long, to reach the later rows of a position table.
  const int64_t long_size = trial_ % 4 == 3 && round < 2 ? int64_t{8} << (trial_ / 4 % 3) : 0;
  const bool all_leading = std::ranges::all_of(symbols_, &Symbol::is_leading);
  for (int64_t i = 0; i < std::ssize(symbols_); ++i) {
    const int64_t distinct = trial_ == 0 ? 2 + i % 4 : trial_ == 1 ? 1 : random_.between(least, 5);
    const int64_t size = long_size > 0 ? long_size : round == 0 ? distinct : common;
    sizes[symbols_[i].name] = size >= 8 && symbols_[i].is_leading && !all_leading ? 1 : size;
  }
  if (round < 2) keep_small(sizes);
  for (const auto& [name, smallest] : hints_.assumptions.least_sizes) {
    if (sizes.contains(name) && sizes[name] < smallest) sizes[name] += smallest - least;
  }
  for (const auto& [name, largest] : hints_.assumptions.most_sizes) {
    if (sizes.contains(name)) sizes[name] = std::min(sizes[name], largest);
  }
  return hints_.assumptions.guards.empty() ? sizes : within_guards(std::move(sizes));
}

/// Looks further and further from the sizes that were chosen.
Sizes InputFinder::within_guards(Sizes sizes) {
  constexpr int kNearTries = 1024;
  constexpr int kTries = 16 * kNearTries;
  const Assumptions& assumptions = hints_.assumptions;
  std::vector<double> numbers{kNearTries};
  for (const auto& [text, guard] : assumptions.guards) add_numbers(guard, numbers);
  Sizes chosen = sizes;
  for (int attempt = 0; attempt < kTries; ++attempt) {
    Sizes all = sizes;
    for (const auto& [name, dim] : assumptions.dims) all[name] = evaluate(dim, sizes).value_or(0);
    if (assumptions.allow(all)) return sizes;
    for (auto& [name, size] : sizes) {
      const auto found = assumptions.least_sizes.find(name);
      const int64_t least = found == assumptions.least_sizes.end() ? 1 : found->second;
      size = random_.between(least, chosen.at(name) + 2 + (attempt < kNearTries ? attempt / 16 : 0));
      // A size that is far away is mostly one of the guards' own numbers, or a multiple, or next to one.
      if (attempt >= kNearTries && random_.between(0, 3) > 0) {
        const auto number = static_cast<int64_t>(numbers[random_.between(0, std::ssize(numbers) - 1)]);
        size = std::max(least, number * random_.between(1, 1 + attempt / kNearTries / 2) +
                                   (random_.between(0, 1) == 0 ? 0 : random_.between(-8, 8)));
      }
    }
  }
  throw Undefined("no sizes were found that meet {}",
                  join(assumptions.guards, " and ", [](const auto& guard) { return guard.first; }));
}

void InputFinder::keep_small(Sizes& sizes) const {
  for (const Fact& input : declared_) {
    std::vector<int64_t*> own;
    for (const Dim& dim : input.type.dims.value_or(Dims{})) {
      if (sizes.contains(dim.symbol_name())) own.push_back(&sizes[dim.symbol_name()]);
    }
    const auto times = [](double product, const int64_t* size) {
      return product * static_cast<double>(std::max<int64_t>(*size, 1));
    };
    while (std::accumulate(own.begin(), own.end(), 1.0, times) > kLargestUsualProduct)
      **std::ranges::max_element(own, {}, [](const int64_t* size) { return *size; }) /= 2;
  }
}

Sizes InputFinder::hinted_sizes() const {
  Sizes sizes;
  for (size_t position = 0; position < declared_.size(); ++position) {
    const auto hint = hints_.shapes.find(name_of(graph_, position));
    const Tensor& fallback = graph_.inputs[position].fallback;
    if (hint == hints_.shapes.end() && !fallback) continue;
    const Shape& shape = hint != hints_.shapes.end() ? hint->second : fallback.shape();
    const Dims dims = declared_[position].type.dims.value_or(Dims{});
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      // Any two graphs agree on no elements, so an empty axis is not the only one that is tried.
      if (shape[axis] > 0 || fallback || trial_ % 2 == 0) sizes[dims[axis].symbol_name()] = shape[axis];
    }
  }
  return sizes;
}

Tensor InputFinder::draw(size_t position, const Shape& shape, Style style) {
  const DType dtype = declared_[position].type.dtype;
  if (!is_computable(dtype) && dtype != DType::Unknown) return blank_tensor(dtype, shape);
  for (const auto* ranges : {&hints_.ranges, &hints_.assumptions.ranges}) {
    const auto range = ranges->find(name_of(graph_, position));
    if (range == ranges->end()) continue;
    // Inwards, where a double does not hold a bound.
    auto [least, most] = std::pair<double, double>(range->second);
    if (least < range->second.first) least = std::nextafter(least, HUGE_VAL);
    if (most > range->second.second) most = std::nextafter(most, -HUGE_VAL);
    if (std::isinf(least)) least = std::min(most, 0.0) - kUsualSpread;
    if (std::isinf(most)) most = std::max(least, 0.0) + kUsualSpread;
    // Where other contents have failed, those of a mask that keeps everything may do.
    return random_tensor(dtype, shape, style == Style::Ones ? most : least, most, random_);
  }
  const Tensor& fallback = graph_.inputs[position].fallback;
  if (fallback && fallback.shape() == shape &&
      (trial_ == 0 || style >= Style::Binary || random_.between(0, 2) == 0)) {
    return fallback;
  }
  // Successive trials walk through the table, so that a wrong row shows wherever it is.
  if (table_rows_[position] > 0 && style < Style::Positive) {
    Tensor ids(dtype, shape);
    for (int64_t i = 0; i < ids.size(); ++i) ids.set(i, next_row_++ % table_rows_[position]);
    return ids;
  }
  if (delicate_[position]) style = std::max(style, Style::Simple);
  if (style == Style::Special && is_float(dtype) && !hints_.special_floats) style = Style::Boundary;
  return random_tensor(dtype, shape, style, landmarks_, random_);
}

std::vector<Tensor> InputFinder::draw_all(const Sizes& sizes) {
  constexpr std::array kStyles{Style::Spread,   Style::Simple,   Style::Special, Style::Boundary,
                               Style::Positive, Style::Boundary, Style::Simple,  Style::Special};
  std::vector<Tensor> inputs;
  for (size_t position = 0; position < declared_.size(); ++position) {
    const Type& type = declared_[position].type;
    if (type.is_sequence) throw Unsupported("input '{}' is a sequence", name_of(graph_, position));
    Shape shape = type.dims ? Shape{} : Shape{2};
    const std::optional<Dims> last_dims =
        graph_.values[graph_.inputs[position].value].declared.value_or(Type{}).last_dims;
    for (const Dim& dim : type.dims.value_or(last_dims.value_or(Dims{})))
      shape.push_back(evaluate(dim, sizes).value_or(1));
    if (const auto hint = hints_.shapes.find(name_of(graph_, position));
        hint != hints_.shapes.end() && !type.dims)
      shape = hint->second;
    // Later trials mix the styles, since some differences need one ordinary input beside an odd one.
    const int64_t turn = trial_ < std::ssize(kStyles) ? trial_ : random_.between(0, std::ssize(kStyles) - 1);
    inputs.push_back(draw(position, shape, kStyles[turn]));
  }
  return inputs;
}

std::vector<size_t> InputFinder::suspects(const std::vector<Tensor>& inputs,
                                          const std::vector<bool>& kept) const {
  Evaluation evaluation = start_run(kComparableRun);
  const Facts facts = evaluate(graph_, facts_of(inputs), evaluation);
  const auto failing = std::ranges::find(facts, failure_->message, [](const Fact& fact) {
    return fact.undefined ? fact.undefined->message : std::string();
  });
  std::vector<bool> involved(graph_.nodes.size(), failing == facts.end());
  const Facts sized_by_inputs = infer(graph_);
  const NodeId failed = failing != facts.end() ? graph_.values[failing - facts.begin()].producer : kNone;
  if (failed != kNone) involved[failed] = true;
  for (NodeId id = graph_.node_count() - 1; id >= 0; --id) {
    const Node& node = graph_.nodes[id];
    for (int slot = 0; involved[id] && slot < std::ssize(node.operands); ++slot) {
      const ValueId operand = node.operands[slot];
      if (operand == kNone) continue;
      // Other contents will not help what is only measured, or what the failing node would only copy.
      const bool is_idle = node.def != nullptr && !node.def->parsed->operand(slot).shape_relevant &&
                           (!node.def->parsed->operand(slot).value_relevant ||
                            (id == failed && node.def->has(kMoves) && shares_result_type(node, slot)));
      if (!is_idle || !sized_by_inputs[operand].type.dims ||
          std::ranges::any_of(*sized_by_inputs[operand].type.dims, &Dim::has_unknown))
        involved[graph_.values[operand].producer] = true;
    }
  }
  std::vector<size_t> positions;
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (!kept[position] && involved[graph_.values[graph_.inputs[position].value].producer])
      positions.push_back(position);
  }
  return positions;
}

std::optional<Sample> InputFinder::repair(std::vector<Tensor> inputs, const std::vector<bool>& kept) {
  std::map<std::string, std::vector<size_t>> suspects_by_failure;
  for (int attempt = 0; attempt < kMostRepairs && wasted_work_ < kMostWastedWork; ++attempt) {
    RunResult result = run(graph_, inputs, kComparableRun);
    if (!result.failure) return Sample{std::move(inputs), std::move(result)};
    failure_ = result.failure;
    if (failure_->contested) contested_ = failure_;
    wasted_work_ += result.work + int64_t{1000} * graph_.node_count();
    if (failure_->unsupported && attempt > (failure_->contested ? 2 : 0)) break;
    if (attempt == 0 && !symbols_.empty()) {
      Facts shapes_only = facts_of(inputs);
      for (Fact& fact : shapes_only) fact.value = {};
      if (std::ranges::any_of(infer(graph_, shapes_only), &Fact::is_undefined)) break;
    }
    // Finding them takes another run, and the same operator tends to fail again.
    const auto [known, is_new] = suspects_by_failure.try_emplace(failure_->message);
    if (is_new) known->second = suspects(inputs, kept);
    const std::vector<size_t>& positions = known->second;
    if (positions.empty()) break;
    for (const size_t position : positions) {
      delicate_[position] = delicate_[position] || !is_float(inputs[position].dtype());
      // The tamest styles reveal least, so they come in only as attempts fail.
      const auto tamest = static_cast<int64_t>(attempt < 2 ? Style::Positive : Style::Zeros);
      const auto style = static_cast<Style>(random_.between(static_cast<int64_t>(Style::Simple), tamest));
      inputs[position] = draw(position, inputs[position].shape(), style);
    }
  }
  return std::nullopt;
}

Sample InputFinder::with_plain_masks(Sample sample) {
  const auto is_finite_fact = [](const Fact& output) { return !output.value || is_finite(output.value); };
  if (std::ranges::all_of(sample.result.outputs, is_finite_fact)) return sample;
  std::vector<Tensor> inputs = sample.inputs;
  // Zeros and ones suffer no rounding, so floats become masks only if nothing else helps.
  for (const bool floats : {false, true}) {
    for (size_t position = 0; position < inputs.size(); ++position) {
      if (table_rows_[position] == 0 && is_float(inputs[position].dtype()) == floats)
        inputs[position] = draw(position, inputs[position].shape(), Style::Binary);
    }
    RunResult result = run(graph_, inputs, kComparableRun);
    if (!result.failure && std::ranges::all_of(result.outputs, is_finite_fact))
      return {std::move(inputs), std::move(result)};
  }
  return sample;
}

std::optional<Sample> InputFinder::at_sizes(Sizes required, int round) {
  required.merge(hinted_sizes());
  required.merge(choose_sizes(round));
  return repair(draw_all(required), std::vector(declared_.size(), false));
}

std::optional<Sample> InputFinder::at_solved_sizes(Sizes required) {
  required.merge(hinted_sizes());
  const std::optional<Sizes> solved = solver_(required, choose_sizes(0));
  return solved ? at_sizes(*solved, 0) : std::nullopt;
}

std::vector<Tensor> InputFinder::guess(int trial) {
  if (!hints_.given.empty()) return hints_.given.front();
  trial_ = trial;
  for (size_t position = 0; position < declared_.size(); ++position)
    delicate_[position] = !is_float(declared_[position].type.dtype);
  Sizes sizes = hinted_sizes();
  const Sizes wished = choose_sizes(0);
  sizes.merge((solver_ ? solver_(sizes, wished) : std::nullopt).value_or(wished));
  return draw_all(sizes);
}

std::optional<Sample> InputFinder::next(const Sizes& sizes) {
  std::optional<Sample> sample;
  try {
    if (!hints_.given.empty())
      return trial_ < std::ssize(hints_.given)
                 ? repair(hints_.given[trial_++], std::vector(declared_.size(), true))
                 : std::nullopt;
    if (needs_solver_) sample = at_solved_sizes(sizes);
    const int rounds = needs_solver_                        ? 0
                       : symbols_.empty() || !sizes.empty() ? 1
                                                            : 1 + static_cast<int>(kFallbackSizes.size());
    for (int round = 0; round < rounds && !sample; round = std::max(round + 1, last_good_round_)) {
      sample = at_sizes(sizes, round);
      if (sample && round > 0 && kFallbackSizes[round - 1] >= 8) last_good_round_ = round;
      if (!sample && failure_ && failure_->is_final()) break;
      // Neither distinct sizes nor equal ones will do.
      if (!sample && round == 1 && solver_) needs_solver_ = (sample = at_solved_sizes(sizes)).has_value();
    }
    if (sample && hints_.finite_outputs) sample = with_plain_masks(*std::move(sample));
  } catch (const Unsupported& error) {
    failure_ = std::make_shared<const Absence>(Absence{error.what(), true});
  } catch (const Undefined& error) {
    failure_ = std::make_shared<const Absence>(Absence{error.what(), false});
  }
  ++trial_;
  return sample;
}

std::optional<Sample> InputFinder::vary(const Sample& base, const std::vector<bool>& kept) {
  std::vector<Tensor> inputs = base.inputs;
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (!kept[position]) inputs[position] = draw(position, inputs[position].shape(), Style::Simple);
  }
  return repair(std::move(inputs), kept);
}

}  // namespace passproof
