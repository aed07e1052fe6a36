#include "core/files/matching.h"

#include "core/files/graph_file.h"
#include "core/support/strings.h"

namespace passproof {

Matching MatchingFlags::prepare(Graph& before, Graph& after, Assumptions& assumptions,
                                const Meanings& meanings) const {
  assume_definitions(before, after, meanings.definitions);
  const auto adapter = [](const std::string& file) -> std::optional<Graph> {
    try {
      return file.empty() ? std::nullopt : std::optional(load_graph(file));
    } catch (const InvalidGraph& error) {
      throw InputError("{}", error.what());
    }
  };
  Matching matching{map, outputs, adapter(adapt_inputs), adapter(adapt_outputs)};
  matching.take_empty_dims(assumptions, before, after);
  matching.use_names_of_before(assumptions, before, after);
  if (matching.is_empty() && !crosses_dialects(before, after)) dialect_of(before, after).match(before, after);
  if (meanings.world > 0) dialect_of(before, after).spread(before, after, meanings.world);
  return matching;
}

std::string MatchingFlags::words() const {
  const auto flag = [](std::string_view name, const std::string& value) {
    return value.empty() ? "" : fmt::format(" --{} {}", name, shell_word(value));
  };
  return join(map, "", [&](const std::string& pair) { return flag("map", pair); }) +
         flag("outputs", join(outputs, ",")) + flag("adapt-inputs", adapt_inputs) +
         flag("adapt-outputs", adapt_outputs);
}

}  // namespace passproof
