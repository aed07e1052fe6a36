#include "properties/search/memory.h"

#include <algorithm>
#include <bit>

namespace passproof::search {
namespace {

using namespace kernel;

constexpr size_t kMostRemembered = 256;
/// Fewer are found again as quickly as they are replayed.
constexpr size_t kFewestRememberedSteps = 4;

/// Builds the terms of one lemma in another, whose symbols have the same names.
class Translation {
 public:
  explicit Translation(Terms& terms) : terms_(terms) {}

  TermList operator()(TermList list) {
    for (Term& term : list) term = done_.contains(term) ? done_.at(term) : done_[term] = translated(term);
    return list;
  }

 private:
  Term translated(Term term) {
    if (term->value) return terms_.number(term->sort, *term->value);
    if (term->is(Kind::Literal))
      return term->sort == kBool ? terms_.truth(term->tag != 0)
                                 : terms_.ieee(term->sort, std::bit_cast<double>(term->tag));
    return term->is(Kind::Apply) ? terms_.named(term->symbol().name, (*this)(term->args))
                                 : terms_.make(term->kind, (*this)(term->args), term->tag);
  }

  Terms& terms_;
  Renaming done_;
};

}  // namespace

uint64_t Memory::shape_of(const Lemma& lemma) {
  uint64_t hash = lemma.goals().size();
  const auto mix = [&](uint64_t word) { hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29); };
  for (const Term term : subterms(lemma.goals())) {
    mix(static_cast<uint64_t>(term->kind));
    mix(term->value ? std::bit_cast<uint64_t>(term->value->get_d()) : term->tag);
    for (const Term arg : term->args) mix(arg->id);
  }
  return hash;
}

bool Memory::replay(Lemma& lemma) const try {
  Translation translated(lemma.terms());
  for (const Step& step : proved_.at(shape_of(lemma))->steps())
    lemma.take(
        {step.rule == Rule::Ring ? Rule::Z3 : step.rule, translated(step.terms), translated(step.premises)});
  return !lemma.open_goal();
} catch (const Rejected&) {
  return false;
}

void Memory::add(std::shared_ptr<const Lemma> proved) {
  if (proved->steps().size() < kFewestRememberedSteps) return;
  if (proved_.size() == kMostRemembered) proved_.clear();
  const uint64_t shape = shape_of(*proved);
  proved_[shape] = std::move(proved);
}

}  // namespace passproof::search
