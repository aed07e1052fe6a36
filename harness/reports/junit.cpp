// JUnit XML, in the form that Maven Surefire writes and CI services read.

#include <algorithm>

#include "harness/reports/markup.h"
#include "harness/reports/record.h"

namespace passproof::reports {
namespace {

using Entries = std::vector<const Entry*>;

std::string counts(const Entries& entries) {
  const auto count = [&](Result result) { return std::ranges::count(entries, result, &Entry::result); };
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", entries.size(),
                     count(Result::Failed), count(Result::Error), count(Result::Skipped));
}

std::string outcome(const Entry& entry) {
  const std::string message = escaped(entry.message);
  const std::string text = escaped(entry.text);
  if (entry.result >= Result::Failed) {
    return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)",
                       entry.result == Result::Failed ? "failure" : "error", entry.verdict, message, text);
  }
  return (entry.result == Result::Skipped ? fmt::format(R"(<skipped message="{}"/>)", message) : "") +
         fmt::format("<system-out>{}</system-out>", text);
}

std::string suite(const Record& record, const std::string& group, const Entries& entries) {
  const std::string name = escaped(fmt::format("passproof.{}", group));
  double seconds = 0;
  std::string cases;
  for (const Entry* entry : entries) {
    seconds += entry->seconds;
    cases += fmt::format(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">\n      {}\n    </testcase>\n", name,
        escaped(entry->name), entry->seconds, outcome(*entry));
  }
  std::string properties =
      fmt::format(R"(<property name="command" value="{}"/>)", escaped(record.command_line));
  if (record.seed) properties += fmt::format(R"(<property name="seed" value="{}"/>)", *record.seed);
  return fmt::format(
      "  <testsuite name=\"{}\" {} time=\"{:.3f}\">\n    <properties>{}</properties>\n{}  </testsuite>\n",
      name, counts(entries), seconds, properties, cases);
}

}  // namespace

std::string to_junit(const Record& record) {
  Entries all;
  std::map<std::string, Entries> groups;
  for (const Entry& entry : record.entries) {
    all.push_back(&entry);
    groups[entry.group].push_back(&entry);
  }
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"passproof {}\" {} time=\"{:.3f}\">\n",
      record.command, counts(all), record.seconds);
  for (const auto& [group, entries] : groups) text += suite(record, group, entries);
  return text + "</testsuites>\n";
}

}  // namespace passproof::reports
