#include <algorithm>
#include <bit>
#include <charconv>

#include "core/ops/aten/memory.h"
#include "core/support/strings.h"
#include "properties/certificate/certificate.h"

namespace passproof {
namespace {

using namespace kernel;

constexpr int64_t kTermsForALine = 2'000'000;

/// The words of one line, taken from the left.
class Words {
 public:
  explicit Words(std::vector<std::string> words) : words_(std::move(words)) {}

  bool is_done() const { return next_ == words_.size(); }
  const std::string& take() {
    demand(!is_done(), "the line is cut short");
    return words_[next_++];
  }
  bool skip(std::string_view word) {
    const bool is_next = !is_done() && words_[next_] == word;
    next_ += is_next ? 1 : 0;
    return is_next;
  }
  void expect(std::string_view word) { demand(skip(word), "'{}' is missing", word); }

  template <class Number = int>
  Number number() {
    const std::string& word = take();
    Number value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    demand(error == std::errc() && end == word.data() + word.size(), "a number is needed");
    return value;
  }

  template <class Enum, size_t Count>
  Enum one_of(const std::array<std::string_view, Count>& names) {
    const auto found = std::ranges::find(names, take());
    demand(found != names.end(), "one of these is needed: {}", join(names, ", "));
    return static_cast<Enum>(found - names.begin());
  }

 private:
  std::vector<std::string> words_;
  size_t next_ = 0;
};

std::string unescaped(std::string word) {
  for (size_t at = word.find('%'); at != std::string::npos; at = word.find('%', at + 1))
    word.replace(at, 3, 1, static_cast<char>(std::strtol(word.substr(at + 1, 2).c_str(), nullptr, 16)));
  return word;
}

class Replay {
 public:
  Replay(const Graph& before, const Graph& after, Solver& solver, Seals seals)
      : before_(before), after_(after), solver_(solver), seals_(seals) {}

  std::optional<Theorem> theorem;

  void read(const std::vector<std::string>& line) {
    Words words(line);
    demand(!theorem, "it comes after the end");
    if (seen_.empty()) {
      demand(join(line, " ") == kCertificateHeader, "this program reads certificates that begin with '{}'",
             kCertificateHeader);
    } else if (lemma_ ? read_in_lemma(words) : read_move(words); !words.is_done()) {
      throw Rejected("the line is too long");
    }
    std::ranges::copy(line, std::back_inserter(seen_));
  }

  bool is_for_other_graphs() const { return is_for_other_graphs_; }

 private:
  void read_question(Words& words) {
    if (words.skip("dim")) return question_.assumptions.add_dim(unescaped(words.take()));
    if (words.skip("assume")) return question_.assumptions.add(unescaped(words.take()));
    if (words.skip("open")) {
      (words.one_of<int>(std::array<std::string_view, 2>{"layers", "loops"}) == 0 ? question_.opening.layers
                                                                                  : question_.opening.loops) =
          true;
      return;
    }
    if (words.skip("every")) {
      question_.is_for_every_rank = true;
      return words.expect("rank");
    }
    if (words.skip("erase")) {
      question_.erasing.emplace();
      return words.expect("roundings");
    }
    if (question_.erasing && words.skip("restore")) {
      const int weight = words.number();
      question_.erasing->sources[weight] = {words.number(), words.skip("transposed")};
      return;
    }
    if (question_.erasing && words.skip("clip")) {
      const int quantizer = words.number();
      question_.erasing->clips[quantizer] = {words.number<double>(), words.number<double>()};
      return;
    }
    words.expect("sizes");
    words.expect("from");
    question_.empty_dims = words.number() == 0 ? EmptyDims::Included : EmptyDims::Excluded;
    check_assumptions(before_, question_.assumptions);
    kernel_.emplace(before_, after_, question_, solver_);
  }

  void read_move(Words& words) {
    if (words.skip("graphs")) {
      // A proof is of the graphs in which writes have become outputs.
      const auto observed = aten::observe(before_, after_).graphs;
      is_for_other_graphs_ = words.take() != fingerprint(observed ? (*observed)[0] : before_);
      is_for_other_graphs_ =
          words.take() != fingerprint(observed ? (*observed)[1] : after_) || is_for_other_graphs_;
      return;
    }
    if (!kernel_) return read_question(words);
    if (words.skip("end")) return conclude(words.take());
    if (words.skip("lemma")) return state(words);
    const std::string verb = words.take();
    const int a = words.number();
    const int b = verb == "leave" ? 0 : words.number();
    if (verb == "leave") return kernel_->leave_loops(a);
    if (verb == "pair") return kernel_->pair(a, b);
    if (verb == "evaluate") return kernel_->evaluate(a, b);
    demand(verb == "enter" || verb == "place", "it is no known step");
    const int c = words.number();
    if (verb == "enter") kernel_->enter_loops(a, b, c);
    for (NodeId id = b; verb == "place" && id <= c; ++id) kernel_->place(a, id);
  }

  void conclude(const std::string& sum) {
    Conclusion conclusion = kernel_->conclude();
    demand(conclusion.gap.empty(), "{}", conclusion.gap);
    demand(conclusion.theorem.has_value(), "effects, draws or their order are not kept");
    if (seals_ == Seals::Checked) {
      demand(!is_for_other_graphs_, "its steps hold, but it was not written for these graphs");
      demand(sum == checksum(seen_), "its steps hold, but it has been edited");
    }
    theorem = std::move(conclusion.theorem);
  }

  void state(Words& words) {
    Claim claim{words.one_of<Topic>(kTopicWords), words.one_of<Floats>(kFloatsNames), words.number(),
                words.number(), words.number()};
    words.expect("open");
    while (!words.skip("given")) claim.opened.insert(words.number());
    while (!words.is_done()) claim.givens.push_back(words.number());
    lemma_ = kernel_->state(claim);
    terms_.clear();
  }

  void read_in_lemma(Words& words) {
    lemma_->terms().allow(kTermsForALine);
    if (words.skip("qed")) return kernel_->use(std::exchange(lemma_, nullptr));
    if (words.skip("by")) {
      Step step{words.one_of<Rule>(kRuleWords)};
      while (!words.is_done() && !words.skip("from")) step.terms.push_back(named(words));
      while (!words.is_done()) step.premises.push_back(named(words));
      return lemma_->take(step);
    }
    const std::string name = words.take();
    words.expect("=");
    const Term term = defined(words);
    demand(terms_.emplace(name, term).second, "the term is defined twice");
  }

  Term named(Words& words) {
    const auto found = terms_.find(words.take());
    demand(found != terms_.end(), "it uses a term that is not defined");
    return found->second;
  }

  Term defined(Words& words) {
    Terms& terms = lemma_->terms();
    if (const bool is_integer = words.skip("int"); is_integer || words.skip("rational")) {
      Rational value;
      demand(value.set_str(words.take(), 10) == 0 && value.get_den() != 0, "a number is needed");
      return terms.number(is_integer ? kInt : kReal, value);
    }
    if (words.skip("bool")) return terms.truth(words.number() != 0);
    for (const DType type : {DType::F16, DType::BF16, DType::F32, DType::F64}) {
      if (words.skip(to_string(type)))
        return terms.ieee(type, std::bit_cast<double>(words.number<int64_t>()));
    }
    const auto kind = words.one_of<Kind>(kKindWords);
    const std::string symbol = kind == Kind::Apply ? words.take() : "";
    int64_t tag = kind == Kind::Variable || kind == Kind::Wrap ? words.number<int64_t>() : 0;
    TermList args;
    while (!words.is_done()) args.push_back(named(words));
    if (kind == Kind::Apply)
      tag = std::ranges::find(terms.symbols(), symbol, &Symbol::name) - terms.symbols().begin();
    if (kind == Kind::Apply && tag == std::ssize(terms.symbols())) return terms.call(symbol, args);
    return terms.make(kind, std::move(args), tag);
  }

  const Graph& before_;
  const Graph& after_;
  Solver& solver_;
  Seals seals_;
  Question question_;
  std::optional<Kernel> kernel_;
  std::shared_ptr<Lemma> lemma_;
  std::map<std::string, Term> terms_;
  std::vector<std::string> seen_;
  bool is_for_other_graphs_ = true;
};

}  // namespace

Theorem replay_certificate(std::string_view text, const Graph& before, const Graph& after, Solver& solver,
                           Seals seals) {
  Replay replay(before, after, solver, seals);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  int number = 0;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::vector<std::string> words = words_of(text.substr(start, end - start));
    start = end + 1;
    ++number;
    try {
      if (!words.empty()) replay.read(words);
    } catch (const Error& error) {
      std::string step = join(words, " ").substr(0, 60);
      std::ranges::replace_if(step, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
      const bool explains = replay.is_for_other_graphs() && number > 2 && words[0] != "end";
      throw Rejected("line {}, '{}': {}{}", number, step, error.what(),
                     explains ? "; the certificate was written for other graphs" : "");
    }
  }
  demand(replay.theorem.has_value(), "line {}: the certificate is cut short, and has no 'end'", number);
  return *std::move(replay.theorem);
}

}  // namespace passproof
