#pragma once

#include <array>

#include "properties/kernel/flatten.h"

namespace passproof::kernel {

/// Even frames are BEFORE's, and odd ones AFTER's. The later ones are the bodies of pairs of Loops.
enum Side : uint8_t { kBefore, kAfter };

/// A flattened graph, and where it has gone in the miter.
struct Frame : Flat {
  std::vector<ValueId> values;  ///< kNone until it is placed.
  std::vector<NodeId> nodes;
  /// A node with an identity shares one only with its partner; else kNone. BEFORE's is its own number.
  std::vector<int> tokens;
  int outer_guard = 0;

  // Of the body of a Loop of AFTER.
  int parent = kNone;
  std::array<NodeId, 2> loops{kNone, kNone};  ///< BEFORE's Loop in the miter, and AFTER's in the parent.
};

}  // namespace passproof::kernel
