#include "core/support/random.h"
#include "core/support/strings.h"
#include "properties/certificate/certificate.h"

#include "core/text/text.h"

namespace passproof {
namespace {

void mix(uint64_t& hash, std::string_view bytes) { hash = hash * 1099511628211U + stable_hash(bytes); }

void mix_graph(uint64_t& hash, Graph graph) {
  // The text of a weight would be long.
  for (Node& node : graph.nodes) {
    if (node.is_constant()) {
      mix(hash, to_string(Type::of(node.payload())));
      mix(hash, node.payload().bytes());
      node.attributes["value"] = Tensor(DType::Bool, {});
    }
  }
  for (Input& input : graph.inputs) mix(hash, std::exchange(input.fallback, {}).bytes());
  mix(hash, to_text(graph));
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
