#include "core/support/random.h"
#include "core/support/strings.h"
#include "properties/certificate/certificate.h"

namespace passproof {
namespace {

void mix(uint64_t& hash, std::string_view bytes) { hash = hash * 1099511628211U + stable_hash(bytes); }

void mix_graph(uint64_t& hash, const Graph& graph) {
  for (const Node& node : graph.nodes) {
    mix(hash, node.op + join(node.operands, ",", [](ValueId operand) { return std::to_string(operand); }));
    if (node.is_constant()) mix(hash, node.payload().bytes());
    for (const Body& body : node.bodies) mix_graph(hash, *body.graph);
  }
  for (const Input& input : graph.inputs)
    mix(hash, to_string(graph.values[input.value].declared.value_or(Type{})));
}

}  // namespace

std::string fingerprint(const Graph& graph) {
  uint64_t hash = 0;
  mix_graph(hash, graph);
  return fmt::format("{:016x}", hash);
}

std::string checksum(const std::vector<std::string>& words) {
  return fmt::format("{:016x}", stable_hash(join(words, " ")));
}

std::vector<std::string> words_of(std::string_view line) {
  const std::vector<std::string_view> words = split(line.substr(0, line.find_first_of("#\r")), ' ');
  return {words.begin(), words.end()};
}

}  // namespace passproof
