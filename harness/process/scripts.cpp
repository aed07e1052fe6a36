#include "harness/process/scripts.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {

std::string_view script_source(std::string_view name) {
  static const std::map<std::string_view, std::string_view> sources{
#include "script_sources.inc"
  };
  return sources.at(name);
}

std::string joined_script(const std::vector<std::string_view>& sources) {
  std::string imports;
  std::string rest;
  std::istringstream lines(join(sources, "\n"));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("from .") || (line.empty() && (rest.empty() || rest.ends_with("\n\n\n")))) continue;
    if (!line.starts_with("import ") && !line.starts_with("from ")) {
      rest += line + "\n";
    } else if (("\n" + imports).find("\n" + line + "\n") == std::string::npos) {
      imports += line + "\n";
    }
  }
  return imports + "\n" + rest;
}

std::string reproducer_part(std::string_view adapter) {
  return std::string(adapter.substr(0, adapter.find("\n# For the worker\n")));
}

std::string adapter_source(std::string_view name, const std::vector<std::string>& target) {
  const std::string definition =
      target.empty() ? "" : fmt::format("TARGET = [{}]\n", join(target, ", ", python_literal));
  return definition + std::string(script_source(fmt::format("{}_adapter", name)));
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
