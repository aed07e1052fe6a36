// What one run of `check`, `verify` or `replay` came to. The page and the JUnit file are both made from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/campaign/campaign.h"
#include "properties/verify/verify.h"

namespace passproof::reports {

/// As a test framework sees it: a refutation that was expected has passed.
enum class Result : uint8_t { Passed, Skipped, Failed, Error };

using Notes = std::vector<std::pair<std::string, std::string>>;

/// The graphs of a finding or of a verified pair.
struct Exhibit {
  Graph before;
  std::optional<Graph> after;
  std::optional<Failure> failure;
  std::optional<Location> location;
  Notes notes;  ///< Labels, and their texts. An empty text is left out.
  std::vector<LayerError> layers;
};

/// A pass without findings, a finding, a pair or a replayed case.
struct Entry {
  std::string group;
  std::string name;
  Result result = Result::Passed;
  std::string verdict;  ///< Or another word, such as "unavailable".
  std::string message;  ///< One line.
  std::string text;     ///< As the terminal shows it.
  double seconds = 0;
  std::optional<Exhibit> exhibit;
  std::string command;  ///< That shows it again.
};

struct Record {
  std::string command;  ///< "check", "verify" or "replay".
  std::string command_line;
  Result result = Result::Passed;
  std::string headline;
  double seconds = 0;
  std::optional<uint64_t> seed;
  Ledger total;
  std::vector<std::pair<std::string, Ledger>> passes;  ///< Of `check`.
  std::vector<Entry> entries;
};

Exhibit exhibit_of(const Finding& finding);
Exhibit exhibit_of(const SavedFinding& saved);
Exhibit exhibit_of(const Verification& verification, Graph before, std::optional<Graph> after);

/// One self-contained page.
std::string to_html(const Record& record);
std::string to_junit(const Record& record);

}  // namespace passproof::reports
