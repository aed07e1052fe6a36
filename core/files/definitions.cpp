#include "core/files/definitions.h"

#include <algorithm>

#include "core/files/graph_file.h"
#include "core/support/error.h"

namespace passproof {
namespace {

Definitions definitions_from(const std::string& source) {
  const size_t equals = source.find('=');
  if (equals != std::string::npos && source.find("::") < equals) {
    Graph graph = load_graph(source.substr(equals + 1));
    if (!graph.assumed.empty())
      throw InputError("--define {}: the graph assumes {}, and a definition may assume nothing", source,
                       graph.assumed.front());
    return {{source.substr(0, equals), {}, std::make_shared<const Graph>(std::move(graph))}};
  }
  const Dialect* dialect = dialect_reading(source);
  Definitions found =
      dialect != nullptr ? dialect->functions_in(map_file(source).bytes()) : load_graph(source).definitions;
  if (found.empty())
    throw InputError(
        "--define {0}: it has no 'define' block and no function; if the graph itself is what an "
        "operator means, write --define DOMAIN::NAME={0}",
        source);
  return found;
}

}  // namespace

Definitions load_definitions(const std::vector<std::string>& sources) try {
  Definitions all;
  for (const std::string& source : sources)
    std::ranges::move(definitions_from(source), std::back_inserter(all));
  return all;
} catch (const InvalidGraph& error) {
  throw InputError("--define {}", error.what());
}

}  // namespace passproof
