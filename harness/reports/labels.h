// What stands in a drawing's boxes, as rows of Graphviz's HTML-like labels.
#pragma once

#include <string>

#include "harness/reports/figure.h"
#include "harness/reports/palette.h"

namespace passproof::reports {

/// A box lists no more operands, attributes or results than this.
constexpr size_t kMostListed = 10;

enum class Weight : uint8_t { Normal, Bold };

/// The value of a `label` attribute. There must be a line.
std::string label_of(const std::string& lines);
/// With a rule above them, if there are any.
std::string divided(const std::string& lines);
std::string label_line(std::string_view text, const Color& color = kInk, Weight weight = Weight::Normal);

/// The operator with its operands, its name and its attributes. Constant operands are written out.
std::string operation_label(const Figure& figure, NodeId id);

std::string name_text(const Figure& figure, ValueId value);
/// "t: f32[2]" for each result, with its first elements on the witness.
std::string results_label(const Figure& figure, NodeId id);

/// Says that this is where the graphs differ.
std::string fault_label(const Figure& figure);

}  // namespace passproof::reports
