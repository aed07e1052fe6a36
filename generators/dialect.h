// What the harness knows of a family of graphs, such as ONNX's. Campaigns, the mutator, the reducer and
// reports go through this, and never name a format themselves.
#pragma once

#include <optional>

#include "core/ops/fact.h"
#include "core/support/files.h"
#include "generators/generate.h"

namespace passproof {

struct Dialect {
  /// Of the files that an outside pass reads and writes. Empty if it takes one form and returns another.
  std::string_view extension;
  /// Bytes that are no graph are an Error.
  Graph (*read)(std::string_view bytes);
  /// Throws Unsupported if the dialect cannot express the graph.
  std::string (*write)(const Graph& graph);
  /// The bytes of a file, if it is of this dialect and refers to no other file.
  std::optional<std::string> (*whole_file)(const Path& file);
  /// Counts what has a meaning here, but the dialect's own tools may refuse. No edit may add to it.
  int64_t (*faults)(const Graph& graph, const Facts& facts);
  Graph (*generate)(Choices& choices, const Profile& profile);
  /// Whether a profile may name this operator. The opset is 0 for any.
  bool (*generates)(std::string_view op, int opset);
};

const Dialect& onnx_dialect();
const Dialect& torch_dialect();

/// Null if the graph has what only passproof's own IR has.
const Dialect* dialect_of(const Graph& graph);

}  // namespace passproof
