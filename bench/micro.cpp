// What is too quick to time from outside. bench/*.py runs each of these beside its peer.
//
// `micro save` writes ONNX graphs with inputs to the folder `graphs`. The interpreter is timed on those that
// are left there, which are the ones that the peer can run.

#include <benchmark/benchmark.h>

#include "core/files/graph_file.h"
#include "core/files/samples.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "generators/generate.h"
#include "generators/inputs/inputs.h"

namespace passproof {
namespace {

constexpr int kSavedGraphs = 500;
constexpr const char* kFolder = "graphs";

Graph for_the_passes(Choices& choices) { return generate_graph(choices, {.mix = Mix()}); }
Graph for_optimizers(Choices& choices) { return generate_graph(choices, {}); }

void generate(benchmark::State& state, Graph (*make)(Choices&)) {
  double operators = 0;
  for (int64_t number = 0; state.KeepRunning(); ++number) {
    Choices choices(1, number);
    operators += operator_count(make(choices));
  }
  state.counters["operators"] = {operators, benchmark::Counter::kAvgIterations};
}

void save_graphs() {
  const InputHints hints;
  for (int number = 0; number < kSavedGraphs; ++number) {
    Choices choices(1, number);
    const Graph graph = for_optimizers(choices);
    const std::optional<Sample> sample = InputFinder(graph, hints, number).next();
    if (!sample) continue;
    const Path own = Path(kFolder) / std::to_string(number);
    save_graph(graph, own / "model.onnx");
    save_tensors(sample->inputs, std::vector<std::string>(sample->inputs.size()), own, "input");
  }
}

void interpret(benchmark::State& state) {
  std::vector<std::pair<Graph, std::vector<Tensor>>> cases;
  for (const Path& own : std::filesystem::directory_iterator(kFolder)) {
    const Graph graph = load_graph(own / "model.onnx");
    cases.emplace_back(graph, load_samples(graph, own).front());
  }
  while (state.KeepRunningBatch(cases.size())) {
    for (const auto& [graph, inputs] : cases) benchmark::DoNotOptimize(run(graph, inputs, kComparableRun));
  }
}

BENCHMARK_CAPTURE(generate, passes, for_the_passes);
BENCHMARK_CAPTURE(generate, optimizers, for_optimizers);
BENCHMARK(interpret);

}  // namespace
}  // namespace passproof

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc > 1) {
    passproof::save_graphs();
  } else {
    benchmark::RunSpecifiedBenchmarks();
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "micro: %s\n", error.what());
  return 2;
}
