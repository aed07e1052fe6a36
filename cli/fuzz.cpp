#include "cli/terminal.h"
#include "harness/cases/finding_text.h"
#include "harness/fuzzing/fuzzing.h"
#include "harness/reports/json.h"

namespace passproof::cli {

namespace {

/// libFuzzer cannot see into Python, but a campaign can: it steers by the branches that each graph reaches.
ExitStatus fuzz_python(Arguments arguments) {
  constexpr double kForever = 1e9;
  if (arguments.seconds == 0 && arguments.runs > 0) arguments.cases = arguments.runs;
  if (arguments.seconds == 0 && arguments.runs <= 0) arguments.seconds = kForever;
  return check(arguments);
}

}  // namespace

ExitStatus fuzz(const Arguments& arguments) {
  if (arguments.passes.front().starts_with("py:")) return fuzz_python(arguments);
  FuzzOptions options{.target = arguments.passes.front(),
                      .seed = seed_of(arguments),
                      .seconds = arguments.seconds,
                      .runs = arguments.runs,
                      .jobs = arguments.jobs};
  options.programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  if (!std::filesystem::exists(options.programs / fuzz_program(options.target))) {
    // What a sanitizer finds shows only under that sanitizer, so the program beside the targets takes over.
    std::vector<std::string> words = arguments.words;
    const Path sanitized = (options.programs / "../sanitize/bin/passproof").lexically_normal();
    words.front() = sanitized.string();
    if (!std::filesystem::exists(sanitized))
      throw InputError(
          "fuzzing '{}' needs a build with sanitizers, which './dev run fuzz --pass {}' makes in a checkout "
          "of passproof's source; 'passproof check' needs none",
          options.target, options.target);
    become({std::move(words)});
  }
  options.triage = triage_of(arguments);
  options.timeout = arguments.timeout.value_or(options.timeout);

  say(arguments, fmt::format("seed {}; the coverage corpus is in {}\n", options.seed,
                             coverage_corpus(options).string()));
  catch_interrupts();

  const bool on_terminal = shows_progress();
  double shown = 0;
  const FuzzResult result = run_fuzzer(options, [&](const FuzzResult& so_far) {
    if (so_far.ledger.seconds < shown + (on_terminal ? 0.2 : 10)) return;
    shown = so_far.ledger.seconds;
    const std::string line =
        fmt::format("{:.0f} s: {} runs, {} edges covered", shown, so_far.ledger.cases, so_far.edges);
    show_progress(line);
    if (!on_terminal) fmt::print(stderr, "{}\n", line);
  });
  show_progress("");
  const Ledger& ledger = result.ledger;
  say(arguments, fmt::format("{}: {} runs in {:.1f} s ({:.0f} a second), {} edges covered, {} findings\n",
                             options.target, ledger.cases, ledger.seconds,
                             static_cast<double>(ledger.cases) / ledger.seconds, result.edges,
                             ledger.count(Verdict::Refuted)));
  for (const SavedFinding& finding : ledger.findings)
    say(arguments, "\n" + with_colored_lead(arguments, Verdict::Refuted,
                                            report(finding, replay_command(arguments, finding))));
  for (const std::string& remark : result.raw_findings) say(arguments, "\n" + remark + "\n");
  if (arguments.json) print(to_json({{options.target, ledger}}, options.seed, ledger.seconds));
  return status_of(ledger.conclude(Verdict::Tested));
}

}  // namespace passproof::cli
