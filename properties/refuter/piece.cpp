#include "properties/refuter/piece.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/eval/interface.h"
#include "core/prim/loops.h"
#include "core/support/error.h"
#include "properties/refuter/compare.h"

namespace passproof {
namespace {

constexpr std::array<int64_t, 4> kShortLengths{8, 32, 64, 128};
/// At full size, each value must lie within this share of the gap from the piece's.
constexpr double kShareOfTheGap = 1.0 / 16;

std::set<int64_t, std::greater<>> fixed_lengths(const Graph& graph) {
  std::set<int64_t, std::greater<>> lengths;
  for (const Fact& input : input_facts(graph)) {
    for (const Dim& dim : input.type.dims.value_or(Dims{})) {
      if (dim.is_constant()) lengths.insert(dim.constant());
    }
  }
  return lengths;
}

/// Nothing if a weight or a constant shape is tied to that length.
std::optional<Graph> with_length(Graph graph, int64_t length, int64_t shorter) try {
  for (Value& value : graph.values) {
    if (!graph.nodes[value.producer].is_parameter()) value.declared.reset();
    if (value.declared && value.declared->dims)
      std::ranges::replace(*value.declared->dims, Dim(length), Dim(shorter));
  }
  const auto keeps_its_default = [&](const Input& input) {
    return !input.fallback || std::ranges::count(input.fallback.shape(), length) == 0;
  };
  if (!std::ranges::all_of(graph.inputs, keeps_its_default)) return std::nullopt;
  const bool is_defined = std::ranges::none_of(infer(graph), &Fact::is_undefined);
  return is_defined ? std::optional(std::move(graph)) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

Tensor repeated_to(Tensor tensor, const std::optional<Dims>& dims) {
  for (int axis = tensor.rank() - 1; dims && axis >= 0 && tensor.size() > 0; --axis) {
    Shape shape = tensor.shape();
    if (!(*dims)[axis].is_constant() || (*dims)[axis] == shape[axis]) continue;
    const int64_t stride = strides_of(shape)[axis];
    const int64_t short_row = stride * std::exchange(shape[axis], (*dims)[axis].constant());
    const int64_t long_row = stride * shape[axis];
    Tensor longer(tensor.dtype(), shape);
    for (int64_t row = 0; row < tensor.size() / short_row; ++row) {
      for (int64_t at = 0; at < long_row; at += short_row)
        longer.copy(row * long_row + at, tensor, row * short_row, std::min(short_row, long_row - at));
    }
    tensor = std::move(longer);
  }
  return tensor;
}

/// That output of each graph; null where the run fails, or the output has no such element.
std::array<Tensor, 2> results_on(const Graph& before, const Graph& after, const Failure& failure) {
  const auto output = std::ranges::find(before.outputs, failure.output, &Output::name);
  const auto result_of = [&](const Graph& graph, const std::vector<Tensor>& inputs) {
    const RunResult result = run(graph, inputs, kComparableRun);
    const Tensor tensor = result.failure || output == before.outputs.end()
                              ? Tensor()
                              : result.outputs[output - before.outputs.begin()].value;
    return std::ranges::equal(failure.index, tensor.shape(), std::less()) ? tensor : Tensor();
  };
  return {result_of(before, *failure.witness),
          result_of(after, arguments_for(before, after, *failure.witness))};
}

}  // namespace

std::optional<std::array<Graph, 2>> pieces_of(const Graph& before, const Graph& after) {
  std::optional<std::array<Graph, 2>> pieces;
  for (const int64_t length : fixed_lengths(before)) {
    for (const int64_t shorter : kShortLengths) {
      if (4 * shorter > length) break;
      std::optional<Graph> old_piece = with_length(pieces ? (*pieces)[0] : before, length, shorter);
      std::optional<Graph> new_piece =
          old_piece ? with_length(pieces ? (*pieces)[1] : after, length, shorter) : std::nullopt;
      if (!new_piece) continue;
      pieces = {*std::move(old_piece), *std::move(new_piece)};
      break;
    }
  }
  return pieces;
}

std::optional<Failure> at_full_size(const Graph& before, const Graph& after,
                                    const std::array<Graph, 2>& pieces, Failure failure) try {
  if (failure.output.empty() || !failure.witness) return std::nullopt;
  const std::array<Tensor, 2> small = results_on(pieces[0], pieces[1], failure);
  const Facts declared = input_facts(before);
  for (size_t i = 0; i < declared.size(); ++i)
    (*failure.witness)[i] = repeated_to((*failure.witness)[i], declared[i].type.dims);
  const std::array<Tensor, 2> full = results_on(before, after, failure);
  if (!small[0] || !small[1] || !full[0] || !full[1] || full[0].shape() != full[1].shape() ||
      !is_finite(full[0]))
    return std::nullopt;
  const auto element = [&](const Tensor& tensor) {
    return tensor.real(offset_of(failure.index, tensor.shape()));
  };
  const double allowed = kShareOfTheGap * std::abs(element(small[0]) - element(small[1]));
  const auto is_repeated = [&](int side) {
    return std::abs(element(full[side]) - element(small[side])) < allowed;
  };
  if (!std::isfinite(allowed) || !is_repeated(0) || !is_repeated(1)) return std::nullopt;
  failure.detail = difference_text(failure.output, failure.index, full[0], full[1]);
  return failure;
} catch (const Error&) {
  return std::nullopt;  // The real inputs are beyond a limit, which the usual search reports.
}

}  // namespace passproof
