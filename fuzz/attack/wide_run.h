// Runs a graph over the reals, as docs/verdicts.md defines them, and shares no arithmetic with the prover.
//
// Where the contract allows several readings, an element's interval holds them all:
//   - A constant that is computed from constants may be exact, or rounded at every step.
//   - A narrowing cast with a widening one upstream may round, or be no operation. Any other rounds.
//   - A float that AFTER stores and BEFORE lacks may be a fold, so it may be 64 last places off. So
//     may a constant that AFTER stores in a narrower type and widens.
// Integers wrap, attributes have their own value, a seeded draw is new on each turn, and every node is
// executed, whether it is read or not.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "fuzz/attack/wide_ops.h"

namespace passproof::soundness {

/// The floats that a graph and its bodies store. AFTER keeps a constant if it has the same name and bits.
struct StoredFloats {
  std::vector<std::pair<std::string, Tensor>> constants;
  std::set<float> attributes;

  explicit StoredFloats(const Graph& graph) { collect(graph); }
  bool has(const std::string& name, const Tensor& payload) const;

 private:
  void collect(const Graph& graph);
};

struct WideRun {
  enum class End : uint8_t { Finished, Failed, Undecided };
  End end = End::Finished;
  std::string reason;  ///< Unless it finished.
  WideValues outputs;
  /// IsNaN or IsInf read an element that has no value, so the result may rest on the sign of a zero.
  bool watched_a_pole = false;
  int64_t work = 0;  ///< Roughly, elements computed.
};

/// `original` is what BEFORE stores, if `graph` is AFTER.
WideRun run_wide(const Graph& graph, const std::vector<Tensor>& inputs,
                 const StoredFloats* original = nullptr);

}  // namespace passproof::soundness
