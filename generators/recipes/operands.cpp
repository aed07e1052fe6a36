// Drawing the operands of a draft's operators: earlier values, new inputs and constants.

#include <algorithm>

#include "core/eval/parts.h"
#include "generators/recipes/draft.h"

namespace passproof {
namespace {

// Only the latest values are considered, so that a step costs the same in a graph of any size.
constexpr int64_t kRecentValues = 16;
/// Fewer leave most layout operators and reductions nothing to get wrong.
constexpr int64_t kEnoughElements = 4;

Shape concrete(const Dims& dims) {
  const std::optional<Shape> shape = Type{DType::F32, dims}.static_shape();
  require(shape.has_value());
  return *shape;
}

double random_element(Choices& choices, DType dtype) {
  if (dtype == DType::Bool) return choices.pick(2);
  if (is_unsigned(dtype)) return choices.one_of({1, 0, 2, 3, 7});
  if (is_integer(dtype)) return choices.one_of({1, 0, -1, 2, 3, -4});
  return choices.one_of({1.0, 0.0, -1.0, 2.0, -0.0, 0.5, 3.0, -2.5, 1.0 + 0x1p-10, 0x1p-20});
}

template <class Predicate>
std::vector<ValueId> latest_where(const std::vector<ValueId>& pool, Predicate predicate) {
  std::vector<ValueId> found;
  std::copy_if(pool.rbegin(), pool.rbegin() + std::min(kRecentValues, std::ssize(pool)),
               std::back_inserter(found), predicate);
  return found;
}

}  // namespace

bool Draft::satisfies(ValueId value, const Need& need) const {
  const Type& type = fact(value).type;
  if ((only(type.dtype) & need.types) == 0) return false;
  if (need.any_shape) return true;
  return type.dims && std::ssize(*type.dims) >= need.least_rank && std::ssize(*type.dims) <= need.most_rank &&
         std::ranges::all_of(*type.dims,
                             [](const Dim& dim) { return dim.least() >= 1 && !dim.has_unknown(); });
}

ValueId Draft::choose_among(const std::vector<ValueId>& candidates) {
  return choices.chance(is_tangled ? 85 : 50) ? choices.one_of(candidates) : candidates.front();
}

ValueId Draft::operand(Need need) {
  const std::vector<ValueId> candidates =
      latest_where(pool_, [&](ValueId value) { return satisfies(value, need); });
  if (!candidates.empty() && !choices.chance(8)) return choose_among(candidates);
  if (is_tangled) return variable(DType::F32, Dims(choices.pick(2), 2));
  return fresh_subject({.accepts = {need.types, need.least_rank, std::min(need.most_rank, 3)}});
}

std::vector<ValueId> Draft::partners_in_pool(ValueId other) const {
  if (!satisfies(other, {.most_rank = 5})) return {};
  return latest_where(pool_, [&](ValueId value) {
    return value != other && dtype(value) == dtype(other) && satisfies(value, {}) && is_free(value) &&
           surely_broadcast(*fact(value).type.dims, *fact(other).type.dims);
  });
}

ValueId Draft::constant_partner(ValueId other) {
  // One axis more than the other operand has raises the result's rank.
  const Dims target = satisfies(other, {.most_rank = 5}) ? dims(other) : Dims{};
  Shape shape(choices.chance(40) ? choices.between(0, std::ssize(target) + 1) : 0, 1);
  for (size_t back = 1; back <= std::min(shape.size(), target.size()); ++back) {
    const Dim& dim = target[target.size() - back];
    if (dim.is_constant() && choices.chance(60)) shape[shape.size() - back] = dim.constant();
  }
  return random_constant(dtype(other), shape);
}

ValueId Draft::of_type(DType dtype, const Dims& dims) {
  const Type type{dtype, dims};
  const std::vector<ValueId> candidates =
      latest_where(pool_, [&](ValueId value) { return fact(value).type == type; });
  if (!candidates.empty() && choices.chance(50)) return choose_among(candidates);
  const std::optional<Shape> shape = type.static_shape();
  return shape && (depth > 0 || !choices.chance(25)) ? random_constant(dtype, *shape) : input(dtype, dims);
}

int64_t Draft::axis(int rank) {
  const int chosen = choices.pick(rank);
  return choices.chance(30) ? chosen - rank : chosen;
}

ValueId Draft::special_constant(DType dtype, const Shape& shape) {
  Tensor payload(dtype, shape);
  // A few choices describe a tensor of any size: one element for all, or a short cycle of them.
  std::vector<double> cycle(payload.size() > 1 && choices.chance(60) ? std::min<int64_t>(payload.size(), 5)
                                                                     : 1);
  for (double& element : cycle) element = random_element(choices, dtype);
  for (int64_t i = 0; i < payload.size(); ++i) payload.set(i, cycle[i % cycle.size()]);
  const ValueId value = typed_.add_constant(std::move(payload));
  if (value > 0 && profile.mix && choices.chance(profile.mix->control_rate / 2))
    graph().nodes.back().control = {choices.pick(graph().node_count() - 1)};
  name_and_offer(value, 'k');
  return value;
}

bool Draft::is_lively(ValueId value) const {
  return !is_probed() || (probes_.varies(value) && typical_elements(fact(value).type) >= kEnoughElements);
}

bool Draft::is_free(ValueId value) const {
  const auto reads_it = [&](const Node& node) { return std::ranges::count(node.operands, value) > 0; };
  const Graph& graph = typed_.graph;
  return shares_results || !graph.producer(value).is_operator() ||
         std::none_of(graph.nodes.begin() + graph.values[value].producer, graph.nodes.end(), reads_it);
}

ValueId Draft::subject(const Operator& op) {
  if (is_probed()) probes_.catch_up(graph());
  const std::vector<ValueId> candidates = latest_where(pool_, [&](ValueId value) {
    return fits(op, value) && (!is_probed() || !fact(value).value) && is_free(value) && is_lively(value);
  });
  return candidates.empty() || choices.chance(15) ? fresh_subject(op) : choose_among(candidates);
}

ValueId Draft::fresh_subject(const Operator& op, const Operator* next) {
  using enum DType;
  const bool suit_next = next != nullptr && !choices.chance(25);
  const bool integral = prefers_integers && !choices.chance(10);
  std::vector<DType> types;
  for (const bool both : {suit_next, false}) {
    if (!types.empty()) break;
    for (const auto& [type, tickets] :
         {std::pair{F32, 40}, {I32, 4}, {I64, 5}, {F64, 2}, {F16, 2}, {U8, 1}, {I8, 1}, {Bool, 1}}) {
      if (op.takes(type, opset()) && (!both || next->takes(type, opset())))
        types.insert(types.end(), integral && is_integer(type) ? 20 * tickets : tickets, type);
    }
  }
  const DType type = choices.one_of(types);
  int rank = choices.one_of({2, 3, 4, 2, 3, 4, 3, 4, 2, 3, 4, 1, 1, 2, 0, 5});
  if (suit_next) rank = std::clamp(rank, next->accepts.least_rank, next->accepts.most_rank);
  Dims dims(std::clamp(rank, op.accepts.least_rank, op.accepts.most_rank));
  // With equal sizes, a rewrite that confuses two axes still gives a valid graph.
  const int common = choices.chance(15) ? choices.between(2, dims.size() > 3 ? 2 : 3) : 0;
  int64_t room = 96;
  for (size_t axis = dims.size(); axis-- > 0;) {
    const int64_t size =
        std::min<int64_t>(common > 0 ? common : choices.one_of({2, 3, 4, 2, 3, 4, 1, 1, 6, 5}), room);
    room /= size;
    const bool symbolic = depth == 0 && choices.chance(axis == 0 ? 25 : 4);
    dims[axis] = symbolic ? Dim::symbol(axis == 0 ? "N" : "M") : Dim(size);
  }
  return variable(type, dims);
}

ValueId Draft::variable(DType dtype, const Dims& dims) {
  const Type type{dtype, dims};
  const bool declarable = std::ranges::none_of(dims, &Dim::has_unknown) && type.declarable() == type;
  return depth == 0 && declarable ? input(dtype, dims) : weights(dtype, concrete(dims));
}

ValueId Draft::companion(ValueId x) {
  if (choices.chance(is_tangled ? 5 : profile.mix ? profile.mix->constant_operand_rate : 55))
    return constant_partner(x);
  const int kind = choices.pick(9);
  if (kind == 0) return x;
  const std::vector<ValueId> candidates = partners_in_pool(x);
  if ((kind < 7 || is_tangled) && !candidates.empty()) return choices.one_of(candidates);
  Dims other = dims(x);
  if (choices.chance(35)) {
    other.erase(other.begin(), other.begin() + choices.pick(std::ssize(other) + 1));
    for (Dim& dim : other) dim = choices.chance(30) ? 1 : dim;
  }
  // Here it is `x` that is broadcast.
  for (Dim& dim : other) dim = dim == 1 && choices.chance(20) ? 2 : dim;
  const ValueId fresh = tentatively([&] { return variable(dtype(x), other); });
  return fresh != kNone ? fresh : constant_partner(x);
}

ValueId Draft::twin(ValueId x) {
  std::vector<ValueId> candidates = partners_in_pool(x);
  std::erase_if(candidates, [&](ValueId value) { return dims(value) != dims(x) || fact(value).value; });
  return !candidates.empty() && choices.chance(50) ? choices.one_of(candidates) : variable(dtype(x), dims(x));
}

Tensor Draft::scattered(DType dtype, const Shape& shape, bool positive) {
  Tensor tensor(dtype, shape);
  Random random(choices.pick(1 << 16));
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t sign = positive || is_unsigned(dtype) || random.between(0, 1) == 0 ? 1 : -1;
    if (is_float(dtype)) {
      tensor.set(i, static_cast<double>(sign * random.between(1, 16)) / 8);
    } else {
      tensor.set(i, dtype == DType::Bool ? random.between(0, 1) : sign * random.between(1, 5));
    }
  }
  return tensor;
}

ValueId Draft::random_constant(DType dtype, const Shape& shape) {
  const int kind = choices.pick(20);
  if (kind < 8 || profile.mix) return special_constant(dtype, shape);
  if (kind < 17 || !is_float(dtype)) return weights(dtype, shape);
  const double neutral = choices.one_of({0, 1});
  std::vector<double> elements(element_count(shape), neutral);
  if (kind == 17 && depth == 0) return overridable(Tensor::of(dtype, shape, elements));
  // A test with a tolerance, or of the first element alone, takes these for neutral.
  if (!elements.empty())
    elements.back() += elements.size() > 1 ? 1.5 : choices.one_of({1e-9, 9e-6, 1e-4, -5e-4});
  return constant(Tensor::of(dtype, shape, elements));
}

ValueId Draft::weights(DType dtype, const Shape& shape) {
  const Type type{dtype, Dims(shape.begin(), shape.end())};
  if (choices.chance(20)) {
    const std::vector<ValueId> earlier = latest_where(pool_, [&](ValueId value) {
      return graph().producer(value).is_constant() && fact(value).type == type;
    });
    if (!earlier.empty()) return earlier.front();
  }
  Tensor payload = scattered(dtype, shape, false);
  if (depth == 0 && choices.chance(3)) return overridable(payload);
  const ValueId value = constant(std::move(payload));
  name_and_offer(value, 'w');
  return value;
}

ValueId Draft::positive_weights(DType dtype, const Shape& shape) {
  return constant(scattered(dtype, shape, true));
}

ValueId Draft::indices(const Shape& shape, int64_t least, int64_t most, DType dtype) {
  Tensor tensor(dtype, shape);
  Random random(choices.pick(1 << 16));
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, random.between(least, most));
  return constant(std::move(tensor));
}

ValueId Draft::overridable(const Tensor& fallback) {
  const ValueId value = input(fallback.dtype(), *Type::of(fallback).dims);
  graph().inputs.back().fallback = fallback;
  return value;
}

int64_t Draft::size(ValueId x, int64_t axis) const {
  const Dim dim = dims(x)[normalize_axis(axis, rank(x))];
  require(dim.is_constant());
  return dim.constant();
}

Shape Draft::shape(ValueId x) const { return concrete(dims(x)); }

Ints Draft::permutation(int64_t count) {
  Ints order = axes_between(0, count);
  for (int64_t i = 0; i + 1 < count; ++i) std::swap(order[i], order[i + choices.pick(count - i)]);
  return order;
}

Ints Draft::some_axes(int rank, int count) {
  Ints axes = permutation(rank);
  axes.resize(std::min(count, rank));
  if (!choices.chance(30)) std::ranges::sort(axes);
  for (int64_t& axis : axes) axis -= choices.chance(30) ? rank : 0;
  return axes;
}

}  // namespace passproof
