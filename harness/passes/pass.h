// A pass under test, whether it is one of our five, linked into this program, a Python function or a command.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/passes/tools.h"
#include "harness/worker/attempt.h"
#include "properties/suites/suite.h"

namespace passproof {

class Reviewer;
class RuntimeLanes;

/// What a real model may take, where a generated graph gets seconds.
constexpr double kSlowModelSeconds = 1800;

/// How to call a pass.
struct Call {
  double timeout = 10;
  /// Calls that overlap in time use different lanes.
  int lane = 0;
  /// Steps of the pass to switch off. For a conversion, these are the nodes to leave as they are.
  std::vector<std::string> off;
  std::string calibration;     ///< For a conversion: the user's samples, each a list of named tensors.
  bool is_quiet = false;       ///< What it prints has been seen before.
  bool is_disposable = false;  ///< The calling process is only there to call it, and may die of that.
  bool is_watched = false;  ///< The places that it reaches are wanted, although finding them slows it down.
  int configuration = 0;
  /// Of a series for a pass that starts anew: how often each operator must be in a graph that joins no batch.
  size_t times_alone = 0;
  /// What it has already made of this graph, so that it need not be called.
  std::optional<Attempt> recorded;
};

/// A graph as a pass gets to see it.
struct Subject {
  Graph graph;
  std::string bytes;  ///< In the pass's dialect, if it has one.
};

/// What the code of a user's pass says about the graphs that it looks for.
struct Clues {
  std::set<std::string, std::less<>> words;  ///< Some are operators.
  std::vector<double> numbers;
  std::vector<Graph> sketches;
  std::vector<Graph> examples;     ///< Its patterns, where they could be given types.
  std::vector<std::string> lines;  ///< As "FILE:LINE".
};

/// What a call reaches by asking for the nodes of one operator.
inline uint64_t place_of_asking_for(std::string_view op) { return ~stable_hash(op); }

class Pass {
 public:
  virtual ~Pass() = default;

  /// `file` holds this very graph, or is empty.
  virtual Subject receive(Graph graph, bool is_model, const Path& file) const = 0;
  /// Nothing if the pass does not finish, and `attempt` then says why. Throws PassError if the pass rejects
  /// the graph, and InvalidGraph if its result is no graph.
  virtual std::optional<Rewrite> apply(const Subject& subject, const Call& call, Attempt& attempt) = 0;
  /// Readies the first `lanes` lanes, so that processes forked from now on share them. Throws Unavailable
  /// and MissingRuntime.
  void start(int lanes);
  /// Ends a lane's processes. One whose caller was killed must be stopped before it is used again.
  void stop(int lane);

  std::string name;
  std::string caveat;                   ///< Said once, when it is checked.
  const Tools* tools = nullptr;         ///< Null if it works on passproof's own IR.
  const Tools* answer_tools = nullptr;  ///< Of what it returns. Only an exporter's are others.
  std::optional<Mix> mix;               ///< Under which it usually has work to do.
  std::vector<Property> essentials;     ///< Checked first, and whatever --only says.
  std::vector<Property> properties;
  bool regroups = false;
  int configurations = 1;  ///< Each is checked. A pipeline goes on with the first.
  /// It runs in the process that checks it, which its crash takes down.
  bool runs_inside = false;
  /// Its properties say what it must do. So a graph that it leaves alone tests it too, and the broken one
  /// tells its faults apart.
  bool has_postconditions = false;
  /// Each call pays for a start-up, so it had better take many graphs at once.
  bool starts_anew = false;
  bool is_forked = false;     ///< Each call gets a fork of this process, unless that is disposable.
  bool is_the_users = false;  ///< It is being written, so the neighbours of its rewrites are always searched.
  bool is_lossy = false;      ///< It is a conversion, and is judged as one whatever --floats says.
  /// A script that needs no passproof, and fails while the pass gets this graph wrong. Null if there is none.
  std::function<std::string(const Graph&, const Failure&, Floats)> reproducer;
  std::shared_ptr<Reviewer> reviewer;
  std::shared_ptr<RuntimeLanes> runtimes;  ///< Null if none is asked.

  // Known once it has started.
  std::string version;
  std::string form;                   ///< Of the graphs that it is given; empty for the usual one.
  std::vector<std::string> switches;  ///< Its steps that can be switched off, the most specific first.
  /// Changes whenever the pass's code does. Nothing if there is no telling.
  std::optional<std::string> fingerprint;
  Clues clues;

 protected:
  virtual void start_workers(int /*lanes*/) {}
  virtual void stop_worker(int /*lane*/) {}
};

std::unique_ptr<Pass> pass_of(Suite suite);

using Pipeline = std::vector<Pass*>;

inline bool all_have(const Pipeline& pipeline, bool Pass::* trait) {
  return std::ranges::all_of(pipeline, trait);
}
inline bool any_has(const Pipeline& pipeline, bool Pass::* trait) {
  return std::ranges::any_of(pipeline, trait);
}
std::string to_string(const Pipeline& pipeline);

}  // namespace passproof
