#include "harness/reports/graphviz.h"

#include "core/support/files.h"
#include "core/support/scratch_folder.h"
#include "harness/worker/python_worker.h"

namespace passproof::reports {

namespace {

/// The Python package depends on it, and its wheels carry Graphviz.
std::string drawn_by_pygraphviz(std::string_view dot, double seconds, const std::string& fate_of_dot) try {
  PythonWorker worker({"drawing"}, {});
  if (const auto answer = worker.ask({dot}, seconds)) return answer->front();
  throw InputError("pygraphviz {}", worker.failure().message());
} catch (const Unavailable&) {
  throw InputError("'dot' {}; install Graphviz, on Debian with 'apt-get install graphviz'", fate_of_dot);
}

}  // namespace

std::string to_svg(std::string_view dot, double seconds) {
  const ScratchFolder scratch;
  const Path source = scratch.path() / "graph.dot";
  const Path picture = scratch.path() / "graph.svg";
  write_file(source, dot);
  Worker program(quiet_program({"dot", "-Tsvg", "-o" + picture.string(), source.string()}));
  program.receive(seconds);
  if (program.end() == Worker::End::NotStarted) return drawn_by_pygraphviz(dot, seconds, program.fate());
  if (!program.succeeded()) throw InputError("Graphviz's dot {}", attempt_of(program).message());
  return read_file(picture);
}

}  // namespace passproof::reports
