#include <algorithm>

#include "cli/commands.h"
#include "core/eval/contested.h"
#include "core/eval/registry.h"
#include "generators/features.h"
#include "generators/phrases/recipes.h"
#include "harness/cases/check.h"
#include "harness/passes/optimizer.h"
#include "harness/reports/json.h"
#include "properties/kernel/lowering/lowering.h"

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
  for (const Tools* tools : all_tools()) {
    for (const NamedOptimizer& optimizer : tools->optimizers)
      table.rows.push_back({std::string(optimizer.name), std::string(optimizer.summary)});
  }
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
  add("every optimizer", {same_meaning()});
  return table;
}

Table ops() {
  // What motifs add is in no table, so the generator is asked.
  constexpr int kGraphs = 3000;
  std::set<std::string> generated;
  for (int number = 0; number < kGraphs; ++number) {
    Choices choices(0, number);
    generated.merge(features_of(generate_graph(choices, {.mix = Mix{.large_rate = 0}})).op_kinds);
  }
  Table table{{"op", "since", "run", "generate", "prove"}};
  for (const OpDef& def : all_ops()) {
    const std::string name = qualified_name(def.domain, def.name);
    const Dialect& dialect = dialect_of(make_node(name));
    const bool is_source = def.name == "Input" || def.name == "Data" || def.name == "Constant";
    table.rows.push_back(
        {name,
         def.has(kNative)               ? "passproof"
         : &dialect != &usual_dialect() ? std::string(dialect.name)
                                        : std::to_string(def.since),
         def.parts != nullptr ? "by parts" : "yes",
         is_source || generated.contains(name) || recipes_for(dialect).generates(name, 0) ? "yes" : "no",
         std::string(kernel::proof_support(def))});
  }
  return table;
}

Table contested() {
  Table table{{"operators", "contested"}, {}};
  for (const Contested* point : contested_points())
    table.rows.push_back({std::string(point->operators), std::string(point->reason)});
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
  const Table table = arguments.topic == "passes"      ? passes()
                      : arguments.topic == "ops"       ? ops()
                      : arguments.topic == "contested" ? contested()
                                                       : properties();
  print(arguments.json ? table_to_json(arguments.topic, table.columns, table.rows) : aligned(table));
  return kHolds;
}

}  // namespace passproof::cli
