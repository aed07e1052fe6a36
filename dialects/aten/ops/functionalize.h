// Turns a program that overwrites tensors into one that only computes values.
#pragma once

#include <map>
#include <string>

#include "dialects/aten/ops/sharing.h"

namespace passproof::aten {

bool may_write(const Node& node);

struct Functional {
  Graph graph;
  std::map<std::string, ValueId> written;  ///< What is left in the inputs that are written to.
};

/// Throws Unsupported if what a write changes depends on strides which are not modelled.
Functional functionalized(const Memory& memory);

}  // namespace passproof::aten
