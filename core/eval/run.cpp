#include "core/eval/run.h"

#include <algorithm>
#include <cmath>

#include "core/eval/dialect.h"
#include "core/support/error.h"

namespace passproof {
namespace {

bool same_contents(const Fact& a, const Fact& b) {
  return a.items && b.items ? std::ranges::equal(*a.items, *b.items, same_contents) : a.value == b.value;
}

/// An unspecified element matters if what it is taken to hold does.
template <class Number>
bool depends_on(std::optional<Number> Evaluation::* contents, std::initializer_list<Number> others,
                const Graph& graph, const std::vector<Tensor>& inputs, const RunOptions& options,
                const RunResult& result) {
  return std::ranges::any_of(others, [&](Number other) {
    Evaluation evaluation = start_run(options);
    evaluation.*contents = other;
    return !std::ranges::equal(evaluate_outputs(graph, facts_of(inputs), evaluation), result.outputs,
                               same_contents) ||
           !std::ranges::equal(evaluation.effects, result.effects, {}, &Effect::operands,
                               &Effect::operands) ||
           (options.is_strict && evaluation.first_failure);
  });
}

RunResult run_with_writes(const Graph& graph, const std::vector<Tensor>& inputs,
                          const RunOptions& options) try {
  Graph plain = dialect_of(graph).without_writes(graph);
  plain.outputs.resize(graph.outputs.size());
  return run(plain, inputs, options);
} catch (const Error& error) {
  const auto absence = std::make_shared<const Absence>(Absence{error.what(), true});
  return {.outputs = Facts(graph.outputs.size(), {.undefined = absence}), .failure = absence};
}

}  // namespace

Evaluation start_run(const RunOptions& options) {
  Evaluation evaluation{.running = true,
                        .draws = options.draws,
                        .draw_seed = options.draw_seed,
                        .spares_constants = options.spares_constants,
                        .runs_unread_nodes = options.is_strict,
                        .filler = 0,
                        .garbage = 0};
  if (options.jitter_seed != 0) evaluation.jitter.emplace(options.jitter_seed);
  return evaluation;
}

Facts facts_of(const std::vector<Tensor>& tensors) {
  Facts facts;
  facts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) facts.push_back(Fact::of(tensor));
  return facts;
}

std::string input_mismatch(const Graph& graph, const std::vector<Tensor>& inputs) {
  if (inputs.size() != graph.inputs.size()) {
    return fmt::format("the graph takes {} inputs, but {} were given", graph.inputs.size(), inputs.size());
  }
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Value& value = graph.values[graph.inputs[position].value];
    const Type given = Type::of(inputs[position]);
    if (value.declared && !may_be_equal(*value.declared, given)) {
      return fmt::format("input '{}' must be {}, not {}", value.name, to_string(*value.declared),
                         to_string(given));
    }
  }
  return "";
}

RunResult run(const Graph& graph, const std::vector<Tensor>& inputs, const RunOptions& options) {
  if (const std::string mismatch = input_mismatch(graph, inputs); !mismatch.empty())
    throw InputError("{}", mismatch);
  if (has_writes(graph)) return run_with_writes(graph, inputs, options);
  Evaluation evaluation = start_run(options);
  RunResult result;
  result.outputs = evaluate_outputs(graph, facts_of(inputs), evaluation);
  result.effects = std::move(evaluation.effects);
  result.failure = evaluation.failed_effect;
  result.work = evaluation.work;
  for (const Fact& output : result.outputs) {
    if (!result.failure) result.failure = output.undefined;
  }
  if (!result.failure && options.is_strict) result.failure = evaluation.first_failure;
  if (options.is_strict && evaluation.first_contested) result.failure = evaluation.first_contested;
  if (!result.failure && !evaluation.unspecified.empty() &&
      depends_on(&Evaluation::filler, {1, -100, 127}, graph, inputs, options, result))
    result.failure =
        std::make_shared<const Absence>(Absence{.message = evaluation.unspecified, .unspecified = true});
  if (!result.failure && evaluation.has_garbage &&
      depends_on<double>(&Evaluation::garbage, {1, NAN}, graph, inputs, options, result))
    result.failure = std::make_shared<const Absence>(
        Absence{.message = "it depends on memory that is uninitialized, or is overwritten while it is read",
                .unspecified = true,
                .uninitialized = true});
  return result;
}

}  // namespace passproof
