// passproof-recheck replays a certificate. It links the kernel, and none of the search.

#include "core/formats/graph_file.h"
#include "core/ops/aten/programs.h"
#include "core/support/strings.h"
#include "properties/certificate/certificate.h"

namespace passproof {
namespace {

constexpr const char* kUsage = R"(usage: passproof-recheck FILE BEFORE AFTER [--dump-smt DIR]

Replays the certificate that 'passproof verify BEFORE AFTER --certificate FILE' wrote.
--dump-smt writes each query that Z3 decides, for another solver.

Exit status: 0 the proof holds, 1 it is rejected, 2 bad usage or input.
)";

int recheck(const std::vector<std::string>& words) {
  const bool dumps = words.size() == 5 && words[3] == "--dump-smt";
  if (words.size() != 3 && !dumps) {
    const bool asks = words == std::vector<std::string>{"--help"};
    fmt::print(asks ? stdout : stderr, "{}", kUsage);
    return asks ? 0 : 2;
  }
  const std::string text = read_file(words[0]);
  Graph before = load_graph(words[1]);
  try {
    Solver solver(dumps ? words[4] : "");
    Graph after = load_graph(words[2]);
    aten::match_programs(before, after);
    const ProofSummary proof = replay_certificate(text, before, after, solver).summary();
    fmt::print("{}  {}\n",
               proof.is_without_roundings ? "APPROXIMATES (lossy)"
                                          : fmt::format("PROVED ({})", to_string(proof.level)),
               to_string(proof));
    if (!proof.assumptions.empty()) fmt::print("  assumes  {}\n", printable(join(proof.assumptions, " ")));
    return 0;
  } catch (const kernel::Rejected& error) {
    fmt::print("REJECTED  {}: {}\n", words[0], error.what());
  } catch (const InvalidGraph& error) {
    fmt::print("REJECTED  AFTER is invalid: {}\n", error.what());
  }
  return 1;
}

}  // namespace
}  // namespace passproof

int main(int argc, char** argv) try {
  return passproof::recheck({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "passproof-recheck: %s\n", error.what());
  return 2;
}
