#include "generators/recipes/probes.h"

#include <algorithm>
#include <cmath>

#include "core/ir/queries.h"
#include "generators/inputs/inputs.h"

namespace passproof {
namespace {

/// A smaller relative difference could pass for rounding.
constexpr double kVisible = 1e-3;

bool differ(double a, double b) {
  return !(std::abs(a - b) <= kVisible * std::max({std::abs(a), std::abs(b), 0.1}));
}

bool differ(const Tensor& a, const Tensor& b) {
  if (!a || !b || a.shape() != b.shape()) return true;
  for (int64_t i = 0; i < a.size(); ++i) {
    if (differ(a.real(i), b.real(i))) return true;
  }
  return false;
}

Tensor ordinary_input(const Graph& graph, NodeId id, int run) {
  const Input& input = graph.inputs[parent_slot(graph, id)];
  if (input.fallback) return input.fallback;
  const Type& type = *graph.values[input.value].declared;
  Shape shape;
  for (const Dim& dim : type.dims.value_or(Dims{})) {
    const auto size_of_symbol = static_cast<int64_t>(stable_hash(dim.symbol_name()) % 2) + (run == 0 ? 2 : 1);
    shape.push_back(dim.is_constant() ? dim.constant() : size_of_symbol);
  }
  Random random(run, input.value);
  return random_tensor(type.dtype, shape, Style::Spread, {}, random);
}

/// Every other element is wrong.
Tensor spoiled(const Tensor& tensor) {
  Tensor result = tensor.clone();
  for (int64_t i = 0; i < tensor.size(); i += 2) {
    if (is_float(tensor.dtype())) {
      result.set(i, 0.25 - tensor.real(i));
    } else {
      result.set(i, tensor.integer(i) ^ 1);
    }
  }
  return result;
}

}  // namespace

bool Probes::catch_up(const Graph& graph) {
  bool finite = true;
  for (int run = 0; run < std::ssize(runs_); ++run) {
    Facts& facts = runs_[run];
    while (std::ssize(facts) < graph.value_count()) {
      const NodeId id = graph.values[facts.size()].producer;
      const Node& node = graph.nodes[id];
      if (!node.is_operator()) {
        facts.push_back(Fact::of(node.is_constant() ? node.payload() : ordinary_input(graph, id, run)));
        continue;
      }
      Evaluation evaluation = start_run(kComparableRun);
      // Runtimes differ on an unspecified element.
      evaluation.filler.reset();
      for (Fact& fact : apply(graph, id, facts, evaluation)) {
        finite = finite && fact.is_known() && is_finite(fact.value);
        facts.push_back(std::move(fact));
      }
    }
  }
  return finite;
}

void Probes::forget_from(ValueId first) {
  for (Facts& facts : runs_) facts.resize(std::min<size_t>(facts.size(), first));
}

void Probes::inherit(const Probes& outer, ValueId value) {
  for (size_t run = 0; run < runs_.size(); ++run) runs_[run].push_back(outer.runs_[run][value]);
}

double Probes::largest_magnitude(ValueId value) const {
  double largest = 0;
  for (const Facts& facts : runs_) {
    const Tensor& tensor = facts[value].value;
    for (int64_t i = 0; tensor && i < tensor.size(); ++i)
      largest = std::max(largest, std::abs(tensor.real(i)));
  }
  return largest;
}

bool Probes::varies(ValueId value) const {
  const Tensor& tensor = runs_[0][value].value;
  int64_t changes = 0;
  for (int64_t i = 1; tensor && i < tensor.size(); ++i)
    changes += differ(tensor.real(i - 1), tensor.real(i)) ? 1 : 0;
  return changes > 0 && changes * 8 >= tensor.size();
}

bool Probes::shows_in(const Graph& graph, ValueId value, std::span<const ValueId> outputs) const {
  if (!runs_[0][value].value || runs_[0][value].value.size() == 0) return true;
  Facts facts = runs_[0];
  facts[value] = Fact::of(spoiled(facts[value].value));
  std::vector<bool> changed(facts.size());
  changed[value] = true;
  for (NodeId id = graph.values[value].producer + 1; id < graph.node_count(); ++id) {
    const Node& node = graph.nodes[id];
    if (std::ranges::none_of(node.operands,
                             [&](ValueId operand) { return operand != kNone && changed[operand]; }))
      continue;
    Evaluation evaluation = start_run(kComparableRun);
    Facts results = apply(graph, id, facts, evaluation);
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueId result = node.results[i];
      if (std::ranges::count(outputs, result) > 0 && differ(facts[result].value, results[i].value))
        return true;
      facts[result] = std::move(results[i]);
      changed[result] = true;
    }
  }
  return false;
}

}  // namespace passproof
