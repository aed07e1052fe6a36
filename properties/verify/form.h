// What refutes a pair before any value is compared.
#pragma once

#include "properties/refuter/interface.h"
#include "properties/refuter/samples.h"

namespace passproof {

struct Form {
  std::optional<Failure> failure;    ///< AFTER is invalid, or has another interface.
  std::optional<Facts> after_facts;  ///< Nothing if its structure is invalid.
  Leniency leniency;
};

/// Leaves the interfaces out, since a conversion may change their element types.
Form check_validity(const Graph& before, const Facts& before_facts, const Graph& after);

Form compare_forms(const Graph& before, const Facts& before_facts, const Graph& after);

/// That AFTER's inputs are narrower refutes it only with a sample that it refuses.
std::optional<Failure> refused_input(const Graph& before, const Graph& after, Samples& samples,
                                     const std::string& narrowing);

}  // namespace passproof
