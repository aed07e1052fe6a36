// The calls in an archive of operators that passproof has no meaning for. ops/custom.h says what they become.
#pragma once

#include <functional>

#include "dialects/aten/files/archive.h"

namespace passproof::pt2 {

/// The graph that is being read, with the archive's own account of it.
struct Destination {
  Graph& graph;
  const Json& described;
  std::function<ValueId(const Json& argument)> value_of;
};

/// Appends the call, also if `auto_functionalized` wraps it, and returns its results. Nothing if the archive
/// says too little of it. `schemas` are those that the archive notes, by their targets.
std::optional<std::vector<ValueId>> add_custom_call(const Json& call, const Json& schemas,
                                                    const Destination& into);

/// For a definition that is noted for calls with this target and these inputs.
Definition definition_for(const Json& call, Graph graph);

}  // namespace passproof::pt2
