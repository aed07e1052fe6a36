// Evaluates terms over constants. The exact value is enclosed by MPFI, which rounds outwards. Beside it runs
// a bound on the error that an optimizer makes if it evaluates the same term in floats.
#pragma once

#include "properties/kernel/terms/term.h"
#include "properties/solver/interval.h"

namespace passproof::kernel {

struct Enclosure {
  Interval value;
  double error = 0;
};

class Evaluator {
 public:
  /// Errors are those of evaluating in this type.
  Evaluator(const Terms& terms, DType type) : type_(type), assignments_(terms.count()) {}

  void assign(Term variable, int64_t value) { assignments_[variable->id] = {value, ++time_}; }
  /// These throw Rejected if the term is not constant, has no value, or takes too long.
  Wide integer(Term term);
  const Enclosure& real(Term term);
  /// The element that a term of a table reads.
  double element(Term read) { return read->symbol().table.real(offset(read)); }

  /// The error of one multiplication or addition, as a share of the result.
  double rounding() const;
  /// The error of storing this number in the type.
  double storing_error(double number) const;

 private:
  struct Assignment {
    int64_t value = 0;
    int64_t time = 0;
  };

  int64_t offset(Term read);
  void compute(Term term, Enclosure& result);
  void add_up(Term term, Enclosure& total);
  void apply(Term term, Enclosure& result);

  DType type_;
  std::vector<Assignment> assignments_;
  std::unordered_map<int, std::pair<Enclosure, int64_t>> known_;
  int64_t time_ = 0;
  int64_t summands_ = 0;
};

/// Multiplying by it never rounds: it is a power of two, or selects between 0 and 1.
bool is_exact_factor(Term factor);

}  // namespace passproof::kernel
