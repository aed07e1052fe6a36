// The commands that make and run graphs without judging them: run and gen.

#include "cli/commands.h"
#include "core/files/graph_file.h"
#include "core/files/samples.h"
#include "generators/generate.h"
#include "generators/mutate/mutate.h"
#include "harness/campaign/source.h"
#include "harness/reports/json.h"

namespace passproof::cli {
namespace {

Graph graph_to_write(const Pipeline& pipeline, const Profile& profile, const std::vector<Graph>& models,
                     uint64_t seed, int64_t number) {
  if (models.empty() && !pipeline.empty()) return new_graph(pipeline, profile, seed, number);
  Choices choices(seed, number);
  if (models.empty()) return generate_graph(choices, profile);
  Graph piece = piece_of(choices.one_of(models), choices, profile);
  for (int64_t count = number % 4; count > 0; --count) piece = mutate_graph(piece, choices, profile);
  return piece;
}

}  // namespace

ExitStatus run(const Arguments& arguments) {
  const std::string& path = arguments.paths.front();
  Graph graph = load_graph(path);
  graph = with_definitions_inlined(graph, graph.definitions);
  if (has_writes(graph)) graph = dialect_of(graph).without_writes(graph);
  const RunOptions options{arguments.seed ? Draws::Independent : Draws::Refused, arguments.seed.value_or(0)};
  const std::vector<std::vector<Tensor>> samples = load_samples(graph, arguments.inputs);
  if (samples.size() > 1)
    warn(fmt::format("{} holds {} samples, and only the first is run; name a file to run another",
                     arguments.inputs, samples.size()));
  const RunResult result = passproof::run(graph, samples.front(), options);
  if (result.failure && result.failure->unsupported)
    throw Unsupported("{}: {}", path, result.failure->message);
  if (result.failure) throw InputError("{}: undefined on these inputs: {}", path, result.failure->message);
  std::vector<Tensor> tensors;
  std::vector<std::string> names;
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (!result.outputs[i].value) {
      throw Unsupported("{}: {}: its result is an output, but not a tensor", path,
                        describe(graph, graph.values[graph.outputs[i].value].producer));
    }
    tensors.push_back(result.outputs[i].value);
    names.push_back(graph.outputs[i].name);
  }
  save_tensors(tensors, names, arguments.out, "output");
  for (const Effect& effect : result.effects)
    say(arguments, fmt::format("{} {}\n", effect.op, to_string(effect.operands.back())));
  for (size_t i = 0; i < tensors.size(); ++i)
    say(arguments, fmt::format("{} = {}\n", printable(names[i]), to_string(tensors[i])));
  if (arguments.json) print(outputs_to_json(names, tensors, arguments.out));
  return kHolds;
}

ExitStatus gen(const Arguments& arguments) {
  Pipeline pipeline = arguments.passes.empty() ? Pipeline{} : parse_pipeline(arguments.passes.front());
  Profile profile = profile_of(arguments);
  std::vector<Graph> models(arguments.paths.size());
  std::ranges::transform(arguments.paths, models.begin(), load_graph);
  if (profile.ops.empty() && profile.opset == 0 && models.empty()) {
    if (pipeline.empty() && arguments.format == "ppg") profile.mix.emplace();
    if (!pipeline.empty() && all_have(pipeline, &Pass::has_postconditions) && arguments.format != "ppg")
      profile.mix = std::exchange(pipeline, {}).front()->mix.value_or(Mix()).portable();
  }
  const uint64_t seed = seed_of(arguments);
  std::vector<std::vector<std::string>> files;
  for (int64_t number = 0; number < arguments.cases; ++number) {
    const Path path = Path(arguments.out) / fmt::format("{:06}.{}", number, arguments.format);
    save_graph(graph_to_write(pipeline, profile, models, seed, number), path);
    files.push_back({path.string()});
  }
  say(arguments,
      fmt::format("wrote {} graphs to {}; repeat this with --seed {}\n", files.size(), arguments.out, seed));
  if (arguments.json) print(table_to_json("graphs", {"file"}, files));
  return kHolds;
}

}  // namespace passproof::cli
