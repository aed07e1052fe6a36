// From a failure to a small case on disk.
#pragma once

#include "core/eval/interface.h"
#include "core/support/files.h"
#include "harness/cases/case_file.h"

namespace passproof {

struct TriageOptions {
  Path out = "findings";       ///< Empty: nothing is saved.
  double reduce_seconds = 60;  ///< After this, or on Ctrl-C, the smallest graph so far is kept.
};

struct SavedFinding {
  Finding finding;
  int original_nodes = 0;
  int64_t count = 1;  ///< Cases with this symptom, or for an optimizer with this cause.
  Path case_file;
  Path before_file;
  Path after_file;                ///< Empty if the pass gave no valid graph, or the optimizer wrote nothing.
  int64_t first = 0;              ///< The number of the first of those cases.
  std::string model;              ///< The given one that showed it, if any.
  bool is_beside_models = false;  ///< Some were given, and another graph showed it.
};

/// The finding's report, ending with the command that replays it.
std::string report(const SavedFinding& saved, const std::string& replay);

/// As a case file holds it.
Case case_of(const Finding& finding);

/// Writes a folder under `out`, all at once. It is named after its contents, so it replaces no other finding.
SavedFinding save_finding(Finding finding, int original_nodes, const Path& out);

/// The same for a finding that is saved elsewhere. Returns the copy of its case file.
Path copy_finding(const Path& case_file, const Path& out);

/// A finding that was saved earlier, as that case file.
SavedFinding saved_at(const Path& case_file, Finding finding);

/// Writes a case file if `path` ends in .ppg, just the graph if it ends in .onnx, and else a folder under it.
SavedFinding save_finding_as(Finding finding, int original_nodes, const Path& path);

/// Writes a file of its dialect if that can express the graph, or else STEM.ppg. Returns the file's name.
std::string save_portably(const Graph& graph, const Path& folder, const std::string& stem);

}  // namespace passproof
