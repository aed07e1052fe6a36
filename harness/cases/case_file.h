// A case file: a graph, the pass to run on it, and the verdict to expect. It holds the graph itself, never a
// seed, so it outlives the generator.
#pragma once

#include <optional>
#include <string>

#include "core/files/graph_file.h"
#include "core/support/files.h"
#include "harness/cases/check.h"

namespace passproof {

struct Case {
  Graph graph;
  /// The pass; and the property and kind of the failure that the case shows, or once showed.
  Symptom symptom;
  Verdict expect = Verdict::Proved;
  std::optional<std::vector<Tensor>> witness;
  std::string note;
  /// Of the optimizer, if the expected verdict holds for that one only.
  std::string version;
  Contract contract;
  std::string form;  ///< In which the pass was given the graph; empty for the usual one.
};

std::string to_text(const Case& saved);

/// How a saved case is checked: under its contract, and on its witness first.
CheckOptions options_for(const Case& saved);

/// A user's test program has passes that passproof does not know.
enum class PassNames : uint8_t { Known, Any };

/// Anything missing, unknown or damaged is an InputError that names the file.
Case read_case(Document document, const Path& path, PassNames passes);
inline Case load_case(const Path& path, PassNames passes = PassNames::Known) {
  return read_case(load_document(path), path, passes);
}

}  // namespace passproof
