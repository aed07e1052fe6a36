// Where a search has spent its work.
#pragma once

#include <map>
#include <string>

#include "core/support/clock.h"

namespace passproof {

class SearchProfile {
 public:
  struct Row {
    int64_t tries = 0;
    int64_t successes = 0;
    double seconds = 0;
  };

  /// By the names of the tactics and the laws.
  std::map<std::string, Row, std::less<>> rows;

  /// Runs `attempt`, and counts it unless `profile` is null.
  template <class Attempt>
  static auto count(SearchProfile* profile, std::string_view name, Attempt attempt) {
    if (profile == nullptr) return attempt();
    Row& row = profile->rows[std::string(name)];
    ++row.tries;
    const Stopwatch stopwatch;
    auto result = attempt();
    row.successes += result ? 1 : 0;
    row.seconds += stopwatch.seconds();
    return result;
  }
};

}  // namespace passproof
