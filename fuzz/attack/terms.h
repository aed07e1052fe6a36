// What terms mean, written down a second time, and random terms to try that on.
#pragma once

#include <cmath>
#include <functional>

#include "core/support/random.h"
#include "core/text/text.h"
#include "properties/kernel/kernel.h"
#include "properties/kernel/smt.h"

namespace passproof::kernel {

/// Exact, except that a function such as Exp is taken in doubles. A bool is 0 or 1.
class Meaning {
 public:
  using Numbers = std::vector<Rational>;
  /// The term says nothing here, as of a quotient by 0.
  struct Open : std::exception {};

  /// Gives the symbols that are not tables, and the functions that are not known here.
  std::function<Rational(Term, const Numbers&)> read;
  std::map<Term, Rational> variables;
  bool is_approximate = false;
  /// Everything is exact, in one model of the laws: Exp and Log are to the base 2, and what the laws leave
  /// open is 7. Only a function whose value is no fraction is then Open.
  bool is_a_model = false;

  static Rational floor_of(const Rational& number) {
    mpz_class whole = number.get_num() / number.get_den();
    return whole > number ? mpz_class(whole - 1) : whole;
  }

  Rational operator()(Term term) {
    if (term->is(Kind::Literal)) return term->value.value_or(Rational(term->tag));
    if (term->is(Kind::Variable)) return variables.at(term);
    if (term->is(Kind::Choose)) return (*this)(term->args[(*this)(term->args[0]) != 0 ? 1 : 2]);
    if (term->is(Kind::And))
      return std::ranges::all_of(term->args, [&](Term arg) { return (*this)(arg) != 0; }) ? 1 : 0;
    if (term->is(Kind::Witness)) {
      const Numbers all = elements_of(term->args[0]);
      return std::ranges::find(all, (*this)(term->args[0])) - all.begin();
    }
    if (term->is_reduction()) {
      const Numbers all = elements_of(term);
      if (all.empty() && !term->is(Kind::Sum)) return is_a_model ? 7 : throw Open();
      return operation(term->is(Kind::Sum)        ? Kind::Add
                       : term->is(Kind::Greatest) ? Kind::Max
                                                  : Kind::Min,
                       all);
    }
    Numbers args;
    for (const Term arg : term->args) args.push_back((*this)(arg));
    return term->is(Kind::Apply) ? applied(term, args) : operation(term->kind, args, term->tag);
  }

  Rational operation(Kind kind, const Numbers& x, int64_t tag = 0) const {
    Rational total = kind == Kind::Add ? 0 : 1;
    const auto are_equal = [&] {
      return x[0] == x[1] || (is_approximate && abs(x[0] - x[1]) < 1e-11 * (1 + abs(x[0])));
    };
    switch (kind) {
      case Kind::Add:
      case Kind::Mul:
      case Kind::And:
        for (const Rational& next : x)
          total = kind == Kind::Add ? Rational(total + next) : Rational(total * next);
        return total;
      case Kind::Inverse:
        return x[0] == 0 ? x[0] : 1 / x[0];
      case Kind::Quotient:
      case Kind::Remainder:
        if (x[1] <= 0 && !is_a_model) throw Open();
        total = x[1] <= 0 ? 7 : floor_of(x[0] / x[1]);
        return kind == Kind::Quotient ? total : x[0] - total * x[1];
      case Kind::Wrap: {
        Tensor element(static_cast<DType>(tag), {});
        element.set(0, Wide{x[0].get_num().get_ui()} * sgn(x[0]));
        return rational(element.integer(0));
      }
      case Kind::Max:
        return *std::ranges::max_element(x);
      case Kind::Min:
        return *std::ranges::min_element(x);
      case Kind::Choose:
        return x[x[0] != 0 ? 1 : 2];
      case Kind::AtMost:
        return x[0] <= x[1] ? 1 : 0;
      case Kind::Equal:
        return are_equal() ? 1 : 0;
      case Kind::Not:
        return 1 - x[0];
      default:
        return x[0];
    }
  }

  /// For all values of its free variables.
  bool always_holds(Term statement, size_t next = 0) {
    if (next == statement->variables.size()) return (*this)(statement) != 0;
    const Term variable = statement->variables[next];
    for (variables[variable] = 0; variables[variable] < (*this)(variable->args[0]); ++variables[variable]) {
      if (!always_holds(statement, next + 1)) return false;
    }
    return true;
  }

 private:
  Numbers elements_of(Term reduction) {
    const Term variable = reduction->args[1];
    const Rational outer = variables[variable];
    Numbers all;
    for (variables[variable] = 0; variables[variable] < (*this)(variable->args[0]); ++variables[variable])
      all.push_back((*this)(reduction->args[0]));
    variables[variable] = outer;
    return all;
  }

  static Rational in_the_model(Term term, const Rational& x) {
    if (!term->calls("Exp") && x <= 0) return term->calls("Log") ? 7 : 0;
    if (term->calls("Sqrt")) {
      const Rational root(sqrt(x.get_num()), sqrt(x.get_den()));
      return root * root == x ? root : throw Open();
    }
    if (term->calls("Exp")) return x.get_den() == 1 && abs(x) < 60 ? std::exp2(x.get_d()) : throw Open();
    const double exponent = std::round(std::log2(x.get_d()));
    return Rational(std::exp2(exponent)) == x ? exponent : throw Open();
  }

  Rational applied(Term term, const Numbers& args) {
    if (term->is_a(kTable)) {
      const Tensor& table = term->symbol().table;
      int64_t at = 0;
      for (int axis = 0; axis < table.rank(); ++axis)
        at =
            at * table.shape()[axis] + std::clamp(args[axis].get_num().get_si(), 0L, table.shape()[axis] - 1);
      return is_float(table.dtype()) ? Rational(table.real(at)) : rational(table.integer(at));
    }
    if (!term->calls("Exp") && !term->calls("Log") && !term->calls("Sqrt")) return read(term, args);
    if (is_a_model) return in_the_model(term, args[0]);
    const double x = args[0].get_d();
    const double value = term->calls("Exp") ? std::exp(x) : term->calls("Log") ? std::log(x) : std::sqrt(x);
    if (!std::isfinite(value) || (term->calls("Exp") && std::abs(x) > 12)) throw Open();
    is_approximate = true;
    return value;
  }
};

/// A lemma in which anything can be stated about two tensors and a size that may be 0.
class RandomTerms {
 public:
  explicit RandomTerms(uint64_t seed) : random(seed) {
    for (const Side side : {kBefore, kAfter}) {
      for (NodeId id = 0; id < graph_.node_count(); ++id) kernel_.place(side, id);
    }
    lemma = kernel_.state({Topic::Total, Floats::Real});
    terms().allow(INT64_MAX);
    size = lemma->lowering().size(kernel_.miter().fact(0).type.dims.value()[0]);
    meaning.read = [seed](Term term, const Meaning::Numbers& at) {
      if (term->is_a(kSize)) return Rational(seed % 4);
      Rational element(Random(seed + term->tag, at[0].get_num().get_si()).between(-6, 6),
                       term->sort == kInt ? 1 : 2);
      element.canonicalize();
      return element;
    };
  }

  Random random;
  Solver solver;
  Meaning meaning;
  std::shared_ptr<Lemma> lemma;
  Term size;

  Terms& terms() const { return lemma->terms(); }
  Term element(Sort sort, Term at) const { return lemma->lowering().at(sort == kReal ? 0 : 1, {at}); }
  Term variable() {
    return terms().variable(random.between(0, 2) == 0 ? size : terms().index(random.between(2, 4)));
  }

  Term any(Sort sort, TermList free, int depth) {
    if (depth == 0) return leaf(sort, free);
    if (sort != kBool && random.between(0, 5) == 0) {
      const Term bound = free.emplace_back(variable());
      return make(pick({Kind::Sum, Kind::Sum, Kind::Greatest, Kind::Least}),
                  {any(sort, free, depth - 1), bound});
    }
    auto [kind, args] = operation(sort, free, depth);
    return make(kind, std::move(args), static_cast<int64_t>(DType::I8));
  }

  std::pair<Kind, TermList> operation(Sort sort, const TermList& free, int depth) {
    using enum Kind;
    const Kind kind = sort == kBool  ? pick({AtMost, AtMost, Equal, And, Not})
                      : sort == kInt ? pick({Add, Add, Mul, Quotient, Remainder, Wrap, Max, Min, Choose})
                                     : pick({Add, Add, Mul, Mul, Inverse, ToReal, Max, Min, Choose});
    const Sort inner = kind == AtMost || kind == Equal ? pick({kInt, kInt, kReal})
                       : kind == ToReal                ? kInt
                                                       : sort;
    const auto next = [&](Sort wanted) {
      return any(wanted, free, static_cast<int>(random.between(0, depth - 1)));
    };
    TermList args{next(kind == Choose ? kBool : inner)};
    if (kind == Quotient || kind == Remainder)
      return {kind, {args[0], pick({size + 1, terms().index(random.between(1, 4))})}};
    if (kind == Wrap) args[0] = args[0] * 50;
    for (int more = kind == Choose                                                     ? 2
                    : kind == Not || kind == Inverse || kind == ToReal || kind == Wrap ? 0
                                                                                       : 1;
         more > 0; --more)
      args.push_back(next(inner));
    return {kind, args};
  }

  template <class Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[random.between(0, std::ssize(items) - 1)];
  }

 private:
  Term leaf(Sort sort, const TermList& free) {
    if (sort == kBool) return terms().truth(random.between(0, 1) == 0);
    const Term place = free.empty() ? size : free[random.between(0, std::ssize(free) - 1)];
    const Term number = terms().number(sort, Rational(random.between(-2, 3), sort == kInt ? 1 : 2));
    return pick({number, element(sort, place), sort == kInt ? place : element(sort, place + 1),
                 sort == kInt ? place : number});
  }

  const Graph graph_ = parse_graph("input x: f32[N]; input n: i8[N]; output x");
  Kernel kernel_{graph_, graph_, {EmptyDims::Included}, solver};
};

}  // namespace passproof::kernel
