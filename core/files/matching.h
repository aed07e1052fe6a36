// A Matching as a command line or a program states it, with files for its adapters.
#pragma once

#include "core/eval/correspondence.h"
#include "core/eval/meanings.h"

namespace passproof {

struct MatchingFlags {
  std::vector<std::string> map;
  std::vector<std::string> outputs;
  std::string adapt_inputs;
  std::string adapt_outputs;

  /// Reads the adapters. Two graphs that one caller would call get the interface by which it calls both,
  /// which may give BEFORE more inputs.
  Matching prepare(Graph& before, Graph& after, Assumptions& assumptions, const Meanings& meanings) const;
  /// Each with a space before it.
  std::string words() const;
};

}  // namespace passproof
