#include <fmt/ranges.h>

#include "core/formats/torch/torch.h"
#include "core/ops/assumptions.h"
#include "core/support/strings.h"
#include "generators/aten/programs.h"
#include "generators/dialect.h"
#include "generators/inputs/inputs.h"

namespace passproof {
namespace {

/// Any bytes, as Python reads them back.
std::string hex_name(std::string_view name) {
  return fmt::format(
      "\"{:02x}\"",
      fmt::join(std::span(reinterpret_cast<const unsigned char*>(name.data()), name.size()), ""));
}

/// As scripts/torch_graphs.py reads it: the module, inputs on which it is defined, and what they are called.
std::string program_text(const Graph& graph) {
  std::string text = torch_module(graph);
  const InputHints hints{.assumptions = with_stated({}, graph)};
  InputFinder finder(graph, hints, 0);
  const std::optional<Sample> sample = finder.next();
  text +=
      fmt::format("\ninputs = [{}]\n", join(sample ? sample->inputs : finder.guess(), ", ", torch_tensor));
  text += fmt::format("INPUTS = [{}]\n", join(graph.inputs, ", ", [&](const Input& input) {
                        const Value& value = graph.values[input.value];
                        return fmt::format("({}, [{}])", hex_name(value.name),
                                           join(value.declared.value_or(Type{}).dims.value_or(Dims{}), ", ",
                                                [](const Dim& dim) { return hex_name(dim.symbol_name()); }));
                      }));
  return text + fmt::format("OUTPUTS = [{}]\n", join(graph.outputs, ", ", [](const Output& output) {
                              return hex_name(output.name);
                            }));
}

Graph result_of_a_pass(std::string_view bytes) {
  Graph graph = import_pt2(bytes);
  // They are in the tracer's names for the sizes, and only those of BEFORE count.
  graph.assumed.clear();
  return graph;
}

}  // namespace

const Dialect& torch_dialect() {
  static const Dialect dialect{"",
                               result_of_a_pass,
                               program_text,
                               [](const Path&) { return std::optional<std::string>(); },
                               aten::count_faults,
                               aten::generate_program,
                               [](std::string_view op, int) { return aten::is_generated(op); }};
  return dialect;
}

}  // namespace passproof
