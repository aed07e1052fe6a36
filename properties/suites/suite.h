// One of the five passes: how to run it, and the properties that its results must have.
#pragma once

#include <any>
#include <functional>
#include <string>
#include <vector>

#include "core/support/error.h"
#include "generators/recipes/profile.h"
#include "properties/refuter/samples.h"
#include "properties/search/prove.h"
#include "properties/verify/verify.h"

namespace passproof {

/// What a pass made of one graph.
struct Rewrite {
  Graph after;
  bool changed = false;
  std::any evidence;             ///< Whatever else the pass's own properties need.
  std::vector<uint64_t> traits;  ///< A hash for each kind of thing that it did, if that is known.
  /// What the pass was given, if that is BEFORE in another form. It is not to blame for how that was made.
  std::optional<Graph> given;
};

/// One rewrite, as its properties see it. BEFORE has origins.
struct Trial {
  const Graph& before;
  const Facts& before_facts;
  const Graph& after;
  Rewrite& rewrite;
  Samples& samples;
  Solver& solver;
  ProofOptions proof_options;
  VerifyOptions verify_options;
  bool is_model = false;
  Verdict shown = Verdict::Tested;  ///< Only a theorem raises it.
  std::string hazard;               ///< One that leaves the verdict standing.
  std::string measured;             ///< The error of a conversion, in words.
  Facts after_facts;                ///< Made by WF.
  std::optional<Proof> proof;       ///< Made by the first property that needs it.

  template <class Evidence>
  Evidence& evidence() const {
    return std::any_cast<Evidence&>(rewrite.evidence);
  }
};

/// The default says that the property holds.
struct Outcome {
  std::optional<Failure> failure;
  std::string unproved;  ///< Not empty: it could be neither proved nor refuted, for this reason.
};

template <class... Args>
Outcome violated(fmt::format_string<Args...> format, Args&&... args) {
  return {Failure{FailureKind::Property, fmt::format(format, std::forward<Args>(args)...)}};
}

/// What decides a property.
enum class Engine : uint8_t { Checker, Interpreter, Z3 };
constexpr std::array<std::string_view, 3> kEngineNames{"checker", "interpreter", "z3"};

/// A property may rely on OK, WF and IO, which are checked first. Float results are compared bit for bit,
/// except that all NaNs are alike.
struct Property {
  std::string name;
  Engine engine;
  std::string claim;
  std::function<Outcome(Trial&)> check;
};

struct Suite {
  std::string name;
  std::string summary;
  /// Under which the pass usually has work to do.
  Mix mix;
  std::function<Rewrite(const Graph&)> apply;
  /// A second configuration of the pass, if it has one. Pipelines go on with the first.
  std::function<Rewrite(const Graph&)> apply_otherwise;
  std::vector<Property> properties;
  bool regroups = false;
  /// Gives a loaded model the form that the pass works on.
  std::function<Graph(Graph)> prepare;
};

/// OK, WF and IO. They are checked before a suite's own properties, by the runner.
const std::vector<Property>& basic_properties();
/// EQ.
Property equal_results();
/// Adds the three obligations.
void add_proofs(std::vector<Property>& properties);

/// The five passes, in the order of the documentation.
const std::vector<Suite>& builtin_suites();

}  // namespace passproof
