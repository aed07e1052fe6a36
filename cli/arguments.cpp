// The parts of the arguments that several commands read alike.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <random>

#include "cli/commands.h"
#include "core/files/definitions.h"
#include "core/files/graph_file.h"
#include "core/files/samples.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "generators/phrases/recipes.h"
#include "harness/cases/finding_text.h"
#include "harness/worker/sources.h"

namespace passproof::cli {
namespace {

/// Splits NAME=NUMBER,NUMBER,...
template <class Number>
std::pair<std::string, std::vector<Number>> named_numbers(const std::string& text, char separator,
                                                          const char* usage) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) throw InputError("'{}' is not of the form {}", text, usage);
  std::vector<Number> numbers;
  for (const std::string_view word : split(std::string_view(text).substr(equals + 1), separator)) {
    const char* end = word.end();
    const auto parsed = std::from_chars(word.begin(), end, numbers.emplace_back());
    if (parsed.ec != std::errc() || parsed.ptr != end)
      throw InputError("'{}' is not of the form {}", text, usage);
  }
  return {text.substr(0, equals), numbers};
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw InputError("cannot write to standard output");
  }
}

void say(const Arguments& arguments, std::string_view text) {
  if (!arguments.json) return print(text);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void warn(std::string_view text) { fmt::print(stderr, "warning: {}\n", printable(text)); }

void clear_dumped_queries(const Arguments& arguments) {
  std::error_code no_folder;
  for (const Path& file : std::filesystem::directory_iterator(arguments.dump_smt, no_folder)) {
    // The folder may hold the user's own queries too.
    if (file.extension() == ".smt2" &&
        read_file(file).find("\n; unsat means that this holds.\n") != std::string::npos)
      std::filesystem::remove(file);
  }
}

uint64_t seed_of(const Arguments& arguments) {
  return arguments.seed ? *arguments.seed : std::random_device()();
}

InputHints hints_for(const Arguments& arguments, const Graph& graph, const Contract& contract) {
  InputHints hints{.special_floats = arguments.floats == "exact", .empty_dims = contract.empty_dims};
  for (const std::string& text : arguments.shapes) {
    const auto [name, shape] = named_numbers<int64_t>(text, ',', "NAME=2,8");
    if (std::ranges::any_of(shape, [](int64_t dim) { return dim < 0; }))
      throw InputError("'{}' has a negative dimension", text);
    hints.shapes[name] = shape;
  }
  for (const std::string& text : arguments.ranges) {
    const auto [name, bounds] = named_numbers<double>(text, ':', "NAME=0:100");
    if (bounds.size() != 2 || !std::isfinite(bounds[1] - bounds[0]) || bounds[0] > bounds[1]) {
      throw InputError("'{}' needs a lower and then an upper bound, as in NAME=0:100", text);
    }
    hints.ranges[name] = {bounds[0], bounds[1]};
  }
  if (!arguments.inputs.empty()) hints.given = load_samples(graph, arguments.inputs);
  check_hints(graph, hints);
  check_assumptions(graph, contract.assumptions);
  return hints;
}

Contract contract_of(const Arguments& arguments, bool converts) {
  Contract contract{.rtol = arguments.rtol,
                    .atol = arguments.atol,
                    .empty_dims = arguments.empty_dims ? EmptyDims::Included : EmptyDims::Excluded};
  contract.meanings = {load_definitions(arguments.define), arguments.world};
  contract.limit_error(arguments.max_error);
  contract.set_name(converts ? "lossy" : arguments.floats);
  if (arguments.max_error && !contract.is_lossy)
    throw InputError("--max-error limits the error of a conversion, so it needs --floats lossy");
  for (const std::string& text : arguments.dims) contract.assumptions.add_dim(text);
  for (const std::string& text : arguments.assumptions) contract.assumptions.add(text);
  return contract;
}

Profile profile_of(const Arguments& arguments) {
  Profile profile{arguments.nodes, {arguments.ops.begin(), arguments.ops.end()}, arguments.opset};
  profile.has_special_floats = arguments.floats == "exact";
  const auto has_them = [&](const Recipes* recipes) {
    return recipes->has_phrases() &&
           std::ranges::all_of(profile.ops, [&](const std::string& op) { return recipes->generates(op, 0); });
  };
  check_profile(!profile.ops.empty() && std::ranges::any_of(all_recipes(), has_them) ? Profile{profile.nodes}
                                                                                     : profile);
  return profile;
}

TriageOptions triage_of(const Arguments& arguments) {
  TriageOptions triage;
  if (!arguments.out.empty()) triage.out = arguments.out;
  triage.reduce_seconds = arguments.reduce_seconds.value_or(triage.reduce_seconds);
  return triage;
}

OptimizerSettings settings_for_files(const Arguments& arguments) {
  OptimizerSettings settings = arguments.optimizer;
  settings.is_trusted = arguments.trust;
  return settings;
}

Path destination_for(const Arguments& arguments, std::string_view option, const Path& path) try {
  std::error_code there_is_none;
  const auto is_this = [&](const Path& input) {
    return std::filesystem::equivalent(input, path, there_is_none);
  };
  if (std::ranges::any_of(arguments.paths, is_this) || is_this(arguments.inputs) ||
      is_this(arguments.matching.adapt_inputs) || is_this(arguments.matching.adapt_outputs))
    throw InputError("{}: that is an input, which an output may not replace; choose another name",
                     path.string());
  return destination_of(path);
} catch (const InputError& error) {
  throw InputError("{} {}", option, error.what());
}

Path report_destination(const Arguments& arguments, std::string_view option, const Path& path) {
  if (path.empty()) return path;
  Path target = destination_for(arguments, option, path);
  const auto is_data = [](const Path& file) {
    constexpr std::array kData{".ppg", ".npz", ".npy", ".pb", ".data", ".bin"};
    const std::string extension = extension_of(file);
    return dialect_reading(file) != nullptr || std::ranges::count(kData, extension) > 0 ||
           extension.ends_with("_data");
  };
  if (is_data(path) || is_data(target))
    throw InputError("{} {}: that is the name of a graph or of its data; this needs a file of its own",
                     option, path.string());
  return target;
}

Conclusion conclusion_of(const Ledger& ledger, const Arguments& arguments, Verdict usual) {
  return ledger.conclude(parse_word<Verdict>(kVerdictNames, arguments.require).value_or(usual));
}

std::string replay_command(const Arguments& arguments, const SavedFinding& saved) {
  const std::string& pass = saved.finding.symptom.pass;
  if (!arguments.optimizer.host.empty())
    return fmt::format("passproof.check(FUNCTION, {})", python_literal(saved.case_file.string()));
  std::string command = saved.case_file.empty()
                            ? fmt::format("{} check {} --pass {}", arguments.program,
                                          shell_word(saved.before_file), shell_word(pass))
                            : fmt::format("{} replay {}", arguments.program, shell_word(saved.case_file));
  if (saved.finding.pass->runs_inside) return command;
  if (saved.finding.pass->is_the_users && !saved.case_file.empty()) command += " --trust";
  const OptimizerSettings usual;
  if (arguments.optimizer.python != "python3")
    command += " --python " + shell_word(arguments.optimizer.python);
  if (arguments.optimizer.runtime == RuntimeUse::None) command += " --runtime none";
  if (arguments.optimizer.memory_gib != usual.memory_gib)
    command += fmt::format(" --memory {}", arguments.optimizer.memory_gib);
  if (arguments.timeout) command += fmt::format(" --timeout {}", *arguments.timeout);
  return command;
}

}  // namespace passproof::cli
