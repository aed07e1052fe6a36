// The options that `verify` and passproof-recheck share.
#pragma once

#include <CLI/CLI.hpp>

#include "core/files/matching.h"

namespace passproof {

inline void add_matching_flags(CLI::App& app, MatchingFlags& flags) {
  app.add_option("--map", flags.map, "This input or output of BEFORE is that one of AFTER")
      ->option_text("OLD=NEW")
      ->allow_extra_args(false);
  app.add_option("--outputs", flags.outputs, "Compare only these outputs")
      ->option_text("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--adapt-inputs", flags.adapt_inputs, "Computes AFTER's inputs from BEFORE's")
      ->option_text("GRAPH");
  app.add_option("--adapt-outputs", flags.adapt_outputs, "Computes BEFORE's outputs from AFTER's")
      ->option_text("GRAPH");
}

inline void add_meaning_flags(CLI::App& app, std::vector<std::string>& define, int& world) {
  app.add_option("--define", define, "What custom operators mean: define blocks, ONNX functions, or OP=GRAPH")
      ->option_text("FILE")
      ->allow_extra_args(false);
  app.add_option("--world", world, "This many ranks run the program, and share its collectives")
      ->option_text("N")
      ->check(CLI::Range(1, kLargestWorld));
}

}  // namespace passproof
