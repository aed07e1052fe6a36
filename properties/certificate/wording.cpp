// Terms, edges and proofs as people read them, in comments and messages. No proof depends on this.

#include <bit>

#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "properties/kernel/multiplicity.h"
#include "properties/kernel/smt.h"
#include "properties/kernel/theorem.h"

namespace passproof::kernel {
namespace {

constexpr int kMostPrintedTerms = 48;

std::string text_within(Term term, int& room) {
  if (--room < 0) return "..";
  if (term->value)
    return term->sort == kInt ? term->value->get_str() : fmt::format("{:g}", term->value->get_d());
  if (term->is(Kind::Literal) && term->sort == kBool) return term->tag != 0 ? "true" : "false";
  if (term->is(Kind::Literal)) return fmt::format("{:g}", std::bit_cast<double>(term->tag));
  if (term->is(Kind::Variable)) return fmt::format("{}{}", term->tag < 0 ? 'k' : 'i', std::abs(term->tag));
  const auto args = [&](std::string_view separator) {
    return join(term->args, separator, [&](Term arg) { return text_within(arg, room); });
  };
  if (term->is(Kind::Apply) && term->args.empty()) return term->symbol().meaning;
  if (term->is(Kind::Apply))
    return term->symbol().meaning + (term->is_a(kFunction) ? "(" + args(", ") + ")" : "[" + args(",") + "]");
  static const std::map<Kind, const char*> infix{
      {Kind::Add, " + "},     {Kind::Mul, " * "},   {Kind::Quotient, " div "}, {Kind::Remainder, " mod "},
      {Kind::AtMost, " <= "}, {Kind::Equal, " = "}, {Kind::And, " and "}};
  if (infix.contains(term->kind)) return "(" + args(infix.at(term->kind)) + ")";
  return fmt::format("{}({})", kKindWords[static_cast<size_t>(term->kind)], args(", "));
}

}  // namespace

std::string describe(const Frame& frame, const Element& element) {
  const int slot = element.identity.back();
  const std::string reader =
      element.node == kNone ? "the graph's outputs" : describe(frame.graph, element.node);
  return slot == kNone ? reader : fmt::format("the edge into slot {} of {}", slot, reader);
}

std::string to_text(Term term) {
  int room = kMostPrintedTerms;
  return text_within(term, room);
}

}  // namespace passproof::kernel

std::string passproof::to_string(const ProofSummary& proof) {
  const auto counted = [](int64_t count, const char* one, const char* many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
  };
  std::string text =
      counted(proof.steps, "step", "steps") + ", " + counted(proof.queries, "Z3 query", "Z3 queries");
  if (!proof.weights.empty())
    text += ", " + counted(std::ssize(proof.weights), "weight", "weights") + " checked";
  if (proof.folds == 0) return text;
  return fmt::format("{}, {} off by at most {:.1e} (in '{}')", text,
                     counted(proof.folds, "folded constant", "folded constants"),
                     proof.largest_deviation.relative, proof.largest_deviation.constant);
}
