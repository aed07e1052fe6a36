// passproof-recheck replays a certificate. It links the kernel, and none of the search.

#include <CLI/CLI.hpp>

#include "cli/recheck/matching_flags.h"
#include "core/files/definitions.h"
#include "core/files/graph_file.h"
#include "core/support/strings.h"
#include "properties/certificate/certificate.h"

namespace passproof {
namespace {

struct Request {
  std::array<std::string, 3> files;
  std::string floats;
  std::vector<std::string> dims;
  std::vector<std::string> assumptions;
  bool empty_dims = false;
  std::string dump_smt;
  MatchingFlags matching;
  std::vector<std::string> define;
  int world = 0;
};

int recheck(const Request& request) {
  const auto& [file, old_file, new_file] = request.files;
  Contract asked{.empty_dims = request.empty_dims ? EmptyDims::Included : EmptyDims::Excluded};
  asked.set_name(request.floats);
  for (const std::string& text : request.dims) asked.assumptions.add_dim(text);
  for (const std::string& text : request.assumptions) asked.assumptions.add(text);
  const std::string text = read_file(file);
  Graph before = load_graph(old_file);
  asked.meanings = {load_definitions(request.define), request.world};
  try {
    if (request.define.empty()) asked.meanings.definitions = definitions_of(text);
    Solver solver(request.dump_smt);
    Graph after = load_graph(new_file);
    const Matching matching = request.matching.prepare(before, after, asked.assumptions, asked.meanings);
    const std::vector<std::string> defined = asked.meanings.flags(after.definitions);
    check_assumptions(before, asked.assumptions);
    if (std::optional<Matched> matched = match_interfaces(before, after, matching, asked.assumptions)) {
      kernel::demand(matched->mismatch.empty(), "{}", matched->mismatch);
      kernel::demand(matched->observed.unmodelled.empty(), "{}", matched->observed.unmodelled);
      before = matched->observed.graphs.value()[0];
      after = matched->observed.graphs.value()[1];
    }
    const ProofSummary proof =
        replay_certificate(text, before, after, solver, Seals::Checked, asked).summary();
    fmt::print("{}  {}\n",
               proof.is_without_roundings ? "APPROXIMATES (lossy)"
                                          : fmt::format("PROVED ({})", to_string(proof.level)),
               to_string(proof));
    if (!proof.extensions.empty()) fmt::print("  trusts   {}\n", join(proof.extensions, ", "));
    if (!proof.assumptions.empty()) fmt::print("  assumes  {}\n", printable(join(proof.assumptions, " ")));
    if (!defined.empty()) fmt::print("  assumes  {}\n", printable(join(defined, " ")));
    for (const std::string& match : after.matches) fmt::print("  matches  {}\n", printable(match));
    return 0;
  } catch (const kernel::Rejected& error) {
    fmt::print("REJECTED  {}: {}\n", file, error.what());
  } catch (const InvalidGraph& error) {
    fmt::print("REJECTED  AFTER is invalid: {}\n", error.what());
  }
  return 1;
}

}  // namespace
}  // namespace passproof

int main(int argc, char** argv) try {
  passproof::Request request;
  CLI::App app(
      "Replays the certificate that 'passproof verify BEFORE AFTER --certificate FILE' wrote, and rejects "
      "one that proves less than these options ask.",
      "passproof-recheck");
  app.footer("Exit status: 0 the proof holds, 1 it is rejected, 2 bad usage or input.");
  app.add_option("FILE", request.files[0], "The certificate")->required();
  app.add_option("BEFORE", request.files[1])->required();
  app.add_option("AFTER", request.files[2])->required();
  app.add_option("--floats", request.floats, "The contract (default real)")
      ->check(CLI::IsMember({"real", "exact", "lossy", "stable"}));
  app.add_option("--dim", request.dims, "What the proof may assume of a dimension")->allow_extra_args(false);
  app.add_option("--assume", request.assumptions, "What else it may assume")->allow_extra_args(false);
  app.add_flag("--empty-dims", request.empty_dims, "Symbolic dimensions may be 0 too");
  passproof::add_matching_flags(app, request.matching);
  passproof::add_meaning_flags(app, request.define, request.world);
  app.add_option("--dump-smt", request.dump_smt, "Write each query that Z3 decides here, for another solver");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return passproof::recheck(request);
} catch (const std::exception& error) {
  std::fprintf(stderr, "passproof-recheck: %s\n", error.what());
  return 2;
}
