// The programs outside passproof that work on one dialect: its runtime, and the passes that are checked.
#pragma once

#include <algorithm>
#include "core/eval/dialect.h"
#include "harness/worker/attempt.h"
#include "properties/verify/runtime.h"

namespace passproof {

class Pass;

struct NamedOptimizer {
  std::string_view name;
  std::string_view package;
  std::vector<std::string> tool;  ///< Its module in the worker's package, and the arguments of that.
  std::string_view summary;
  bool is_lossy = false;
  bool has_known_refusals = true;   ///< It may decline a graph in other words than NotImplementedError.
  const Dialect* target = nullptr;  ///< Of an exporter: what it writes.
  std::string_view companion;       ///< What it needs beside its package, if that is not the dialect's.
  std::string_view caveat;          ///< How its results differ from those that its users get.
};

class Tools {
 public:
  explicit Tools(const Dialect& own) : dialect(own) {}
  virtual ~Tools() = default;

  /// What a pass is given, and what is made of its answer.
  virtual std::string hand_over(const Graph& graph) const { return dialect.write(graph, {}); }
  virtual Graph take_back(std::string_view bytes) const { return dialect.read(bytes, {}); }
  /// The bytes of a file, if a pass can be given just those.
  virtual std::optional<std::string> whole_file(const Path& /*file*/) const { return std::nullopt; }
  /// Gives a pass its reviewer and its reproducer. `tool` is that of a NamedOptimizer, or else "function" or
  /// "command" and then what the user has named.
  virtual void add_triage(Pass& /*pass*/, const std::vector<std::string>& /*tool*/,
                          const OptimizerSettings& /*settings*/) const {}

  /// What the runtime's worker is sent: "file" and a path, or nothing and the model. Throws Unsupported.
  virtual std::array<std::string, 2> for_runtime(const Graph& graph, const Written& /*written*/) const {
    return {"", dialect.write(graph, {})};
  }
  /// For the test of the definitions: what passproof claims besides values, and why it claims nothing of a
  /// graph.
  virtual std::string claims_about(const Graph& /*graph*/) const { return ""; }
  virtual std::string doubt_about(const Graph& /*graph*/) const { return ""; }

  const Dialect& dialect;
  bool exchanges_files = true;  ///< A pass answers in the form that it is given.
  std::vector<NamedOptimizer> optimizers;
  std::string_view function_kind;     ///< "py" in py:MODULE:FUNCTION.
  std::string_view framework;         ///< The package that such a function needs.
  std::string_view companion;         ///< The package that the worker needs beside a named optimizer.
  std::string_view how_to_reproduce;  ///< Goes on from "To reproduce it,".
  std::string_view runtime;           ///< Its package; empty if there is none.
  std::string_view runtime_role;      ///< The worker's module for it.
  int64_t least_traced_size = 1;      ///< Its tracer takes every symbolic size to be at least this.
  bool starts_quickly = false;        ///< So it is started for a single pair too.
};

/// In the order of `dialects`.
const std::vector<const Tools*>& all_tools();

inline const Tools& tools_for(const Dialect& dialect) {
  return *all_tools()[std::ranges::find(dialects(), &dialect) - dialects().begin()];
}

}  // namespace passproof
