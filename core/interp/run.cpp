#include "core/interp/run.h"

#include "core/ir/error.h"

namespace passproof {

Evaluation start_run(const RunOptions& options) {
  Evaluation evaluation{.running = true, .draws = options.draws, .draw_seed = options.draw_seed};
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
  Evaluation evaluation = start_run(options);
  RunResult result;
  result.outputs = evaluate_outputs(graph, facts_of(inputs), evaluation);
  result.effects = std::move(evaluation.effects);
  result.failure = evaluation.failed_effect;
  result.work = evaluation.work;
  for (const Fact& output : result.outputs) {
    if (!result.failure) result.failure = output.undefined;
  }
  return result;
}

}  // namespace passproof
