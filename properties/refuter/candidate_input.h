#pragma once

#include <vector>

#include "core/ir/dim.h"
#include "core/ir/tensor.h"

namespace passproof {

/// Inputs on which Z3 thinks that the graphs may differ. Its model may rest on a function that was left
/// uninterpreted, so the interpreter decides.
struct CandidateInput {
  struct Element {
    size_t input;
    Shape position;
    long double value;
  };
  Sizes sizes;
  std::vector<Element> elements;
};

}  // namespace passproof
