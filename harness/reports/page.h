// The parts of the HTML page.
#pragma once

#include <string>

#include "harness/reports/record.h"

namespace passproof::reports {

std::string page_style();

/// An entry's verdict, in the colour of its result.
std::string badge(const Entry& entry);

/// The section for an entry that has an exhibit. `id` is its anchor.
std::string exhibit_section(const Entry& entry, const std::string& id);

/// The two drawings and their legend, and the graphs as text.
std::string pictures(const Exhibit& exhibit, const std::string& id);

/// The error against the depth, and a table of the layers that add the most. Empty without layers.
std::string accuracy_plot(const std::vector<LayerError>& layers);

}  // namespace passproof::reports
