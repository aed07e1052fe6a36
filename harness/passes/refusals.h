// Tools and commands have no exception by which to decline a graph, so their words are read.
#pragma once

#include "harness/worker/attempt.h"

namespace passproof {

/// A crash is turned into a refusal if it complains that something is not implemented.
Attempt with_known_refusals(Attempt attempt);

}  // namespace passproof
