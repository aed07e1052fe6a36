// The .ppg text form. docs/formats.md describes it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ir/graph.h"

namespace passproof {

constexpr int kTextVersion = 1;

/// The `case` block that turns a graph file into a case file.
struct CaseBlock {
  std::map<std::string, std::string> fields;
  std::vector<std::pair<std::string, Tensor>> inputs;
};

struct Document {
  Graph graph;
  std::optional<CaseBlock> case_block;
};

/// Errors start with "LINE:COLUMN: ". Bad syntax is an InputError; a dangling name, a cycle or a malformed
/// node is an InvalidGraph. Types are not checked: that is `validate`'s job.
Document parse_document(std::string_view text);
inline Graph parse_graph(std::string_view text) { return parse_document(text).graph; }

std::string to_text(const Graph& graph);
std::string to_text(const Document& document);

/// The statements of a graph, without the header, and with long constants cut short. For reports.
std::string to_excerpt(const Graph& graph);

/// One node's operator, attributes and bodies. Equal for nodes that perform the same operation.
std::string operation_text(const Node& node);

}  // namespace passproof
