// Two programs that were read apart, as one caller would call them.
#pragma once

#include "core/ir/graph.h"

namespace passproof::aten {

/// Gives AFTER the names and the order of BEFORE's inputs and outputs, by where each stands in its tree, and
/// the layouts of BEFORE's inputs. Each condition on sizes that only AFTER has becomes an assertion in it,
/// which a proof must show to hold. A buffer that one of them writes to becomes an input of both.
void match_programs(Graph& before, Graph& after);

/// As Dialect::oblige.
std::string oblige_alone(Graph& after);

}  // namespace passproof::aten
