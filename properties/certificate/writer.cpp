#include <algorithm>

#include "core/support/strings.h"
#include "core/text/text.h"
#include "properties/certificate/certificate.h"
#include "properties/kernel/smt.h"

namespace passproof {
namespace {

using namespace kernel;

constexpr size_t kLongestComment = 160;

/// Such a node has at most one attribute, which holds integers.
std::string derivation_line(const Node& step) {
  std::string line = fmt::format("derive {} {}", step.op, fmt::join(step.operands, " "));
  for (const auto& [name, value] : step.attributes) {
    const std::vector<int64_t> numbers = step.is_constant() ? step.payload().indices()
                                         : std::holds_alternative<int64_t>(value)
                                             ? std::vector{std::get<int64_t>(value)}
                                             : std::get<std::vector<int64_t>>(value);
    line += fmt::format(" with {} {}", name, fmt::join(numbers, " "));
  }
  return line;
}

class Writer {
 public:
  explicit Writer(const Kernel& kernel) : kernel_(kernel) {}

  void line(const std::string& content, std::string comment = "") {
    std::ranges::copy(words_of(content), std::back_inserter(words_));
    std::ranges::replace_if(
        comment, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
    if (comment.size() > kLongestComment)
      comment = comment.substr(0, comment.rfind(' ', kLongestComment)) + " ..";
    text_ += comment.empty() ? content + "\n" : fmt::format("{}  # {}\n", content, comment);
  }

  void write_moves() {
    const std::vector<Move>& moves = kernel_.moves();
    for (size_t i = 0; i < moves.size(); ++i) {
      const auto [a, b, c] = moves[i].numbers;
      switch (moves[i].verb) {
        case Move::Verb::Place: {
          int last = b;
          while (i + 1 < moves.size() && moves[i + 1].verb == Move::Verb::Place &&
                 moves[i + 1].numbers == std::array{a, last + 1, 0}) {
            ++i;
            ++last;
          }
          line(fmt::format("place {} {} {}", a, b, last), "up to " + node_name(a, last));
          break;
        }
        case Move::Verb::Pair:
          line(fmt::format("pair {} {}", a, b), node_name(kAfter, b));
          break;
        case Move::Verb::Evaluate:
          line(fmt::format("evaluate {} {}", a, b), node_name(a, b));
          break;
        case Move::Verb::EnterLoops:
          line(fmt::format("enter {} {} {}", a, b, c), node_name(a, b));
          break;
        case Move::Verb::LeaveLoops:
          line(fmt::format("leave {}", a));
          break;
        case Move::Verb::Derive:
          line(derivation_line(*moves[i].derived));
          break;
        default:
          write_lemma(*moves[i].lemma);
      }
    }
  }

  std::string finish() && {
    line("end " + checksum(words_));
    return std::move(text_);
  }

 private:
  std::string node_name(int frame, NodeId id) const {
    return fmt::format("{} of {}", describe(kernel_.frame(frame).graph, id),
                       frame % 2 == kBefore ? "BEFORE" : "AFTER");
  }

  void write_lemma(const Lemma& lemma) {
    const Claim& claim = lemma.claim();
    const auto numbers = [](const auto& list) {
      return join(list, "", [](int number) { return fmt::format(" {}", number); });
    };
    line(fmt::format("lemma {} {} {} {} {} open{} given{}", kTopicWords[static_cast<size_t>(claim.topic)],
                     to_string(claim.floats), claim.frame, claim.place, claim.subject, numbers(claim.opened),
                     numbers(claim.givens)),
         lemma.description());
    names_.clear();
    for (const Step& step : lemma.steps()) {
      const auto names = [&](const TermList& terms) {
        return join(terms, "", [&](Term term) { return " " + name_of(term); });
      };
      std::string content =
          fmt::format("  by {}{}", kRuleWords[static_cast<size_t>(step.rule)], names(step.terms));
      if (!step.premises.empty()) content += " from" + names(step.premises);
      line(content, step.rule == Rule::Fold
                        ? to_text(step.terms[0]) + " stands for " + to_text(step.terms[1])
                        : to_text(inference_of(step, lemma.folds()).conclusion.statement));
    }
    line("qed");
  }

  /// Writes the term's definition if it is the first use.
  std::string name_of(Term term) {
    if (const auto known = names_.find(term); known != names_.end()) return known->second;
    std::string definition(kKindWords[static_cast<size_t>(term->kind)]);
    if (term->value) definition = (term->sort == kInt ? "int " : "rational ") + term->value->get_str();
    if (term->is(Kind::Literal) && !term->value)
      definition = fmt::format("{} {}", to_string(term->sort), term->tag);
    if (term->is(Kind::Apply)) definition += " " + term->symbol().name;
    if (term->is(Kind::Variable) || term->is(Kind::Wrap)) definition += fmt::format(" {}", term->tag);
    for (const Term arg : term->args) definition += " " + name_of(arg);
    const std::string name = fmt::format("t{}", names_.size());
    line(fmt::format("  {} = {}", name, definition),
         term->is(Kind::Apply) && !term->is_a(kFunction) ? term->symbol().meaning : "");
    return names_[term] = name;
  }

  const Kernel& kernel_;
  std::string text_;
  std::vector<std::string> words_;
  std::map<Term, std::string> names_;
};

std::string grid_line(int side, ValueId value, const Grid& grid) {
  std::string line =
      fmt::format("grid {} {} {}", side, value,
                  grid.layout.contains("axis") ? std::get<int64_t>(grid.layout.at("axis")) : 0);
  for (const auto& [word, numbers] : {std::pair(" scales", grid.scale), std::pair(" zeros", grid.zero)}) {
    line += word;
    for (int64_t at = 0; at < numbers.size(); ++at)
      line += fmt::format(" {}", static_cast<float>(numbers.real(at)));
  }
  return line;
}

/// "--dim a b=2" becomes "dim a%20b=2".
std::string assumption_line(std::string_view flag) {
  const size_t space = flag.find(' ');
  return std::string(flag.substr(2, space - 1)) + join(flag.substr(space + 1), "", [](unsigned char letter) {
           return letter <= ' ' || letter == '#' || letter == '%' ? fmt::format("%{:02x}", letter)
                                                                  : std::string(1, static_cast<char>(letter));
         });
}

}  // namespace

std::string with_definitions(std::string certificate, const Definitions& definitions) {
  if (certificate.empty() || definitions.empty()) return certificate;
  return certificate.insert(certificate.find('\n') + 1,
                            assumption_line("--define " + to_text(Graph{.definitions = definitions})) + "\n");
}

std::string write_certificate(const Kernel& kernel, const Question& question, const Graph& before,
                              const Graph& after) {
  Writer writer(kernel);
  writer.line(fmt::format("{} {}", kCertificateWord, kCertificateVersion));
  writer.line(fmt::format("graphs {} {}", fingerprint(before), fingerprint(after)),
              "fingerprints of BEFORE and AFTER");
  for (const std::string& match : after.matches) writer.line(assumption_line("--match " + match));
  for (const std::string& flag : question.assumptions.flags()) writer.line(assumption_line(flag));
  for (const auto& [symbol, size] : question.least_sizes)
    writer.line(assumption_line("--least " + symbol) + fmt::format(" {}", size), "BEFORE fails below it");
  if (question.opening.layers) writer.line("open layers");
  if (question.opening.loops) writer.line("open loops");
  if (question.is_for_every_rank) writer.line("every rank");
  if (question.erasing) {
    writer.line("erase roundings");
    for (const Side side : {kBefore, kAfter}) {
      for (const auto& [value, grid] : (*question.erasing)[side].grids)
        writer.line(grid_line(side, value, grid));
    }
    for (const auto& [weight, source] : (*question.erasing)[kAfter].sources)
      writer.line(
          fmt::format("restore {} {}{}", weight, source.original, source.is_transposed ? " transposed" : ""));
    for (const auto& [quantizer, bounds] : (*question.erasing)[kAfter].clips)
      writer.line(fmt::format("clip {} {} {}", quantizer, bounds.first, bounds.second));
  }
  writer.line(fmt::format("sizes from {}", question.empty_dims == EmptyDims::Included ? 0 : 1));
  writer.write_moves();
  return std::move(writer).finish();
}

}  // namespace passproof
