#include "harness/reports/markup.h"

#include "core/support/error.h"
#include "harness/reports/json_values.h"

namespace passproof::reports {
namespace {

constexpr std::string_view kEllipsis = "…";

size_t next_character(std::string_view text, size_t at) {
  const size_t last = std::min(text.size(), at + 3);
  while (at < last && (text[at] & 0xC0) == 0x80) ++at;
  return at;
}

}  // namespace

std::string escaped(std::string_view text) {
  const auto utf8 = Json::parse(dump(text)).get<std::string>();
  std::string result;
  for (const char c : utf8) {
    if (std::string_view("&<>\"").find(c) != std::string_view::npos) {
      result += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&quot;";
    } else if (std::iscntrl(static_cast<unsigned char>(c)) != 0 && c != '\n') {
      result += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      result += c;
    }
    // U+FFFE and U+FFFF are UTF-8, but not XML.
    if (result.ends_with("\xEF\xBF\xBE") || result.ends_with("\xEF\xBF\xBF")) result.back() = '\xBD';
  }
  return result;
}

std::string start_of(std::string_view text, size_t most) {
  if (text.size() <= most + kEllipsis.size()) return std::string(text);
  return std::string(text.substr(0, next_character(text, most - 1))).append(kEllipsis);
}

std::string end_of(std::string_view text, size_t most) {
  if (text.size() <= most + kEllipsis.size()) return std::string(text);
  return std::string(kEllipsis).append(text.substr(next_character(text, text.size() - most + 1)));
}

}  // namespace passproof::reports
