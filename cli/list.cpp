#include <algorithm>

#include "cli/commands.h"
#include "core/ops/registry.h"
#include "properties/kernel/lowering/lowering.h"
#include "properties/runner/check_optimizer.h"
#include "properties/runner/json.h"

namespace passproof::cli {
namespace {

using Row = std::vector<std::string>;

struct Table {
  Row columns;
  std::vector<Row> rows;
};

Table passes() {
  Table table{{"pass", "summary"}};
  for (const Suite& suite : builtin_suites()) table.rows.push_back({suite.name, suite.summary});
  for (const NamedOptimizer& optimizer : named_optimizers())
    table.rows.push_back({std::string(optimizer.name), std::string(optimizer.summary)});
  return table;
}

Table properties() {
  Table table{{"pass", "property", "engine", "claim"}};
  const auto add = [&](const std::string& pass, const std::vector<Property>& properties) {
    for (const Property& property : properties) {
      table.rows.push_back({pass, property.name,
                            std::string(kEngineNames[static_cast<size_t>(property.engine)]), property.claim});
    }
  };
  add("every pass", basic_properties());
  for (const Suite& suite : builtin_suites()) add(suite.name, suite.properties);
  add("every optimizer", optimizer_properties());
  return table;
}

Table ops() {
  // The generator is asked, so that this column cannot go stale.
  constexpr int kGraphs = 3000;
  Features generated;
  for (int number = 0; number < kGraphs; ++number)
    generated.op_kinds |= features_of(generated_case({}, 0, number)).op_kinds;
  const std::vector<std::string> for_optimizers = generated_onnx_ops();
  Table table{{"op", "since", "run", "generate", "prove"}};
  for (const OpDef& def : all_ops()) {
    const std::string name =
        def.domain.empty() ? std::string(def.name) : fmt::format("{}::{}", def.domain, def.name);
    const bool is_source = def.name == "Input" || def.name == "Data" || def.name == "Constant";
    table.rows.push_back({name, def.has(kNative) ? "passproof" : std::to_string(def.since),
                          def.parts != nullptr ? "by parts" : "yes",
                          is_source || generated.op_kinds[&def - all_ops().data()] ||
                                  std::ranges::binary_search(for_optimizers, name)
                              ? "yes"
                              : "no",
                          std::string(kernel::proof_support(def))});
  }
  return table;
}

std::string aligned(Table table) {
  table.rows.insert(table.rows.begin(), table.columns);
  std::vector<size_t> widths(table.columns.size());
  for (const Row& row : table.rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  std::string text;
  for (const Row& row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i)
      text += row[i] + std::string(std::max(widths[i], row[i].size()) - row[i].size(), ' ');
    text += '\n';
  }
  return text;
}

}  // namespace

ExitStatus list(const Arguments& arguments) {
  const Table table = arguments.topic == "passes" ? passes()
                      : arguments.topic == "ops"  ? ops()
                                                  : properties();
  print(arguments.json ? table_to_json(arguments.topic, table.columns, table.rows) : aligned(table));
  return kHolds;
}

}  // namespace passproof::cli
