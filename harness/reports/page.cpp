// The page: its head, the counts, the list of results and the coverage.

#include "harness/reports/page.h"

#include <algorithm>

#include "core/eval/registry.h"
#include "core/support/strings.h"
#include "harness/reports/ledger_text.h"
#include "harness/reports/markup.h"

namespace passproof::reports {
namespace {

constexpr std::array<std::string_view, 4> kResultNames{"passed", "skipped", "failed", "error"};

std::string_view name_of(Result result) { return kResultNames[static_cast<size_t>(result)]; }
std::string anchor_of(size_t position) { return fmt::format("result{}", position + 1); }

std::string header(const Record& record) {
  return fmt::format(
      R"(<header><p class="over">passproof {}{} · {:.1f} s</p><h1 class="{}">{}</h1><pre class="command">{}</pre></header>)"
      "\n",
      record.command, record.seed ? fmt::format(" · seed {}", *record.seed) : "", record.seconds,
      name_of(record.result), escaped(record.headline), escaped(record.command_line));
}

std::string counts(const Ledger& total) {
  std::string text;
  for (size_t i = 0; i < kVerdictNames.size(); ++i) {
    if (static_cast<Verdict>(i) == Verdict::Approximates && total.verdicts[i] == 0) continue;
    text += fmt::format(R"(<li class="{0}{1}"><b>{2}</b> {0}</li>)", kVerdictNames[i],
                        total.verdicts[i] == 0 ? " none" : "", total.verdicts[i]);
  }
  return R"(<ul class="counts">)" + text + "</ul>\n";
}

std::string pass_row(const std::string& pass, const Ledger& ledger) {
  std::string bar;
  for (size_t i = 0; i < kVerdictNames.size(); ++i) {
    if (ledger.verdicts[i] > 0)
      bar += fmt::format(R"(<i class="{}" style="flex:{}"></i>)", kVerdictNames[i], ledger.verdicts[i]);
  }
  return fmt::format(R"(<li><code>{}</code><span class="bar">{}</span><span>{}</span>{}</li>)", escaped(pass),
                     bar, escaped(describe(ledger)),
                     remarks_on(ledger).empty() ? "" : "<pre>" + escaped(remarks_on(ledger)) + "</pre>");
}

std::string passes(const Record& record) {
  if (record.passes.empty()) return "";
  return R"(<section><h2>Passes</h2><ul class="passes">)" +
         join(record.passes, "\n", [](const auto& row) { return pass_row(row.first, row.second); }) +
         "</ul></section>\n";
}

/// What went wrong comes first.
std::vector<size_t> worst_first(const Record& record) {
  std::vector<size_t> order;
  for (const Result result : {Result::Error, Result::Failed, Result::Skipped, Result::Passed}) {
    for (size_t i = 0; i < record.entries.size(); ++i) {
      // A pass that holds has its row among the passes.
      if (record.entries[i].result == result && (result != Result::Passed || record.passes.empty()))
        order.push_back(i);
    }
  }
  return order;
}

std::string index(const Record& record, const std::vector<size_t>& order) {
  if (order.empty() || (order.size() == 1 && record.entries[order.front()].exhibit)) return "";
  const auto row = [&](size_t position) {
    const Entry& entry = record.entries[position];
    const std::string name = escaped(entry.name);
    return fmt::format(
        "<li>{}<code>{}</code><span>{}</span></li>", badge(entry),
        entry.exhibit ? fmt::format(R"(<a href="#{}">{}</a>)", anchor_of(position), name) : name,
        escaped(entry.message));
  };
  return R"(<section><h2>Results</h2><ul class="results">)" + join(order, "\n", row) + "</ul></section>\n";
}

std::string coverage(const Ledger& total) {
  const std::set<std::string>& seen = total.op_kinds;
  std::set<std::string> unseen;
  for (const OpDef& def : all_ops()) {
    const std::string name = qualified_name(def.domain, def.name);
    if (!seen.contains(name) && make_node(name).is_operator()) unseen.insert(name);
  }
  const auto chips = [](const std::set<std::string>& names) {
    return join(names, "", [](const std::string& name) { return "<li>" + escaped(name) + "</li>"; });
  };
  std::string features;
  for (size_t i = 0; i < kFeatureNames.size() && total.cases > 1; ++i) {
    features += fmt::format(
        R"(<li><span>{0}</span><span class="bar"><i style="width:{1}%"></i></span><span>{1}%</span></li>)",
        kFeatureNames[i], percent(total.features[i], total.cases));
  }
  return fmt::format(
      R"(<section id="coverage"><h2>Coverage</h2><p>{} of the {} operators that passproof knows occur in the graphs )"
      R"(that were checked.</p><ul class="chips seen">{}</ul><details><summary>The other {}</summary>)"
      R"(<ul class="chips">{}</ul></details>{}</section>)"
      "\n",
      seen.size(), seen.size() + unseen.size(), chips(seen), unseen.size(), chips(unseen),
      features.empty() ? ""
                       : R"(<h3>Share of the graphs with</h3><ul class="features">)" + features + "</ul>");
}

}  // namespace

std::string badge(const Entry& entry) {
  return fmt::format(R"(<span class="badge {}">{}</span>)", name_of(entry.result), entry.verdict);
}

std::string to_html(const Record& record) {
  const std::vector<size_t> order = worst_first(record);
  std::string body = header(record);
  if (record.total.cases > 0) body += counts(record.total);
  body += passes(record) + index(record, order);
  for (const size_t position : order) {
    if (record.entries[position].exhibit)
      body += exhibit_section(record.entries[position], anchor_of(position));
  }
  if (record.total.cases > 0) body += coverage(record.total);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"/>
<title>passproof {}: {}</title>
<style>{}</style>
</head>
<body><main>
{}</main></body>
</html>
)",
                     record.command, escaped(record.headline), page_style(), body);
}

}  // namespace passproof::reports
