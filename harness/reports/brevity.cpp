#include "harness/reports/brevity.h"

#include "core/support/strings.h"
#include "harness/reports/markup.h"

namespace passproof {
namespace {

constexpr size_t kWidestLine = 108;
constexpr size_t kWidestName = 32;
constexpr size_t kMostLinesOfARegion = 10;

std::string with_short_names(std::string_view line) {
  std::string shown;
  while (!line.empty()) {
    const std::string_view word = line.substr(0, std::max<size_t>(line.find_first_of(" ,()[]'\""), 1));
    shown += reports::end_of(word, kWidestName);
    line.remove_prefix(word.size());
  }
  return shown;
}

}  // namespace

std::string narrowed(const std::string& text) {
  return join(split(text, '\n'), "\n", [](std::string_view line) {
    return line.size() <= kWidestLine ? std::string(line)
                                      : reports::start_of(with_short_names(line), kWidestLine);
  });
}

std::string last_operators(const std::string& listing) {
  std::vector<std::string_view> lines = split(listing, '\n');
  if (lines.size() <= kMostLinesOfARegion) return listing;
  const size_t all = lines.size();
  std::erase_if(lines, [](std::string_view line) { return line.find('(') == std::string_view::npos; });
  lines.erase(lines.begin(),
              lines.end() - static_cast<int64_t>(std::min(lines.size(), kMostLinesOfARegion - 1)));
  return fmt::format("({} more lines with --verbose)\n{}", all - lines.size(), fmt::join(lines, "\n"));
}

}  // namespace passproof
