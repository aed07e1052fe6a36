#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/testing.h"
#include "harness/reports/json.h"
#include "harness/reports/ledger_text.h"
#include "harness/reports/record.h"
#include "harness/reports/verification_report.h"

namespace passproof {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(LedgerText, CountsRewritesAndSaysWhatBecameOfAModel) {
  Ledger ledger;
  ledger.counts_rewrites = true;
  ledger.add_given({}, "a.onnx", false);
  ledger.add_given({.changed = true}, "b.onnx", false);
  ledger.add_given({.verdict = Verdict::Unsupported, .changed = true, .note = "Foo is unknown"}, "c\x1b.onnx",
                   false);
  EXPECT_EQ(describe(ledger), "1 of 2 rewrites proved, 1 unsupported; it changed 2 of 3 graphs; 0.00 s");
  EXPECT_EQ(describe(ledger.given[0]), "a.onnx: unchanged");
  EXPECT_EQ(describe(ledger.given[1]), "b.onnx: proved");
  EXPECT_EQ(describe(ledger.given[2]), "c\\x1b.onnx: not judged; Foo is unknown");
  const auto json = nlohmann::json::parse(to_json({{"pass", ledger}}, 1, 0));
  EXPECT_EQ(json["given"][2]["verdict"], "unsupported");
  EXPECT_EQ(json["rewrites"]["proved"], 1);
}

TEST(LedgerText, JoinsRunsOfUnreachedLines) {
  Ledger ledger;
  ledger.unreached = {"a.py:3", "a.py:4", "a.py:5", "a.py:9", "b.py:7"};
  EXPECT_EQ(remarks_on(ledger), "  no graph reached a.py:3-5, 9; b.py:7\n");
}

TEST(ReportFiles, KeepAUsersTextAsText) {
  const reports::Record record{
      .command = "check",
      .result = reports::Result::Failed,
      .entries = {{"<g>", "<script>", reports::Result::Failed, "refuted", "a & \"b\"", "</pre>"},
                  {"<g>", "skipped", reports::Result::Skipped}}};
  EXPECT_THAT(to_junit(record),
              testing::AllOf(HasSubstr(R"(tests="2" failures="1" errors="0" skipped="1")"),
                             HasSubstr("a &amp; &quot;b&quot;"), Not(HasSubstr("<script>"))));
  EXPECT_THAT(to_html(record), testing::AllOf(HasSubstr("&lt;script&gt;"), Not(HasSubstr("<script>"))));
}

TEST(VerificationReport, ShowsTheWitnessOfAHazardAndAdviceThatWorks) {
  const Graph before = valid_graph("input x: f32[2]; y = Softplus(x); output y");
  const Graph after = valid_graph("input x: f32[2]; e = Exp(x); s = Add(e, f32 {1}); y = Log(s); output y");
  const Verification refuted = verify(before, after, {.explain = true});
  EXPECT_THAT(report(refuted, before),
              testing::AllOf(testing::StartsWith("REFUTED  Exp 'e' overflows"), HasSubstr("input    x = "),
                             HasSubstr("--floats real")));
  VerifyOptions real{.explain = true};
  real.contract.set_name("real");
  const auto json = nlohmann::json::parse(to_json(verify(before, after, real), before, 0, ""));
  EXPECT_EQ(json["verdict"], "proved");
  EXPECT_EQ(json["hazards"].size(), 1);
}

}  // namespace
}  // namespace passproof
