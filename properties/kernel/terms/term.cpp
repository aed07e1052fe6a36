#include "properties/kernel/terms/term.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <set>

namespace passproof::kernel {
namespace {

using enum Kind;

// Work on terms recurses.
constexpr int kGreatestHeight = 2000;
constexpr size_t kLongestLiteralInLimbs = 4096;

/// Throws Rejected unless the arguments fit.
Sort sort_of(const TermNode& node, const std::deque<Symbol>& symbols) {
  const TermList& args = node.args;
  const auto fits = [&](bool holds, Sort result) {
    demand(holds, "the operands of '{}' do not fit it", kKindWords[static_cast<size_t>(node.kind)]);
    return result;
  };
  const auto are = [&](size_t count, Sort sort) {
    return args.size() == count && std::ranges::all_of(args, [&](Term arg) { return arg->sort == sort; });
  };
  const Sort first = args.empty() ? kBool : args[0]->sort;
  switch (node.kind) {
    case Literal:
      return fits(false, kBool);
    case Variable:
      return fits(are(1, kInt) && args[0]->variables.empty(), kInt);
    case Apply:
      fits(node.tag >= 0 && node.tag < std::ssize(symbols), kBool);
      return fits(
          std::ranges::equal(args, symbols[node.tag].operands, {}, [](Term arg) { return arg->sort; }),
          symbols[node.tag].sort);
    case Add:
    case Mul:
      return fits(are(args.size(), first) && is_number(first), first);
    case Inverse:
      return fits(are(1, kReal), kReal);
    case Quotient:
    case Remainder:
      return fits(are(2, kInt), kInt);
    case Wrap:
      return fits(are(1, kInt) && node.tag == (node.tag & 31) && is_integer(static_cast<DType>(node.tag)),
                  kInt);
    case ToReal:
      return fits(are(1, kInt), kReal);
    case Max:
    case Min:
      return fits(are(2, first) && first != kBool, first);
    case Choose:
      return fits(args.size() == 3 && first == kBool && args[1]->sort == args[2]->sort,
                  args.empty() ? kBool : args.back()->sort);
    case AtMost:
    case Equal:
      return fits(are(2, first) && (node.is(Equal) || is_number(first)), kBool);
    case And:
    case Not:
      return fits(are(node.is(Not) ? 1 : args.size(), kBool), kBool);
    case Witness:
      return fits(args.size() == 1 && (args[0]->is(Greatest) || args[0]->is(Least)), kInt);
    default:
      return fits(args.size() == 2 && first != kBool && args[1]->is(Variable), first);
  }
}

Rational floor_quotient(const Rational& a, const Rational& b) {
  Rational result;
  mpz_fdiv_q(result.get_num_mpz_t(), a.get_num_mpz_t(), b.get_num_mpz_t());
  return result;
}

/// The value of an operation on literal numbers, if it has one.
std::optional<Rational> computed(const TermNode& node) {
  const Rational& a = *node.args.front()->value;
  const Rational& b = *node.args.back()->value;
  if (node.is(Add) || node.is(Mul)) {
    Rational total = a;
    for (const Term arg : std::span(node.args).subspan(1))
      total = node.is(Add) ? Rational(total + *arg->value) : Rational(total * *arg->value);
    return total;
  }
  if (node.is(Inverse) && a != 0) return 1 / a;
  if (node.is(Quotient) && b > 0) return floor_quotient(a, b);
  if (node.is(Remainder) && b > 0) return a - b * floor_quotient(a, b);
  if (node.is(ToReal)) return a;
  if (node.is(Max) || node.is(Min)) return (a < b) == node.is(Max) ? b : a;
  if (!node.is(Wrap)) return std::nullopt;
  const Rational lowest = rational(lowest_integer(static_cast<DType>(node.tag)));
  const Rational period = rational(highest_integer(static_cast<DType>(node.tag))) - lowest + 1;
  return a - period * floor_quotient(a - lowest, period);
}

Term element_read_by(const TermNode& node, Terms& terms) {
  if (!node.is(Apply) || terms.symbols()[node.tag].role != kTable ||
      !std::ranges::all_of(node.args, [](Term arg) { return arg->value.has_value(); }))
    return {};
  const Tensor& table = terms.symbols()[node.tag].table;
  int64_t at = 0;
  for (int axis = 0; axis < table.rank(); ++axis) {
    const int64_t extent = table.shape()[axis];
    at = at * extent + static_cast<int64_t>(std::clamp<Wide>(whole(node.args[axis]), 0, extent - 1));
  }
  if (node.sort == kInt) return terms.index(table.integer(at));
  if (node.sort == kBool) return terms.truth(table.integer(at) != 0);
  return node.sort == kReal ? terms.number(kReal, table.real(at)) : terms.ieee(node.sort, table.real(at));
}

bool is_whole(Term real, std::set<Term>& seen) {
  if (real->value) return real->value->get_den() == 1;
  if (real->is(ToReal) || !seen.insert(real).second) return true;
  const bool combines = real->is(Add) || real->is(Mul) || real->is(Max) || real->is(Min) || real->is(Choose);
  return combines && std::all_of(real->args.begin() + (real->is(Choose) ? 1 : 0), real->args.end(),
                                 [&](Term arg) { return is_whole(arg, seen); });
}

Term substituted(Term term, const Renaming& renaming, Renaming& done) {
  if (std::ranges::none_of(term->variables, [&](Term variable) { return renaming.contains(variable); }))
    return term;
  if (term->is(Variable)) return renaming.at(term);
  if (const auto known = done.find(term); known != done.end()) return known->second;
  for (const auto& [from, to] : renaming) {
    demand(!term->is_reduction() ||
               (from != term->args[1] && !(term->mentions(from) && to->mentions(term->args[1]))),
           "a reduction would capture a variable");
  }
  TermList args = term->args;
  for (Term& arg : args) arg = substituted(arg, renaming, done);
  return done[term] = make(term->kind, std::move(args), term->tag);
}

}  // namespace

Rational rational(Wide number) {
  if (number == static_cast<long>(number)) return static_cast<long>(number);
  return Rational(fmt::format("{}", number));
}

Wide whole(Term literal) {
  demand(literal->sort == kInt && literal->value && mpz_size(literal->value->get_num_mpz_t()) <= 1,
         "a number of at most 64 bits is needed");
  return Wide{literal->value->get_num().get_ui()} * sgn(*literal->value);
}

bool rounds_a_whole_number(Term term) {
  std::set<Term> seen;
  return (term->calls(prim::Floor) || term->calls(prim::Ceil) || term->calls(prim::Round)) &&
         is_whole(term->args[0], seen);
}

Term table_element(Term term) { return element_read_by(*term.operator->(), *term->pool); }

bool TermNode::mentions(Term variable) const { return std::ranges::binary_search(variables, variable); }

Term Terms::intern(TermNode node) {
  demand(--allowance_ >= 0, "the formulas are too large");
  size_t hash = static_cast<size_t>(node.kind) * 256 + static_cast<size_t>(node.sort);
  const auto mix = [&](uint64_t word) { hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29); };
  mix(node.tag);
  if (node.value) mix(node.value->get_num().get_si());
  if (node.value) mix(node.value->get_den().get_ui());
  for (const Term arg : node.args) mix(arg->id);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const TermNode& other = *entry->second;
    if (other.kind == node.kind && other.sort == node.sort && other.tag == node.tag &&
        other.args == node.args && other.value == node.value)
      return Term(&other);
  }
  node.pool = this;
  node.id = static_cast<int>(nodes_.size());
  for (const Term arg : node.args) {
    node.variables.insert(node.variables.end(), arg->variables.begin(), arg->variables.end());
    node.roles |= node.is(Variable) ? 0 : arg->roles;
    node.height = std::max(node.height, arg->height + 1);
  }
  demand(node.height <= kGreatestHeight, "the formulas are too deep");
  if (node.is(Apply)) node.roles |= node.symbol().role;
  if (node.is_reduction()) node.roles |= node.args[1]->args[0]->roles;
  std::sort(node.variables.begin(), node.variables.end());
  node.variables.erase(std::unique(node.variables.begin(), node.variables.end()), node.variables.end());
  if (node.is_reduction()) std::erase(node.variables, node.args[1]);
  TermNode& kept = nodes_.emplace_back(std::move(node));
  if (kept.is(Variable)) kept.variables.emplace_back(&kept);
  by_hash_.emplace(hash, &kept);
  return Term(&kept);
}

// A real that is multiplied by 0 stays, since it may have no value.
Term Terms::simplified(TermNode& node) {
  TermList& args = node.args;
  const auto has = [&](long number) {
    return std::ranges::any_of(args, [&](Term arg) { return arg->is_literal(number); });
  };
  const bool on_numbers = std::ranges::all_of(args, [](Term arg) { return arg->value.has_value(); });
  if (node.is(Apply)) return node.sort == kReal ? Term() : element_read_by(node, *this);
  if (on_numbers && !args.empty()) {
    if (node.is(AtMost) || node.is(Equal))
      return truth(node.is(Equal) ? args[0] == args[1] : *args[0]->value <= *args[1]->value);
    if (std::optional<Rational> value = computed(node)) return number(node.sort, *std::move(value));
  }
  if (node.is(Add) || node.is(Mul) || node.is(And)) {
    if (!node.is(Add) && node.sort != kReal && has(0)) return node.is(And) ? truth(false) : index(0);
    std::erase_if(args, [&](Term arg) { return arg->is_literal(node.is(Add) ? 0 : 1); });
    if (args.size() < 2) return args.empty() ? truth(true) : args[0];
  }
  if ((node.is(Quotient) || node.is(Remainder)) && args[1]->is_literal(1))
    return node.is(Quotient) ? args[0] : index(0);
  if (node.is(Choose) && (args[0]->is(Literal) || args[1] == args[2]))
    return args[args[0]->is_literal(0) ? 2 : 1];
  if (node.is(Equal) && args[0] == args[1]) return truth(true);
  if (node.is(Not) && args[0]->is(Literal)) return truth(has(0));
  return node.is(Not) && args[0]->is(Not) ? args[0]->args[0] : Term();
}

Term Terms::make(Kind kind, TermList args, int64_t tag) {
  demand(std::ranges::all_of(args, [&](Term arg) { return arg && arg->pool == this; }),
         "a term is from another lemma");
  TermNode node{kind, kBool, std::move(args), kind == Variable || kind == Apply || kind == Wrap ? tag : 0};
  node.sort = sort_of(node, symbols_);
  const Term simple = simplified(node);
  return simple ? simple : intern(std::move(node));
}

Term Terms::number(Sort sort, Rational value) {
  value.canonicalize();
  demand(sort == kReal || (sort == kInt && value.get_den() == 1), "a literal does not fit its sort");
  demand(mpz_size(value.get_num_mpz_t()) + mpz_size(value.get_den_mpz_t()) <= kLongestLiteralInLimbs,
         "a number is too long");
  return intern({.sort = sort, .value = std::move(value)});
}

Term Terms::ieee(Sort sort, double value) {
  demand(is_float(sort) && (std::isnan(value) || round_to(sort, value) == value),
         "a literal does not fit its sort");
  return intern({.sort = sort, .tag = std::bit_cast<int64_t>(std::isnan(value) ? double{NAN} : value)});
}

Term Terms::variable(Term extent) {
  return extent->is_literal(1) ? index(0) : make(Variable, {extent}, ++variable_count_);
}

Term Terms::apply(Symbol symbol, TermList args) {
  const auto [entry, is_new] = symbol_numbers_.try_emplace(symbol.name, symbols_.size());
  for (const Term arg : args) symbol.operands.push_back(arg->sort);
  if (is_new) symbols_.push_back(std::move(symbol));
  return make(Apply, std::move(args), entry->second);
}

Term Terms::call(std::string_view name, const TermList& operands) {
  const auto is_letter = [](char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; };
  demand(!name.empty() && name[0] >= 'A' && name[0] <= 'Z' && std::ranges::all_of(name, is_letter) &&
             !operands.empty() && std::ranges::all_of(operands, [](Term arg) { return arg->sort == kReal; }),
         "'{}' is no function of reals", name);
  return apply({.role = kFunction, .name = std::string(name), .sort = kReal, .meaning = std::string(name)},
               operands);
}

Term within(Term index, Term extent) {
  if (index->is(Variable) && index->args[0] == extent) return index->pool->truth(true);
  const Term from_zero = non_negative(index);
  return both(from_zero, opposite(at_most(extent, index)));
}

Term reduction(Kind kind, const TermList& variables, Term body) {
  for (auto variable = variables.rbegin(); variable != variables.rend(); ++variable) {
    if (!(*variable)->is_literal(0)) body = make(kind, {body, *variable});
  }
  return body;
}

std::pair<TermList, Term> unnested(Term reduction) {
  TermList variables;
  Term body = reduction;
  for (; body->is_reduction() && body->kind == reduction->kind; body = body->args[0])
    variables.push_back(body->args[1]);
  return {variables, body};
}

Term substitute(Term term, const Renaming& renaming) {
  Renaming done;
  return substituted(term, renaming, done);
}

TermList subterms(const TermList& roots) {
  TermList found;
  std::set<Term> seen;
  const std::function<void(Term)> visit = [&](Term term) {
    if (!seen.insert(term).second) return;
    std::ranges::for_each(term->args, visit);
    found.push_back(term);
  };
  std::ranges::for_each(roots, visit);
  return found;
}

}  // namespace passproof::kernel
