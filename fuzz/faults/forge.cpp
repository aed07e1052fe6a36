// `forge [MUTANTS]` switches on each fault of search.cmake in turn, and asks for proofs of wrong pairs, with
// no sample to steer the search. It fails if one is proved, or if a fault has made no difference to the
// search.

#include <algorithm>

#include "core/support/error.h"
#include "core/support/worker.h"
#include "core/text/text.h"
#include "fuzz/attack/mutants.h"
#include "fuzz/faults/planted.h"
#include "properties/search/twins.h"

namespace passproof {
namespace {

using namespace soundness;

constexpr double kSecondsForAFault = 600;

struct Pairs {
  std::vector<std::pair<Graph, Graph>> right;
  std::vector<std::pair<Graph, Graph>> wrong;
};

Pairs collect_pairs(size_t mutants) {
  Pairs pairs;
  for (const twins::Twins& entry : twins::kTwins) {
    const auto graph = [&](const char* body) {
      return parse_graph(fmt::format("{}\n{}\noutput y", entry.inputs, body));
    };
    pairs.right.emplace_back(graph(entry.before), graph(entry.right));
    pairs.wrong.emplace_back(graph(entry.before), graph(entry.wrong));
  }
  for (int64_t number = 0; pairs.wrong.size() < twins::kTwins.size() + mutants; ++number) {
    Choices choices(1, number);
    MutantTally tally;
    // The first question is about the pair itself, and the others about mutants that the judge has told
    // apart.
    attack(generate_hostile_pair(choices), 4, choices, tally,
           [&](const Graph& before, const Graph& after, const Contract&, const std::vector<Tensor>&) {
             if (tally.mutants > 0) pairs.wrong.emplace_back(before, after);
             return tally.mutants == 0;
           });
  }
  return pairs;
}

/// In a process of its own, since a faulty search may crash.
std::optional<std::string> outcome_of(std::string_view fault, const Pairs& pairs) {
  Worker child([&](const Channel& channel) {
    planted_fault = fault;
    const auto holds = [](const auto& pair) { return is_proved(pair.first, pair.second, {}, {}); };
    const auto forged = std::ranges::count_if(pairs.wrong, holds);
    const auto proved = std::ranges::count_if(pairs.right, holds);
    channel.send(
        fmt::format("{} forged; {} right pairs proved; {} steps offered", forged, proved, offered_steps));
  });
  return child.receive(kSecondsForAFault);
}

int forge(size_t mutants, std::string_view only) {
  const Pairs pairs = collect_pairs(mutants);
  const std::string sound = outcome_of("none", pairs).value_or("did not finish");
  fmt::print("{} wrong pairs, {} right ones\n{:36} {}\n", pairs.wrong.size(), pairs.right.size(), "no fault",
             sound);
  int failures = sound.starts_with("0 forged") ? 0 : 1;
  for (const std::string_view fault : {
#include "search_faults.inc"
       }) {
    if (!only.empty() && fault != only) continue;
    const std::string outcome = outcome_of(fault, pairs).value_or("did not finish");
    fmt::print("{:36} {}{}\n", fault, outcome, outcome == sound ? "; NO EFFECT" : "");
    std::fflush(stdout);
    failures += outcome.starts_with("0 forged") && outcome != sound ? 0 : 1;
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace passproof

int main(int argc, char** argv) try {
  return passproof::forge(argc > 1 ? std::stoul(argv[1]) : 1000, argc > 2 ? argv[2] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "forge: %s\n", error.what());
  return 2;
}
