// Checking a pass, or one pair of graphs. Include <passproof/passproof.h>, not this file.
//
// The fields of each group of options are in alphabetical order, which designated initializers must follow.
#pragma once

#include <stdexcept>
#include <type_traits>
#include <utility>

#include "passproof/v1/graph.h"

namespace passproof::v1 {

/// The first five go from the strongest to the weakest. Only `Lossy` gives the last, which then counts as a
/// proof.
enum class Verdict : uint8_t { Proved, Bounded, Tested, Unsupported, Refuted, Approximates };

/// `Usual` is `Real`, except that a hazard which a short search confirms refutes.
enum class Floats : uint8_t { Real, Exact, Lossy, Stable, Usual };

/// What a pass throws for a graph that it does not handle. Any other exception is a finding.
class Decline : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Whether onnxruntime runs each pair too: if it is installed, always, or never.
enum class Runtime : uint8_t { Auto, Required, None };

namespace detail {
struct OwnSuite;
}

/// Made from any callable that edits a `Graph&`, returns a new Graph for a Graph, or returns a serialized
/// ONNX model for one, as a std::string.
class Pass {
 public:
  template <class Function>
    requires std::is_invocable_v<Function&, Graph&>
  Pass(Function function)
      : on_model_([function = std::move(function)](const std::string& model) mutable {
          Graph graph = Graph::from_onnx(model);
          if constexpr (std::is_convertible_v<std::invoke_result_t<Function&, Graph&>, Graph>) {
            return Graph(function(graph)).onnx();
          } else {
            function(graph);
            return graph.onnx();
          }
        }) {}

  template <class Function>
    requires std::is_invocable_r_v<std::string, Function&, const std::string&>
  Pass(Function function) : on_model_(std::move(function)) {}

  /// Applies the pass, unchecked.
  std::string operator()(const std::string& model) const { return on_model_(model); }

 private:
  friend struct detail::OwnSuite;
  std::function<std::string(const std::string&)> on_model_;
  std::shared_ptr<const detail::OwnSuite>
      suite_;  ///< Of a pass from passes.h that has properties of its own.
};

/// Something more that must be true of every rewrite.
struct Property {
  std::string name;
  std::function<bool(const Graph& before, const Graph& after)> holds;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is alphabetical.
struct CheckOptions {
  double atol = 0;  ///< With `rtol`, allowed beyond what rounding explains.
  int cases = 300;  ///< Generated graphs.
  /// The folder that counterexamples are saved to and replayed from. If it is empty, none is saved.
  std::filesystem::path corpus = {};
  std::vector<std::string> define = {};  ///< What custom operators mean: files, as for --define.
  Floats floats = Floats::Usual;
  /// Checked first. The neighbours of those that the pass changes are searched too.
  std::vector<Graph> graphs = {};
  /// The pass runs in forked processes, so that a crash or a hang is a finding like any other.
  bool isolate = true;
  int nodes = 6;                      ///< Operators in a generated graph, roughly.
  std::vector<std::string> ops = {};  ///< Those to generate; all if it is empty.
  int opset = 0;                      ///< Of the generated graphs; several if it is 0.
  std::vector<Property> properties = {};
  std::filesystem::path python = {};  ///< It has the runtime. If empty: $PASSPROOF_PYTHON, or else python3.
  Verdict require = Verdict::Tested;  ///< The weakest verdict to accept.
  double rtol = 0;
  Runtime runtime = Runtime::Auto;
  uint64_t seed = 0;
  double timeout = 10;  ///< Seconds for one isolated call.
};

/// Fields that were added later come last.
struct VerifyOptions {
  double atol = 0;
  Floats floats = Floats::Usual;
  Verdict require = Verdict::Proved;
  double rtol = 0;
  std::vector<std::string> assume = {};  ///< "masks", or an input's range such as "mask=0:1".
  std::vector<std::string> dim = {};     ///< "batch=2" or "total=past+seq".
  std::filesystem::path inputs = {};     ///< A folder of samples to run, in place of generated ones.
  double time = 0;                       ///< Not 0: after this many seconds, the best verdict so far stands.
  std::optional<double> max_error = {};  ///< Under `Lossy`, a larger relative error refutes (else 0.5).
  std::filesystem::path python = {};     ///< As in CheckOptions.
  Runtime runtime = Runtime::Auto;
  std::vector<std::string> map = {};         ///< "OLD=NEW": this input or output of BEFORE is that of AFTER.
  std::vector<std::string> outputs = {};     ///< If there are any, only these are compared.
  std::filesystem::path adapt_inputs = {};   ///< A graph that computes AFTER's inputs from BEFORE's.
  std::filesystem::path adapt_outputs = {};  ///< One that computes BEFORE's outputs from AFTER's.
  std::vector<std::string> define = {};      ///< As in CheckOptions.
};

struct Result {
  bool holds = false;                      ///< As strongly as required.
  Verdict verdict = Verdict::Unsupported;  ///< The weakest of any case.
  std::string report;                      ///< For people. Its wording may change.
  // Of `check` and `replay`.
  int cases = 0;
  int changed = 0;  ///< Cases in which the pass did something.
  int proved = 0;   ///< Changed cases that were proved.
  /// Of `check`: the smallest graph found on which the pass falls short.
  std::optional<Graph> counterexample;

  // Of `verify`.
  double error = 0;                       ///< Short of a proof: the largest relative error that was measured.
  std::vector<std::string> hazards = {};  ///< In words.
  std::optional<bool> runtime_agrees = {};  ///< Nothing if none was asked, or it has no opinion.
};

/// Whether `after` means the same as `before`.
Result verify(const Graph& before, const Graph& after, const VerifyOptions& options = {});

/// Checks the given graphs and generated ones. The first that falls short is shrunk and saved. A pass that
/// changes none of them has not been checked, so its result does not hold either.
Result check(std::string_view name, const Pass& pass, const CheckOptions& options = {});

/// Checks every case in the corpus folder.
Result replay(std::string_view name, const Pass& pass, const CheckOptions& options);

namespace detail {

/// What PASSPROOF_SUITE declares. It is made on demand, so that it may use operators of other files.
struct Suite {
  std::string name;
  Pass pass;
  CheckOptions options;
};

/// Resolves the corpus against `folder`.
Suite make_suite(const char* name, const char* folder, Pass pass, CheckOptions options);
bool register_suite(const char* name, Suite (*make)());

/// The two halves of a libFuzzer target. Both end the process on an error or a finding.
void start_fuzzing(const char* suite, int argc, char** argv);
void fuzz(const uint8_t* data, size_t size);

}  // namespace detail
}  // namespace passproof::v1
