// Trial runs of a growing graph on ordinary inputs. They tell the generator what types cannot: whether a
// value is finite, whether it still varies, and whether a fault in it would reach an output.
#pragma once

#include <array>
#include <span>

#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

class Probes {
 public:
  /// Runs the nodes that were added since the last call. False if a result is undefined or not finite.
  bool catch_up(const Graph& graph);
  void forget_from(ValueId first);
  /// Makes the next input, which must be the next value, hold what `outer` has for one of its values.
  void inherit(const Probes& outer, ValueId value);

  double largest_magnitude(ValueId value) const;
  /// It has several elements, and they are not nearly all alike.
  bool varies(ValueId value) const;
  /// Whether a change to some elements of `value` changes one of `outputs`.
  bool shows_in(const Graph& graph, ValueId value, std::span<const ValueId> outputs) const;

 private:
  /// At different sizes of the symbolic dimensions.
  std::array<Facts, 2> runs_;
};

}  // namespace passproof
