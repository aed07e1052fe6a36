// The command line: its spelling, its help, and the mapping from errors to exit statuses.

#include <malloc.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>

#include "cli/commands.h"
#include "cli/recheck/matching_flags.h"
#include "core/eval/dialect.h"
#include "core/support/error.h"
#include "harness/cases/finding_text.h"
#include "harness/passes/runtimes.h"

namespace passproof::cli {
namespace {

constexpr const char* kFooter =
    R"(GRAPH is a .onnx, .pt2 or .ppg file. 'passproof COMMAND --help' shows a command's options.

Examples:
  passproof check                         prove the five passes on generated graphs
  passproof check model.onnx              the same on a real model
  passproof check --pass onnxslim --time 600 --keep-going
                                          hunt for an optimizer's bugs
  passproof verify before.onnx after.onnx

Exit status: 0 holds as required, 1 refuted, 2 bad usage or input,
3 weaker than required or unsupported, 4 a fault of passproof itself.)";

using Command = ExitStatus (*)(const Arguments&);

/// CLI11's own range lets a NaN through.
CLI::Validator real_between(double least, double most) {
  const auto complaint = [=](const std::string& word) {
    const double number = std::strtod(word.c_str(), nullptr);
    return number >= least && number <= most
               ? ""
               : fmt::format("{} is no number from {:g} to {:g}", word, least, most);
  };
  return {complaint, ""};
}

/// CLI11 would read 010 as an octal number.
std::string without_leading_zeros(std::string word) {
  while (word.size() > 1 && word[0] == '0' && std::isdigit(static_cast<unsigned char>(word[1])) != 0)
    word.erase(0, 1);
  return word;
}

class Parser {
 public:
  Parser() {
    app_.footer(kFooter);
    app_.require_subcommand(1);
    app_.set_version_flag("--version", "passproof " PASSPROOF_VERSION);
    app_.add_flag("--json", arguments_.json, "Print one JSON object; all else goes to standard error");
    add_check();
    add_merge();
    add_verify();
    add_fuzz();
    add_case_commands();
    add_graph_commands();
  }

  int run(int count, char** words) {
    arguments_.words.assign(words, words + count);
    arguments_.program = shell_word(words[0]);
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      if (count == 1) fmt::print(stderr, "{}\n", app_.help());
      return app_.exit(error) == 0 ? kHolds : kBadInput;
    }
    protect_files_read();
    return chosen_(arguments_);
  }

 private:
  CLI::App& command(const char* name, const char* description, Command action) {
    CLI::App& sub = *app_.add_subcommand(name, description);
    sub.footer("");
    sub.add_flag("--json", arguments_.json, "Print one JSON object; all else goes to standard error");
    sub.callback([this, action] { chosen_ = action; });
    return sub;
  }

  template <class Target>
  static CLI::Option* option(CLI::App& sub, const char* name, Target& target, const char* value,
                             const char* description) {
    CLI::Option* added = sub.add_option(name, target, description)->option_text(value);
    if constexpr (std::is_integral_v<Target> || std::is_same_v<Target, std::optional<uint64_t>>)
      added->transform(without_leading_zeros);
    // Otherwise an option that may be repeated would swallow the paths after it.
    return name[0] == '-' ? added->allow_extra_args(false) : added;
  }

  CLI::Option* graphs(CLI::App& sub, const char* name, const char* description) {
    return option(sub, name, arguments_.paths, " ", description);
  }
  CLI::Option* pass(CLI::App& sub, const char* description) {
    return option(sub, "--pass", arguments_.passes, "P", description);
  }
  void seed(CLI::App& sub, const char* description) {
    option(sub, "--seed", arguments_.seed, "S", description);
  }
  void jobs(CLI::App& sub) {
    option(sub, "--jobs", arguments_.jobs, "J", "Worker processes (default 1)")->check(CLI::Range(1, 1024));
  }
  void nodes(CLI::App& sub) {
    option(sub, "--nodes", arguments_.nodes, "K", "Operators in a generated graph (default 10)")
        ->check(CLI::Range(1, 2'000'000));
  }
  void profile_options(CLI::App& sub) {
    option(sub, "--ops", arguments_.ops, "A,B", "Generate ONNX graphs of these operators")->delimiter(',');
    option(sub, "--opset", arguments_.opset, "N", "Generate ONNX graphs of this opset (default: several)")
        ->check(CLI::Range(1, 1000));
  }
  void timeout(CLI::App& sub) {
    option(sub, "--timeout", arguments_.timeout, "SECONDS", "A case that takes longer is a hang")
        ->check(real_between(0.001, 1e9));
  }
  void python(CLI::App& sub) {
    option(sub, "--python", arguments_.optimizer.python, "PATH",
           "The interpreter for Python optimizers and for runtimes (default $PASSPROOF_PYTHON, or python3)");
    const auto choose = [this](const std::string& word) {
      arguments_.optimizer.runtime = word == "auto"   ? RuntimeUse::Auto
                                     : word == "none" ? RuntimeUse::None
                                                      : RuntimeUse::Required;
    };
    sub.add_option_function<std::string>("--runtime", choose,
                                         "Run each pair in its runtime too. auto, the default, takes "
                                         "onnxruntime if it is installed, and PyTorch only in a campaign")
        ->option_text("auto|required|none")
        ->check(CLI::IsMember({"auto", "required", "none"}));
  }

  void optimizer(CLI::App& sub) {
    python(sub);
    // For the Python package alone, so the help leaves it out.
    sub.add_option("--host", arguments_.optimizer.host)->group("");
    option(sub, "--form", arguments_.optimizer.form, "FORM",
           "The graphs that an FX pass is given: export, functional, core-aten, edge or modules (default: by "
           "what its code names)");
    option(sub, "--memory", arguments_.optimizer.memory_gib, "GIB",
           "An optimizer that takes more has run away (default 4)")
        ->check(real_between(0.001, 1e9));
  }
  void trust(CLI::App& sub) {
    sub.add_flag("--trust", arguments_.trust,
                 "Run a cmd: that the files name, and look for their modules in the current folder too");
  }

  void triage(CLI::App& sub) {
    timeout(sub);
    option(sub, "--reduce-time", arguments_.reduce_seconds, "SECONDS",
           "Keep the smallest graph found by then (default 60)")
        ->check(real_between(0.0, 1e9));
  }

  void input_hints(CLI::App& sub) {
    option(sub, "--shape", arguments_.shapes, "NAME=2,8", "Run with this shape for an input");
    option(sub, "--range", arguments_.ranges, "NAME=0:100",
           "Run with an input's elements between these bounds");
    option(sub, "--inputs", arguments_.inputs, "DIR",
           "Run with the samples in this folder: .npz or .npy files, or input_0.pb, input_1.pb, ...");
    option(sub, "--dim", arguments_.dims, "NAME=SIZE",
           "Assume a dimension's size, as in batch=2, total=past+seq or seq>=2");
    option(sub, "--assume", arguments_.assumptions, "masks|NAME=0:1|moved-weights",
           "Assume that a mask's constant is minus infinity, that an input is in a range, or that a "
           "quantizer moves weights on purpose");
    add_meaning_flags(sub, arguments_.define, arguments_.world);
  }

  void float_contract(CLI::App& sub) {
    option(sub, "--floats", arguments_.floats, "real|exact|stable|lossy",
           "Equal over the reals, in every bit, over the reals after a long search for a hazard, or apart "
           "from rounding to fewer bits (default: over the reals, after a short search)")
        ->check(CLI::IsMember(std::vector<std::string>(kContractNames.begin(), kContractNames.end())));
    option(sub, "--max-error", arguments_.max_error, "X",
           "With lossy floats, a larger relative error refutes (default 0.5 for a given model)")
        ->check(real_between(0.0, 1e30));
    option(sub, "--rtol", arguments_.rtol, "X",
           "With real floats, relative difference allowed beyond rounding")
        ->check(real_between(0.0, 1e30));
    option(sub, "--atol", arguments_.atol, "X",
           "With real floats, absolute difference allowed beyond rounding")
        ->check(real_between(0.0, 1e30));
  }

  void report_files(CLI::App& sub) {
    option(sub, "--html", arguments_.html, "FILE",
           "Write a page with the counts, and a picture of each finding");
    option(sub, "--junit", arguments_.junit, "FILE", "Write the results as JUnit XML");
  }

  void require(CLI::App& sub) {
    option(sub, "--require", arguments_.require, "proved|bounded|tested",
           "The weakest verdict that exits 0 (default proved; tested for an outside optimizer)")
        ->check(CLI::IsMember({"proved", "bounded", "tested"}));
  }

  void findings(CLI::App& sub) {
    option(sub, "--out", arguments_.out, "DIR", "Where findings go (default findings)");
    option(sub, "--baseline", arguments_.baseline, "DIR", "Bugs that have a case here fail nothing")
        ->check(CLI::ExistingPath);
  }

  void verdict_options(CLI::App& sub) {
    report_files(sub);
    input_hints(sub);
    float_contract(sub);
    require(sub);
    option(sub, "--dump-smt", arguments_.dump_smt, "DIR",
           "Write each obligation as a stand-alone .smt2 file");
    sub.add_flag("--empty-dims", arguments_.empty_dims, "Symbolic dimensions may be 0 too");
  }

  void add_check() {
    CLI::App& sub =
        command("check", "Run passes on generated or given graphs, and prove each rewrite", check);
    graphs(sub, "GRAPH", "Models to check; without any, graphs are generated");
    pass(sub, "A pass, or a pipeline A,B; repeat it for several (default: all five)");
    CLI::Option* cases = option(sub, "--cases", arguments_.cases, "N", "Graphs for each pass (default 100)")
                             ->check(CLI::Range(int64_t{1}, INT64_MAX))
                             ->each([this](const std::string&) { arguments_.cases_given = true; });
    option(sub, "--time", arguments_.seconds, "SECONDS", "Stop after this long, shared among the passes")
        ->check(real_between(0.001, 1e9))
        ->excludes(cases);
    seed(sub, "Repeat an earlier run");
    nodes(sub);
    profile_options(sub);
    sub.add_flag("--generate", arguments_.generate, "Generate graphs after the given ones");
    sub.add_flag("--keep-going", arguments_.keep_going, "Go on after a refutation");
    jobs(sub);
    option(sub, "--shard", arguments_.shard, "I/N", "Take every Nth case, starting at case I (from 0)");
    findings(sub);
    option(sub, "--only", arguments_.only, "NAME", "Check only this property, or those of this engine");
    sub.add_flag("--no-feedback", arguments_.no_feedback, "Choose the graphs from the seed alone");
    optimizer(sub);
    triage(sub);
    verdict_options(sub);
  }

  void add_merge() {
    CLI::App& sub = command("merge", "Add up the shards of a 'check', and group their findings", merge);
    graphs(sub, "DIR", "The shards' --out folders, or a folder of them")->required();
    trust(sub);
    findings(sub);
    require(sub);
    report_files(sub);
    timeout(sub);
    optimizer(sub);
  }

  void add_verify() {
    CLI::App& sub = command(
        "verify", "Prove that AFTER means the same as BEFORE, or show an input where it does not", verify);
    graphs(sub, "BEFORE_AFTER", "The two graphs")->expected(2)->required();
    option(sub, "--out", arguments_.out, "DIR", "Save the witness here, as ONNX test data");
    option(sub, "--certificate", arguments_.certificate, "FILE",
           "Write the proof's steps, for passproof-recheck");
    option(sub, "--reprove", arguments_.reprove, "FILE",
           "Take the contract and the assumptions from this certificate");
    add_matching_flags(sub, arguments_.matching);
    sub.add_flag("--verbose", arguments_.verbose, "Shorten nothing in the report");
    sub.add_flag("--profile", arguments_.profile, "Count and time the tactics and laws of the search");
    seed(sub, "Try other inputs (default 0)");
    option(sub, "--time", arguments_.seconds, "SECONDS", "Stop then, with the best verdict so far")
        ->check(real_between(0.001, 1e9));
    jobs(sub);
    python(sub);
    verdict_options(sub);
  }

  void add_fuzz() {
    CLI::App& sub = command("fuzz", "Fuzz a pass with libFuzzer, under AddressSanitizer and UBSan", fuzz);
    pass(sub,
         "A pass, py:MODULE:FUNCTION, 'pipelines', 'prover', 'verifier', 'text-parser', 'onnx-importer', "
         "'pt2-importer' or 'certificate'")
        ->expected(1)
        ->required();
    option(sub, "--time", arguments_.seconds, "SECONDS", "How long (default: until Ctrl-C)")
        ->check(real_between(1.0, 1e9));
    option(sub, "--runs", arguments_.runs, "N", "Stop each job after this many inputs")
        ->check(CLI::Range(0, INT32_MAX));
    jobs(sub);
    seed(sub, "libFuzzer's seed");
    option(sub, "--out", arguments_.out, "DIR",
           "Where findings and the coverage corpus go (default findings)");
    triage(sub);
    optimizer(sub);
  }

  void add_case_commands() {
    CLI::App& shrink = command("reduce", "Shrink a graph on which a pass fails, keeping the failure", reduce);
    graphs(shrink, "GRAPH", "A model or a case file")->expected(1)->required();
    pass(shrink, "A pass, or a pipeline A,B")->expected(1)->required();
    option(shrink, "--out", arguments_.out, "PATH", "A .ppg case file, a .onnx graph, or a folder for both")
        ->required();
    seed(shrink, "Try other inputs (default 0)");
    triage(shrink);
    optimizer(shrink);
    input_hints(shrink);
    float_contract(shrink);

    CLI::App& again =
        command("replay", "Run saved cases again, and compare with their expected verdicts", replay);
    graphs(again, "PATH", "Case files, or folders of them")->required();
    again.add_flag("--strict", arguments_.strict, "Fail on a case whose pass is not installed");
    trust(again);
    report_files(again);
    timeout(again);
    optimizer(again);
  }

  void add_graph_commands() {
    CLI::App& convert = command("opt", "Apply passes to a graph; with none, convert or print it", opt);
    graphs(convert, "GRAPH", "The graph")->expected(1)->required();
    pass(convert, "A pass; repeat it to apply several in order");
    option(convert, "--out", arguments_.out, "FILE",
           "A .onnx, .ppg, .py, .dot or .svg file (default: print the text form)");
    timeout(convert);
    optimizer(convert);

    CLI::App& execute = command("run", "Run a graph in the reference interpreter", cli::run);
    graphs(execute, "GRAPH", "The graph")->expected(1)->required();
    option(execute, "--inputs", arguments_.inputs, "DIR",
           "Holds input_0.pb, input_1.pb, ..., or is a .npz or .npy file")
        ->required();
    option(execute, "--out", arguments_.out, "DIR", "Receives output_0.pb, output_1.pb, ...")->required();
    seed(execute, "Allow random operators, and draw from this seed");

    CLI::App& generate = command("gen", "Write random valid graphs", gen);
    graphs(generate, "GRAPH", "Write mutated pieces of these models");
    option(generate, "--count", arguments_.cases, "N", "How many")
        ->required()
        ->check(CLI::Range(int64_t{1}, INT64_MAX));
    nodes(generate);
    profile_options(generate);
    seed(generate, "Repeat an earlier run");
    pass(generate, "Write the graphs that 'check' gives this pass")->expected(1);
    const std::string usual(usual_dialect().extension.substr(1));
    option(generate, "--format", arguments_.format, (usual + "|ppg").c_str(), "Default ppg")
        ->check(CLI::IsMember(std::vector<std::string>{usual, "ppg"}));
    option(generate, "--out", arguments_.out, "DIR", "The folder")->required();

    option(command("list", "List the passes, the operators, the properties or what is contested", list),
           "WHAT", arguments_.topic, " ", "passes, ops, properties or contested")
        ->required()
        ->check(CLI::IsMember({"passes", "ops", "properties", "contested"}));
  }

  CLI::App app_{"Proves that graph passes keep a model's meaning, or shows a small counterexample.",
                "passproof"};
  Arguments arguments_;
  Command chosen_ = nullptr;
};

int fail(ExitStatus status, const char* preface, const char* cause) noexcept {
  std::fprintf(stderr, "passproof: %s%s\n", preface, cause);
  return status;
}

}  // namespace
}  // namespace passproof::cli

int main(int count, char** words) {
  using namespace passproof;
#ifdef __GLIBC__
  // A run frees and allocates tensors of megabytes all the time. Handing each back to the system costs as
  // much as computing it.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
  try {
    return cli::Parser().run(count, words);
  } catch (const Unsupported& error) {
    return cli::fail(cli::kTooWeak, "unsupported: ", error.what());
  } catch (const MissingRuntime& error) {
    return cli::fail(cli::kTooWeak, "", error.what());
  } catch (const Error& error) {
    return cli::fail(cli::kBadInput, "", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return cli::fail(cli::kBadInput, "", error.what());
  } catch (const std::bad_alloc&) {
    return cli::fail(cli::kTooWeak, "unsupported: ", "there is no memory left");
  } catch (const std::exception& error) {
    return cli::fail(cli::kInternalFault, "internal fault: ", error.what());
  }
}
