#include "harness/worker/sources.h"

#include <algorithm>
#include <map>

#include "core/files/zip.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

/// By their paths in the archive. The package has another name there, so that a pass may import passproof.
const std::map<std::string, std::string_view>& python_sources() {
  static const std::map<std::string, std::string_view> sources{
      {"__main__.py", "import passproof_worker.__main__\n"},
#include "python_sources.inc"
  };
  return sources;
}

}  // namespace

std::string_view python_source(std::string_view module) {
  return python_sources().at(fmt::format("passproof_worker/{}.py", module));
}

const std::string& python_archive() {
  static const std::string archive = zipped(python_sources());
  return archive;
}

std::string python_literal(std::string_view text) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  const std::string escaped = join(text, "", [&](char letter) {
    return is_plain(letter) ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<uint8_t>(letter));
  });
  // A path need not be UTF-8.
  return std::ranges::all_of(text, is_plain)
             ? fmt::format("\"{}\"", text)
             : fmt::format(R"(b"{}".decode(errors="surrogateescape"))", escaped);
}

}  // namespace passproof
