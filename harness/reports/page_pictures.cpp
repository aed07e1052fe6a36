// The graphs of one exhibit, side by side.

#include <algorithm>

#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "harness/cases/finding_text.h"
#include "harness/reports/dot.h"
#include "harness/reports/graphviz.h"
#include "harness/reports/markup.h"
#include "harness/reports/neighbourhood.h"
#include "harness/reports/page.h"

namespace passproof::reports {
namespace {

constexpr double kSecondsForEachDrawing = 20;
constexpr size_t kMostLines = 120;
constexpr size_t kLongestLine = 240;
/// A drawing that would have to shrink further scrolls instead.
constexpr double kSmallestScale = 0.58;

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kLegend{
    {{"changed", "not in the other graph"},
     {"expected", "expected value"},
     {"wrong", "wrong value"},
     {"control", "control edge"},
     {"elsewhere", "rest of the graph"}}};

void erase_between(std::string& text, std::string_view start, std::string_view end) {
  for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at))
    text.erase(at, text.find(end, at) + end.size() - at);
}

std::string inline_svg(std::string svg, std::string_view title) {
  const size_t start = svg.find("<svg ");
  if (start == std::string::npos) throw InputError("Graphviz's dot writes no SVG");
  svg.erase(0, start + 4);
  // These hold the names that we gave the boxes, which would show as tooltips.
  erase_between(svg, "<title>", "</title>");
  erase_between(svg, "<!--", "-->");
  const double points = std::strtod(&svg[svg.find('"') + 1], nullptr);
  return fmt::format(R"(<svg aria-label="{}" style="min-width:{:.0f}pt"{})", title, kSmallestScale * points,
                     svg);
}

std::string panel(std::string_view title, std::string_view remark, const std::string& contents) {
  return fmt::format("<figure><figcaption><b>{}</b> {}</figcaption><div>{}</div></figure>\n", title, remark,
                     contents);
}

std::string drawn(const Figure& figure, std::string_view title, Extent extent, const std::string& id) {
  const Drawing drawing = draw(figure, extent, fmt::format("{}_{}", id, title));
  const int all = operator_count(figure.graph);
  const std::string part = drawing.operators < all ? fmt::format("{} of ", drawing.operators) : "";
  return panel(title, fmt::format("{}{} operator{}", part, all, all == 1 ? "" : "s"),
               inline_svg(to_svg(drawing.dot, kSecondsForEachDrawing), title));
}

std::string written(const Graph& graph, std::string_view title, std::string_view remark) {
  const std::string text = brief_listing(graph);
  std::vector<std::string_view> lines = split(text, '\n');
  const size_t all = lines.size();
  lines.resize(std::min(all, kMostLines));
  const std::string shown =
      join(lines, "\n", [](std::string_view line) { return start_of(line, kLongestLine); });
  return panel(title, remark,
               fmt::format("<pre>{}{}</pre>", escaped(shown),
                           all > kMostLines ? fmt::format("\n… {} more lines", all - kMostLines) : ""));
}

std::string pair_of(const std::string& panels) { return R"(<div class="pair">)" + panels + "</div>\n"; }

std::string missing_after() {
  return panel("after", "", R"(<p class="absent">There is no valid graph.</p>)");
}

std::string as_text(const Exhibit& exhibit) {
  const std::optional<Location>& location = exhibit.location;
  if (location && !location->after.outputs.empty() && !is_small(exhibit.before)) {
    return pair_of(written(location->before, "before", "around the first wrong value") +
                   written(location->after, "after", "around the first wrong value"));
  }
  return pair_of(written(exhibit.before, "before", "") +
                 (exhibit.after ? written(*exhibit.after, "after", "") : missing_after()));
}

std::string as_drawings(const Exhibit& exhibit, const std::string& id) {
  const bool fits = is_small(exhibit.before) && (!exhibit.after || is_small(*exhibit.after));
  const Extent extent = fits ? Extent::Whole : Extent::Neighbourhood;
  std::string panels;
  if (exhibit.after) {
    const auto [before, after] =
        figures_of(exhibit.before, *exhibit.after, exhibit.failure, exhibit.location);
    panels = drawn(before, "before", extent, id) + drawn(after, "after", extent, id);
  } else {
    panels = drawn(figure_of(exhibit.before), "before", extent, id) + missing_after();
  }
  std::string legend;
  for (const auto& [kind, meaning] : kLegend) {
    if (panels.find(fmt::format(" {}\">", kind)) != std::string::npos)
      legend += fmt::format(R"(<li class="key-{}">{}</li>)", kind, meaning);
  }
  return pair_of(panels) + R"(<ul class="legend">)" + legend + "</ul>\n";
}

}  // namespace

std::string pictures(const Exhibit& exhibit, const std::string& id) {
  try {
    return as_drawings(exhibit, id) + "<details><summary>As text</summary>" + as_text(exhibit) +
           "</details>\n";
  } catch (const std::runtime_error& error) {
    return fmt::format(R"(<p class="notice">The graphs are shown as text: {}.</p>)", escaped(error.what())) +
           as_text(exhibit);
  }
}

}  // namespace passproof::reports
