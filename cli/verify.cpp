#include "properties/verify/verify.h"

#include "cli/report_files.h"
#include "cli/terminal.h"
#include "core/files/graph_file.h"
#include "core/files/samples.h"
#include "core/ir/queries.h"
#include "core/support/clock.h"
#include "core/support/jobs.h"
#include "core/support/strings.h"
#include "harness/cases/finding_text.h"
#include "harness/cases/given_pair.h"
#include "harness/reports/verification_report.h"
#include "properties/certificate/certificate.h"
#include "properties/solver/solver.h"

namespace passproof::cli {
namespace {

/// Of a larger pair, the saved command names the files.
constexpr int64_t kMostBytesCopied = 64 << 20;

Path out_folder(const Arguments& arguments) { return arguments.out.empty() ? "findings" : arguments.out; }

/// Fills in `after` if that graph is valid.
Verification verify_file(Graph& before, std::optional<Graph>& after, GivenPair& pair, SearchProfile& profile,
                         const Arguments& arguments) {
  VerifyOptions options{.contract = contract_of(arguments),
                        .dump_smt = arguments.dump_smt,
                        .explain = true,
                        .wants_certificate = !arguments.certificate.empty(),
                        .profile = arguments.profile ? &profile : nullptr,
                        .seconds = arguments.seconds > 0 ? arguments.seconds : HUGE_VAL,
                        .on_stage =
                            [](std::string_view stage) {
                              show_progress(fmt::format("{}; Ctrl-C gives the best verdict so far", stage));
                            },

                        .written = {{{arguments.paths[0]}, {arguments.paths[1]}}}};
  options.sampling.seed = arguments.seed.value_or(0);
  try {
    after = load_graph(arguments.paths[1]);
  } catch (const InvalidGraph& error) {
    return {.verdict = Verdict::Refuted, .failure = Failure{FailureKind::Invalid, error.what()}};
  }
  pair.match(before, *after, arguments.matching, options);
  options.sampling.hints = hints_for(arguments, before, options.contract);
  try {
    return pair.verify(before, *after, options);
  } catch (const FalseProof& fault) {
    const Path folder = out_folder(arguments) / "false-proof";
    save_graph(before, folder / "before.ppg");
    save_graph(*after, folder / "after.ppg");
    save_tensors(fault.failure.witness.value_or(std::vector<Tensor>()), input_names(before), folder, "input");
    throw std::logic_error(
        fmt::format("{}; the pair and the input are in {}", fault.what(), folder.string()));
  } catch (const InputError& error) {
    throw InputError("{}: {}", arguments.paths[0], error.what());
  }
}

/// The region of a conversion has no roundings left.
std::string contract_flags(const Arguments& arguments, const Graph& region, const Graph& before) {
  Contract contract = contract_of(arguments);
  if (contract.is_lossy) contract.set_name("real");
  contract.meanings = {};
  contract.assumptions = applicable_to(region, with_stated(contract.assumptions, before));
  return contract.flags();
}

/// Returns the command that verifies it.
std::string save_region(const Location& location, const Graph& whole, const Arguments& arguments) {
  const Path folder = Path(arguments.out) / "region";
  const auto save = [&](const Graph& graph, const std::string& stem) {
    if (std::ranges::all_of(arguments.paths,
                            [](const Path& path) { return dialect_writing(path) != nullptr; }))
      return folder / save_portably(graph, folder, stem);
    save_graph(graph, folder / (stem + ".ppg"));
    return folder / (stem + ".ppg");
  };
  const Path before = save(location.before, "before");
  const Path after = save(location.after, "after");
  save_tensors(location.failure.witness.value_or(std::vector<Tensor>()), input_names(location.before), folder,
               "input");
  return fmt::format("{} verify {} {} --inputs {}{}", arguments.program, shell_word(before.string()),
                     shell_word(after.string()), shell_word(folder.string()),
                     contract_flags(arguments, location.before, whole));
}

/// The files are copied as they are, since the fault may be in how they are written.
Path save_contradiction(const std::vector<Tensor>& inputs, const Graph& before, const std::string& report,
                        const Arguments& arguments) {
  Path folder = out_folder(arguments) /
                fmt::format("contradiction-{:08x}", stable_hash(report + stamp_of(arguments.paths[1])) >> 32);
  save_tensors(inputs, input_names(before), folder, "input");
  write_file(folder / "report.txt", fmt::format("{}\n{}", join(arguments.words, " ", shell_word), report));
  if (stored_bytes(before) > kMostBytesCopied) return folder;
  for (size_t side = 0; side < 2; ++side) {
    const Path file = arguments.paths[side];
    write_file(folder / ((side == 0 ? "before" : "after") + extension_of(file)), map_file(file).bytes());
  }
  return folder;
}

/// A proof has no tolerances.
std::string recheck_flags(const Arguments& arguments) {
  Contract contract = contract_of(arguments);
  contract.rtol = contract.atol = 0;
  return contract.flags() + arguments.matching.words();
}

/// With the question of the certificate that --reprove names.
Arguments with_its_question(Arguments arguments) try {
  if (arguments.reprove.empty()) return arguments;
  const Contract asked = question_of(read_file(arguments.reprove));
  if (arguments.floats.empty()) arguments.floats = asked.name();
  arguments.empty_dims = arguments.empty_dims || asked.empty_dims == EmptyDims::Included;
  for (const std::string& flag : asked.assumptions.flags())
    (flag.starts_with("--dim") ? arguments.dims : arguments.assumptions)
        .push_back(flag.substr(flag.find(' ') + 1));
  return arguments;
} catch (const kernel::Rejected& error) {
  throw InputError("{}: {}", arguments.reprove, error.what());
}

ExitStatus verify_pair(const Arguments& given, reports::Record& record) {
  const Arguments arguments = with_its_question(given);
  const Stopwatch stopwatch;
  Solver::start_server();
  set_job_count(arguments.jobs);
  const Path certificate = report_destination(arguments, "--certificate", arguments.certificate);
  std::error_code there_is_none;
  if (std::filesystem::equivalent(Path(arguments.out) / "input_0.pb", Path(arguments.inputs) / "input_0.pb",
                                  there_is_none) &&
      !arguments.out.empty() && !arguments.inputs.empty())
    throw InputError("--out {}: a witness would replace the samples there; choose another folder",
                     arguments.out);
  clear_dumped_queries(arguments);
  Graph before = load_graph(arguments.paths[0]);
  GivenPair pair(before, arguments.optimizer);
  std::optional<Graph> after;
  catch_interrupts();
  SearchProfile profile;
  Verification result = verify_file(before, after, pair, profile, arguments);
  show_progress("");
  for (const auto& [name, row] : profile.rows)
    fmt::print(stderr, "{:>24}  {:7} tries  {:7} successes  {:8.3f} s\n", name, row.tries, row.successes,
               row.seconds);
  record.total.add_pair(result, features_of(before), pair.missing_runtime());
  const ExitStatus status = status_of(conclusion_of(record.total, arguments, Verdict::Proved));

  reports::Entry& entry = record.entries.emplace_back(
      reports::Entry{"verify", fmt::format("{} -> {}", arguments.paths[0], arguments.paths[1]),
                     result_of(status), to_string(result.verdict), headline(result),
                     report(result, before, arguments.verbose), stopwatch.seconds()});
  if (wants_exhibits(arguments)) entry.exhibit = reports::exhibit_of(result, before, std::move(after));

  for (const std::string& warning : result.warnings) warn(warning);
  say(arguments, with_colored_lead(arguments, result.verdict, entry.text));
  const auto tell = [&](std::string_view label, const std::string& command) {
    say(arguments, section(label, command));
    entry.text += section(label, command);
    entry.command = command;
  };
  if (!result.certificate.empty()) {
    write_file(certificate, result.certificate);
    say(arguments,
        section("recheck", fmt::format("{}-recheck {} {} {}{}", arguments.program,
                                       shell_word(arguments.certificate), shell_word(arguments.paths[0]),
                                       shell_word(arguments.paths[1]), recheck_flags(arguments))));
  } else if (!arguments.certificate.empty()) {
    warn(
        fmt::format("only the verdicts 'proved' and 'approximates' have a certificate, so {} was not written",
                    arguments.certificate));
  }
  if (!arguments.out.empty() && result.failure && result.failure->witness) {
    save_tensors(*result.failure->witness, input_names(before), arguments.out, "input");
    // The witness has BEFORE's interface.
    const std::string defined =
        join(arguments.define, "", [](const std::string& file) { return " --define " + shell_word(file); });
    tell("replay", result.correspondence || arguments.world > 0 || !defined.empty()
                       ? fmt::format("{} verify {} --inputs {}{}", arguments.program,
                                     join(arguments.paths, " ", shell_word), shell_word(arguments.out),
                                     contract_of(arguments).flags() + defined + arguments.matching.words())
                       : fmt::format("{0} run {1} --inputs {2} --out {2}", arguments.program,
                                     shell_word(arguments.paths[1]), shell_word(arguments.out)));
    if (result.location && !result.location->after.outputs.empty())
      tell("region", save_region(*result.location, before, arguments));
  }
  if (result.runtime && result.runtime->contradiction) {
    try {
      say(arguments,
          section(
              "saved",
              save_contradiction(*result.runtime->contradiction, before, entry.text, arguments).string()));
    } catch (const InputError& error) {
      warn(fmt::format("the contradiction is not saved: {}", error.what()));
    }
  }
  if (arguments.json) print(to_json(result, before, stopwatch.seconds(), out_folder(arguments)));
  return status;
}

}  // namespace

ExitStatus verify(const Arguments& arguments) { return with_report_files(arguments, "verify", verify_pair); }

}  // namespace passproof::cli
