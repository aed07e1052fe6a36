#include "core/files/graph_file.h"

#include <algorithm>
#include "core/eval/validate.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

const Dialect* dialect_by(std::string_view Dialect::* extension, const Path& path) {
  const auto found = std::ranges::find(dialects(), extension_of(path), extension);
  return found == dialects().end() ? nullptr : *found;
}

/// "FILE:LINE:COLUMN: cause" or "FILE: cause".
std::string located(const Path& path, std::string_view message) {
  const bool has_line = !message.empty() && message.find_first_not_of("0123456789") == message.find(':');
  return fmt::format("{}:{}{}", path.string(), has_line ? "" : " ", message);
}

}  // namespace

const Dialect* dialect_reading(const Path& path) { return dialect_by(&Dialect::extension, path); }
const Dialect* dialect_writing(const Path& path) { return dialect_by(&Dialect::written_extension, path); }

std::string extensions_in_words(std::string_view Dialect::* extension) {
  return join(dialects(), ", ", [&](const Dialect* dialect) { return std::string(dialect->*extension); });
}

Document load_document(const Path& path) {
  const Dialect* dialect = dialect_reading(path);
  const MappedFile file =
      dialect != nullptr && dialect->has_large_files ? map_file(path) : map_small_file(path);
  const std::string_view bytes = file.bytes();
  if (dialect == nullptr && extension_of(path) != kTextExtension)
    throw InputError("{}: a graph file ends in {} or .ppg", path.string(),
                     extensions_in_words(&Dialect::extension));
  try {
    Document document = dialect != nullptr ? Document{dialect->read(bytes, std::filesystem::absolute(path))}
                                           : parse_document(bytes);
    validate(document.graph);
    return document;
  } catch (const InvalidGraph& error) {
    throw InvalidGraph("{}", located(path, error.what()));
  } catch (const Error& error) {
    throw InputError("{}", located(path, error.what()));
  }
}

void save_graph(const Graph& graph, const Path& path, const Path& source) {
  try {
    if (extension_of(path) == kTextExtension) return write_file(path, to_text(graph));
    if (dialect_writing(path) == nullptr)
      throw Unsupported("passproof does not write {} files", extension_of(path));
    write_file(path, dialect_writing(path)->write(graph, source));
  } catch (const Unsupported& error) {
    throw Unsupported("{}: {}; write a .ppg file instead", path.string(), error.what());
  }
}

}  // namespace passproof
