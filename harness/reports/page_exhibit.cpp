// The page's section for one finding or pair.

#include "core/eval/correspondence.h"
#include "core/ir/queries.h"
#include "harness/reports/markup.h"
#include "harness/reports/page.h"

namespace passproof::reports {
namespace {

constexpr int64_t kMostWitnessElements = 64;
constexpr size_t kMostWitnessInputs = 32;
/// The drawings of a smaller graph say it all.
constexpr int kFewestOperatorsToCount = 12;

using Census = std::map<std::string, std::array<int, 2>>;

void count_operators(const Graph& graph, int side, Census& census) {
  for (const Node& node : graph.nodes) {
    if (node.is_operator()) ++census[node.op][side];
    for (const Body& body : node.bodies) count_operators(*body.graph, side, census);
  }
}

/// "68 → 48; BatchNormalization 20 → 0".
std::string operator_changes(const Exhibit& exhibit) {
  if (!exhibit.after || operator_count(exhibit.before) < kFewestOperatorsToCount ||
      crosses_dialects(exhibit.before, *exhibit.after))
    return "";
  Census census;
  count_operators(exhibit.before, 0, census);
  count_operators(*exhibit.after, 1, census);
  std::string text = fmt::format("{} → {}", operator_count(exhibit.before), operator_count(*exhibit.after));
  for (const auto& [op, counts] : census) {
    if (counts[0] != counts[1]) text += fmt::format("; {} {} → {}", op, counts[0], counts[1]);
  }
  return text;
}

std::string definitions(const Notes& notes, std::string_view kind) {
  std::string text;
  for (const auto& [label, note] : notes) {
    if (!note.empty()) text += fmt::format("<dt>{}</dt><dd>{}</dd>", escaped(label), escaped(note));
  }
  return text.empty() ? text : fmt::format("<dl class=\"{}\">{}</dl>\n", kind, text);
}

Notes notes_of(const Exhibit& exhibit) {
  Notes notes;
  if (exhibit.failure) notes.emplace_back("differs", exhibit.failure->detail);
  if (const std::optional<Location>& location = exhibit.location) {
    if (location->failure.detail != exhibit.failure->detail)
      notes.emplace_back("first at", location->failure.detail);
    if (location->old_name != location->new_name)
      notes.emplace_back("renamed",
                         fmt::format("'{}' is '{}' in AFTER", location->old_name, location->new_name));
  }
  notes.insert(notes.end(), exhibit.notes.begin(), exhibit.notes.end());
  notes.emplace_back("operators", operator_changes(exhibit));
  return notes;
}

std::string witness(const Exhibit& exhibit) {
  if (!exhibit.failure || !exhibit.failure->witness || exhibit.failure->witness->empty()) return "";
  const std::vector<Tensor>& tensors = *exhibit.failure->witness;
  const std::vector<std::string> names = input_names(exhibit.before);
  Notes inputs;
  for (size_t i = 0; i < std::min(tensors.size(), kMostWitnessInputs); ++i)
    inputs.emplace_back(names[i], to_string(tensors[i], kMostWitnessElements));
  if (tensors.size() > inputs.size())
    inputs.emplace_back("…", fmt::format("{} more inputs", tensors.size() - inputs.size()));
  return "<h3>Witness</h3>" + definitions(inputs, "witness");
}

}  // namespace

std::string exhibit_section(const Entry& entry, const std::string& id) {
  const Exhibit& exhibit = *entry.exhibit;
  return fmt::format(
      "<section class=\"exhibit\" id=\"{}\"><p "
      "class=\"over\">{}<code>{}</code></p><h2>{}</h2>\n{}{}{}{}</section>\n",
      id, badge(entry), escaped(entry.name), escaped(entry.message), definitions(notes_of(exhibit), "notes"),
      accuracy_plot(exhibit.layers) + pictures(exhibit, id), witness(exhibit),
      entry.command.empty() ? ""
                            : R"(<h3>Replay</h3><pre class="command">)" + escaped(entry.command) + "</pre>");
}

}  // namespace passproof::reports
