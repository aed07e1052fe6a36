// How the graphs of one dialect are made. Unless it overrides that, they are grown from phrases: see
// phrases.h.
#pragma once

#include "core/eval/dialect.h"
#include "core/eval/signature.h"
#include "core/eval/typed_graph.h"
#include "generators/choices/choices.h"
#include "generators/recipes/profile.h"

namespace passproof {

struct EditSite;

struct Edit {
  enum class Target : uint8_t { Operator, Constant, Input, Whole };
  enum class Reach : uint8_t {
    Inside,     ///< Inputs and outputs stay as they are.
    Interface,  ///< They may change.
    Recipes,    ///< It draws from the recipes, in more ways than can be listed.
  };
  /// Some edits know the operators of core/prim, and some need arguments that have names.
  enum class Needs : uint8_t { Nothing, Prim, Names };
  void (*apply)(EditSite& site);
  Target target;
  Reach reach;
  int weight;
  Needs needs = Needs::Nothing;
};

/// Elementwise operators that any pass should know. If a failure survives them, it never needed the others.
struct PlainOperators {
  std::string_view negation, logical_not, sign, magnitude, difference, product, sum;
};

class Recipes {
 public:
  explicit Recipes(const Dialect& own) : dialect(own) {}
  virtual ~Recipes() = default;

  /// Throws InputError if the profile names an operator that is never generated.
  virtual Graph generate(Choices& choices, const Profile& profile) const;
  /// `op` is an operator such as "add.Tensor", or stands for all its overloads, as "add" does. The opset is 0
  /// for any.
  virtual bool generates(std::string_view op, int opset) const;
  /// Appends a call of `op` on `subject`, or if that is empty of one that the profile allows. Throws Error if
  /// the choices do not fit.
  virtual ValueId add_call(TypedGraph& typed, std::string_view op, ValueId subject, Choices& choices,
                           const Profile& profile) const;
  /// Counts what has a meaning here, but the dialect's own tools may refuse. No edit may add to it.
  virtual int64_t faults(const Graph& /*graph*/, const Facts& /*facts*/) const { return 0; }
  /// Over the reals, an infinite constant says something only as a mask or a bound.
  virtual bool may_read_infinity(const Node& /*node*/) const { return true; }
  /// Besides the edits that all dialects share.
  virtual std::vector<Edit> edits() const { return {}; }
  virtual void decorate(Graph& /*mutant*/, Choices& /*choices*/) const {}

  // For phrases.
  /// A value for a parameter that takes no tensor, which need not be valid. `node` has the arguments that are
  /// drawn so far, and `subject` is the type of the tensor that the call is about.
  virtual Attribute any_argument(const Parameter& parameter, const Node& node, const Type& subject,
                                 Choices& choices, const Profile& profile) const;
  virtual int result_count(const Node& node, const Facts& /*facts*/) const {
    return static_cast<int>(node.def->parsed->results.size());
  }
  /// A number may take the place of this operand.
  virtual bool takes_a_number(const Node& /*node*/, const Parameter& /*parameter*/) const { return false; }
  /// False if a graph that is being grown has gone wrong.
  virtual bool may_go_on(const Graph& /*graph*/) const { return true; }

  /// `op` may leave out the dialect's first domain. `opset` is that of the graph.
  Node node(std::string_view op, std::vector<ValueId> operands, int opset = 1) const;
  /// Those of core/prim have recipes of their own.
  bool has_phrases() const { return !calls.empty(); }

  struct Phrase {
    std::string op;
    std::string text;
    bool is_rare = false;
  };

  const Dialect& dialect;
  PlainOperators plain;
  std::vector<Phrase> calls;             ///< One for each operator that is generated.
  std::vector<std::string_view> common;  ///< The operators of everyday models, which get most of the turns.
  std::vector<std::string_view> motifs;  ///< Phrases for the patterns that compilers look for.
};

/// In the order of `dialects`.
const std::vector<const Recipes*>& all_recipes();
const Recipes& recipes_for(const Dialect& dialect);
/// Those whose `faults` an edit of the graph must mind. Null if its dialect does not hold it anyway.
inline const Recipes* recipes_binding(const Graph& graph) {
  return dialect_of(graph).holds(graph) ? &recipes_for(dialect_of(graph)) : nullptr;
}

/// Mostly f32, and one time in four a small integer, a bool or another float.
DType any_dtype(Choices& choices);
/// A number that suits a tensor of this type, though not always.
Attribute any_number(DType dtype, Choices& choices, const Profile& profile);

}  // namespace passproof
