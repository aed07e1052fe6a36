#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

namespace passproof {

template <class Range, class Format>
std::string join(const Range& items, std::string_view separator, Format format) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += format(item);
    first = false;
  }
  return text;
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
  return join(items, separator, [](const auto& item) { return item; });
}

inline std::string lower_case(std::string_view text) {
  return join(text, "", [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
}

/// With \xNN for each byte that a terminal would act on, other than line feeds and tabs.
inline std::string printable(std::string_view text) {
  std::string shown;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
    const auto starts_c1 = [&](size_t i) { return byte(i) == 0xC2 && (byte(i + 1) & 0xE0) == 0x80; };
    const bool is_control = (byte(at) < ' ' && text[at] != '\n' && text[at] != '\t') || byte(at) == 0x7F ||
                            starts_c1(at) || starts_c1(at - 1);
    shown += is_control ? fmt::format("\\x{:02x}", byte(at)) : std::string(1, text[at]);
  }
  return shown;
}

/// The non-empty pieces of `text` between separators.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

/// A word as a shell needs it.
inline std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-+,=:@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + join(word, "", [](char c) { return c == '\'' ? std::string("'\\''") : std::string(1, c); }) +
         "'";
}

}  // namespace passproof
