#pragma once

#include "properties/refuter/compare.h"
#include "properties/refuter/samples.h"

namespace passproof {

/// Compares the graphs on every sample. It prefers a difference that any outside runtime would show, and
/// returns it with a witness of few elements and simple values.
Comparison search_for_difference(const Graph& before, const Graph& after, Samples& samples,
                                 const Contract& contract);

/// A guess from one run of AFTER, by `are_close`.
bool looks_alike(const Graph& before, const Graph& after, const Sample& sample, double leniency);

}  // namespace passproof
