// The generator as a RapidCheck generator. Include GoogleTest's header before this one.
#pragma once

#include <rapidcheck.h>

#include <ostream>

#include "core/text/text.h"
#include "generators/generate.h"

namespace passproof {

/// Graphs that grow with RapidCheck's size. They shrink by deleting, and then zeroing, runs of the choices
/// that made them, so every shrunk graph is valid too.
rc::Gen<Graph> graphs(const Mix& mix = {});

/// Makes RapidCheck repeatable, with this many cases for each property, unless RC_PARAMS says otherwise. Call
/// it before any property runs; it returns true so that it can initialize a global.
bool seed_rapidcheck(int cases);

/// RapidCheck looks this name up.
inline void showValue(const Graph& graph, std::ostream& out) { out << '\n' << to_text(graph); }

}  // namespace passproof
