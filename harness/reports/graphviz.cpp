#include "harness/reports/graphviz.h"

#include <cmath>
#include <cstdlib>

#include "core/support/scratch_folder.h"
#include "harness/process/program.h"

namespace passproof::reports {

namespace {

void draw(std::vector<std::string> command, double seconds) {
  Program program(std::move(command));
  program.exchange("", {seconds, HUGE_VAL});
  if (!program.succeeded()) throw InputError("Graphviz's dot {}", program.failure().message);
}

/// The Python package depends on it, and its wheels carry Graphviz.
bool draws_with_pygraphviz(const char* python, const Path& source, const Path& picture, double seconds) try {
  draw({python, "-c",
        "import sys, pygraphviz; pygraphviz.AGraph(filename=sys.argv[1]).draw(sys.argv[2], 'svg', 'dot')",
        source.string(), picture.string()},
       seconds);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace

std::string to_svg(std::string_view dot, double seconds) {
  const ScratchFolder scratch;
  const Path source = scratch.path() / "graph.dot";
  const Path picture = scratch.path() / "graph.svg";
  write_file(source, dot);
  try {
    draw({"dot", "-Tsvg", "-o" + picture.string(), source.string()}, seconds);
  } catch (const Unavailable& error) {
    const char* python = std::getenv("PASSPROOF_PYTHON");
    if (python == nullptr || !draws_with_pygraphviz(python, source, picture, seconds))
      throw InputError("{}; install Graphviz, on Debian with 'apt-get install graphviz'", error.what());
  }
  return read_file(picture);
}

}  // namespace passproof::reports
