// user-passes [NAME wrong|fixed generated|example] checks one pass with the default options. Alone, it lists
// them.
#include <iostream>

#include "fuzz/faults/users/linked.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  for (const bool is_later : {false, true}) {
    for (const LinkedFault& fault : is_later ? later_linked_faults() : linked_faults()) {
      if (words.empty()) std::cout << fault.name << (is_later ? " later\n" : " first\n");
      if (words.size() != 3 || words[0] != fault.name) continue;
      passproof::CheckOptions options;
      if (words[2] == "example") options.graphs = {passproof::Graph::parse(fault.example)};
      // Otherwise the caller's clock ends it.
      if (words[1] == "wrong") options.cases = 1'000'000;
      const passproof::Result result = passproof::check(
          fault.name, [&](passproof::Graph& graph) { fault.apply(graph, words[1] == "fixed"); }, options);
      std::cout << result.report;
      return result.verdict == passproof::Verdict::Refuted ? 1 : 0;
    }
  }
  return words.empty() ? 0 : 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
