#include "harness/reports/graphviz.h"

#include <cmath>

#include "core/support/scratch_folder.h"
#include "harness/process/program.h"

namespace passproof::reports {

std::string to_svg(std::string_view dot, double seconds) {
  const ScratchFolder scratch;
  const Path source = scratch.path() / "graph.dot";
  const Path picture = scratch.path() / "graph.svg";
  write_file(source, dot);
  Program program({"dot", "-Tsvg", "-o" + picture.string(), source.string()});
  try {
    program.exchange("", {seconds, HUGE_VAL});
  } catch (const Unavailable& error) {
    throw InputError("{}; install Graphviz, on Debian with 'apt-get install graphviz'", error.what());
  }
  if (!program.succeeded()) throw InputError("Graphviz's dot {}", program.failure().message);
  return read_file(picture);
}

}  // namespace passproof::reports
