#include "harness/cases/cause.h"

#include <algorithm>

#include "core/eval/dialect.h"
#include "core/eval/registry.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

constexpr size_t kMostWords = 24;

/// With spaces for what stands in quotes or brackets, and for punctuation.
std::string outside_quotes(std::string_view message) {
  std::string text;
  int depth = 0;
  char quote = 0;
  char previous = ' ';
  for (const char letter : message.substr(0, message.find('\n'))) {
    const auto is_in = [&](std::string_view set) { return set.find(letter) != std::string_view::npos; };
    if (quote != 0) {
      if (letter == quote) quote = 0;
    } else if (is_in("'\"") && std::isalpha(static_cast<unsigned char>(previous)) == 0) {
      quote = letter;
    } else {
      depth = std::max(depth + (is_in("([{<") ? 1 : is_in(")]}>") ? -1 : 0), 0);
    }
    const bool in_word = std::isalnum(static_cast<unsigned char>(letter)) != 0 || is_in("_/");
    text += quote == 0 && depth == 0 && in_word ? letter : ' ';
    previous = letter;
  }
  return text;
}

}  // namespace

bool explains(const Cause& known, const Cause& found) {
  if (known.needs_overridable || found.needs_overridable)
    return known.needs_overridable == found.needs_overridable && known.complaint == found.complaint;
  // A rule that gets a shape wrong also makes models invalid, and trips over its own results.
  const bool follows = known.kind == FailureKind::Shape &&
                       (found.kind == FailureKind::Invalid || found.kind == FailureKind::Crash);
  if (follows && !known.guilty.empty() && known.guilty == found.guilty && !known.ops.empty() &&
      known.ops == found.ops)
    return true;
  if (known.kind != found.kind || known.guilty != found.guilty || known.complaint != found.complaint)
    return false;
  return known.ops == found.ops || (!known.ops.empty() && std::ranges::includes(found.ops, known.ops));
}

std::string gist_of(std::string_view message, const Graph& graph) {
  std::set<std::string_view> particular{"bool", "float", "double"};
  // Many operators are also ordinary words, so only the graph's own dialect counts.
  const std::vector<std::string_view>& domains = dialect_of(graph).domains;
  for (const OpDef& def : all_ops()) {
    if (&dialect_of(Node{.domain = std::string(def.domain)}) == &usual_dialect() ||
        (!domains.empty() && def.domain == domains.front()))
      particular.insert(def.name);
  }
  for (const Node& node : graph.nodes) particular.insert(node.name);
  for (const Value& value : graph.values) particular.insert(value.name);
  const std::string text = outside_quotes(message);
  std::vector<std::string_view> words = split(text, ' ');
  std::erase_if(words, [&](std::string_view word) {
    return word.size() == 1 || particular.contains(word) ||
           word.find_first_of("0123456789_/") != std::string_view::npos;
  });
  words.resize(std::min(words.size(), kMostWords));
  return join(words, " ");
}

std::string family_of(const Node& node) {
  if (node.def != nullptr && node.def->draws != nullptr && node.def->draws(node))
    return std::string(kRandomFamily);
  if (&dialect_of(node) != &usual_dialect()) return std::string(packet_of(node.op));
  if (node.op.starts_with("Reduce")) return "Reduce";
  return node.op == "ArgMin" ? "ArgMax" : node.op;
}

}  // namespace passproof
