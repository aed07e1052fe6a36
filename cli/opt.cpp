#include <cmath>

#include "cli/commands.h"
#include "core/files/graph_file.h"
#include "core/passes/linearize.h"
#include "core/support/strings.h"
#include "harness/reports/dot.h"
#include "harness/reports/graphviz.h"
#include "harness/reports/json.h"

namespace passproof::cli {
namespace {

/// Before the passes take their time.
void check_destination(const Arguments& arguments) {
  const Path path = arguments.out;
  destination_for(arguments, "--out", path);
  const std::string extension = extension_of(path);
  if (dialect_writing(path) == nullptr && extension != ".ppg" && extension != ".dot" && extension != ".svg")
    throw InputError("{}: --out ends in {}, .ppg, .dot or .svg", path.string(),
                     extensions_in_words(&Dialect::written_extension));
}

void save(const Graph& graph, const Path& path, const Path& source) {
  const std::string extension = extension_of(path);
  if (extension != ".dot" && extension != ".svg") return save_graph(graph, path, source);
  std::string text = reports::draw(reports::figure_of(graph), reports::Extent::Whole).dot;
  try {
    if (extension == ".svg") text = reports::to_svg(text, HUGE_VAL);
  } catch (const InputError& error) {
    throw InputError("{}: {}. A .dot file needs no Graphviz.", path.string(), error.what());
  }
  write_file(path, text);
}

}  // namespace

ExitStatus opt(const Arguments& arguments) {
  if (!arguments.out.empty()) check_destination(arguments);
  Graph graph = load_graph(arguments.paths.front());
  std::string schedule;
  for (const std::string& names : arguments.passes) {
    const Pipeline pipeline = parse_pipeline(names, arguments.optimizer);
    try {
      graph = run_passes(pipeline, std::move(graph), {arguments.timeout.value_or(HUGE_VAL)},
                         &names == &arguments.passes.front() ? arguments.paths.front() : "");
    } catch (const PassError& error) {
      if (all_have(pipeline, &Pass::has_postconditions)) throw;
      fmt::print(stderr, "passproof: {}: {}\n", arguments.paths.front(), error.what());
      return kRefuted;
    }
    // That pass leaves the graph alone; its result is the schedule.
    schedule = pipeline.back()->name == "linearize" ? listing(graph, linearize(graph)) : "";
  }
  if (!arguments.out.empty()) {
    save(graph, arguments.out, arguments.paths.front());
    say(arguments, schedule);
    if (arguments.json) print(text_to_json("file", arguments.out));
    return kHolds;
  }
  const std::string text = to_text(graph) + join(split(schedule, '\n'), "", [](std::string_view line) {
                             return fmt::format("# {}\n", line);
                           });
  print(arguments.json ? text_to_json("graph", text) : text);
  return kHolds;
}

}  // namespace passproof::cli
