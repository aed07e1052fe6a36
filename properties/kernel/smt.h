// Writes terms as SMT-LIB. It is the only code that does.
//
// Whatever an arithmetic lacks becomes an uninterpreted function, which can only make a true claim fail. A
// reduction is always an unknown of its own. Symbols are numbered as they are met, so that like steps in
// different layers of a model give the same text, which the solver remembers.
#pragma once

#include <set>

#include "properties/kernel/terms/term.h"
#include "properties/solver/solver.h"

namespace passproof::kernel {

constexpr int64_t kLargestSpelledTable = 64;

enum class Arithmetic : uint8_t {
  Polynomial,  ///< Floats are only put in order.
  Linear,      ///< The same, but a product of unknowns is uninterpreted, and small tables are spelled out.
  Ieee,        ///< Floats are those of IEEE 754. Slow.
};

class Smt {
 public:
  /// Each key of `definitions` is written as its value. Each term of `hidden` is written as an unknown.
  Smt(Arithmetic arithmetic, bool commented, Renaming definitions = {}, std::set<Term> hidden = {})
      : arithmetic_(arithmetic),
        commented_(commented),
        definitions_(std::move(definitions)),
        hidden_(std::move(hidden)) {}

  /// Defines the term, and returns its name. Each variable that is met is assumed to be within its extent.
  std::string operator()(Term term);
  /// An equation that has served as a definition adds nothing.
  void assume(Term statement);
  /// The query that denies the formula, under what was assumed.
  Query query(std::string topic, std::string claim, const std::string& formula) const;

 private:
  using Names = std::vector<std::string>;

  std::string sort_text(Sort sort) const;
  std::string literal(Term term) const;
  std::string unknown(Term term);
  std::string uninterpreted(const std::string& key, Term term, const Names& args);
  std::string operation(Term term, const Names& args);
  std::string application(Term term, const Names& args);
  std::string spelled_table(Term term, const Names& args) const;
  void state_laws(Term term, const std::string& value, const Names& args);
  void state(const std::string& formula) { text_ += "(assert " + formula + ")\n"; }
  void comment(const std::string& text) { text_ += smt_comment(text); }

  Arithmetic arithmetic_;
  bool commented_;
  Renaming definitions_;
  std::set<Term> hidden_;
  Renaming used_definitions_;
  std::map<Term, std::string> names_;
  std::map<std::string, std::string> functions_;
  std::vector<std::string> elements_;  ///< Of tensors, over the reals.
  std::vector<std::pair<std::string, bool>> infinities_;
  std::string text_;
};

/// For people: "(x[i0] + 1) * w[i0]", cut short if it is long.
std::string to_text(Term term);

}  // namespace passproof::kernel
