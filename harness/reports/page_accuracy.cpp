// The plot of where a conversion loses its accuracy.
#include <algorithm>
#include <cmath>
#include "core/support/strings.h"
#include "harness/reports/markup.h"
#include "harness/reports/page.h"
#include "harness/reports/palette.h"

namespace passproof::reports {
namespace {

constexpr double kPlotWidth = 1040;
constexpr double kPlotHeight = 230;
constexpr double kPlotLeft = 48;
constexpr double kPlotTop = 12;
constexpr size_t kLayersListed = 10;

/// Errors on a logarithmic axis, from a power of ten below most of them to one above all.
struct ErrorAxis {
  int lowest = 0;
  int highest = -9;

  explicit ErrorAxis(const std::vector<LayerError>& layers) {
    for (const LayerError& layer : layers) {
      for (const double error : {layer.added, layer.total}) {
        if (!std::isnormal(error)) continue;
        lowest = std::min(lowest, static_cast<int>(std::floor(std::log10(error))));
        highest = std::max(highest, static_cast<int>(std::ceil(std::log10(error))));
      }
    }
    lowest = std::clamp(lowest, highest - 6, highest - 1);
  }

  double y(double error) const {
    return kPlotTop + kPlotHeight * std::clamp((highest - std::log10(error)) / (highest - lowest), 0.0, 1.0);
  }
};

std::string plot_of(const std::vector<LayerError>& layers) {
  const ErrorAxis axis(layers);
  const double step = (kPlotWidth - kPlotLeft) / static_cast<double>(layers.size());
  std::string marks;
  for (int power = axis.lowest; power <= axis.highest; ++power) {
    const double y = axis.y(std::pow(10, power));
    marks += fmt::format(
        R"(<path d="M{} {:.1f}H{}" stroke="{}"/><text x="{}" y="{:.1f}" text-anchor="end" fill="{}">1e{}</text>)",
        kPlotLeft, y, kPlotWidth, kRule.light, kPlotLeft - 6, y + 4, kMuted.light, power);
  }
  std::string line;
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerError& layer = layers[i];
    const double middle = kPlotLeft + step * (static_cast<double>(i) + 0.5);
    const double width = std::clamp(0.7 * step, layer.is_kept ? 3.0 : 0.5, 28.0);
    marks += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{} {}: adds {:.2g}</title></rect>)",
        middle - width / 2, axis.y(layer.added), width, kPlotTop + kPlotHeight - axis.y(layer.added),
        (layer.is_kept ? kRed : kLine).light, escaped(layer.op), escaped(layer.name), layer.added);
    line += fmt::format("{:.1f},{:.1f} ", middle, axis.y(layer.total));
  }
  return fmt::format(
      R"(<svg viewBox="0 0 {0} {1}" width="{0}" font-size="12" role="img" aria-label="Relative error against depth">{2}<polyline points="{3}" fill="none" stroke="{4}" stroke-width="2"/>)"
      R"(<text x="{5}" y="{6}" text-anchor="middle" fill="{7}">the {8} layers that round, from the inputs to the outputs</text></svg>)",
      kPlotWidth, kPlotHeight + kPlotTop + 24, marks, line, kBlue.light, (kPlotWidth + kPlotLeft) / 2,
      kPlotHeight + kPlotTop + 18, kMuted.light, layers.size());
}

std::string table_of(std::vector<LayerError> layers) {
  std::ranges::stable_sort(layers, std::greater(),
                           [](const LayerError& layer) { return std::pair(layer.is_kept, layer.added); });
  layers.resize(std::min(layers.size(), kLayersListed));
  const auto row = [](const LayerError& layer) {
    return fmt::format(
        "<tr><td>{} <code>{}</code>{}</td><td>{:.2g}</td><td>{:.2g}</td><td>{}</td><td>{}</td></tr>",
        escaped(layer.op), escaped(layer.name),
        layer.is_kept ? R"( <span class="badge failed">keep</span>)" : "", layer.added, layer.total,
        layer.saturated, layer.underflowed);
  };
  return "<table><tr><th>Layer</th><th>Adds</th><th>So far</th><th>Saturated</th><th>Underflowed</th></tr>" +
         join(layers, "", row) + "</table>";
}

}  // namespace

std::string accuracy_plot(const std::vector<LayerError>& layers) {
  if (layers.empty()) return "";
  return fmt::format(
      R"(<h3>Where the accuracy goes</h3>{}<ul class="legend"><li class="key-added">the error that a layer adds</li>{}<li class="key-total">the error so far</li></ul>{}<h3>Graphs</h3>)",
      plot_of(layers),
      std::ranges::any_of(layers, &LayerError::is_kept)
          ? R"(<li class="key-kept">keep in higher precision</li>)"
          : "",
      table_of(layers));
}

}  // namespace passproof::reports
