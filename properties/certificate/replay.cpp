#include <algorithm>
#include <bit>
#include <charconv>
#include <functional>

#include "core/eval/dialect.h"
#include "core/eval/validate.h"
#include "core/support/strings.h"
#include "core/text/text.h"
#include "properties/certificate/replay.h"

namespace passproof {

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

namespace {

Contract contract_of(const kernel::Question& question, Floats floats, bool is_lossy) {
  return {.floats = floats,
          .assumptions = question.assumptions,
          .is_lossy = is_lossy,
          .hazards = Hazards::AreMentioned,
          .empty_dims = question.empty_dims};
}

std::string unescaped(std::string word) {
  for (size_t at = word.find('%'); at != std::string::npos; at = word.find('%', at + 1))
    word.replace(at, 3, 1, static_cast<char>(std::strtol(word.substr(at + 1, 2).c_str(), nullptr, 16)));
  return word;
}

int version_in(const std::vector<std::string>& line) {
  demand(line.size() == 2 && line[0] == kCertificateWord && (line[1] == "1" || line[1] == "2"),
         "this program reads certificates that begin with '{0} 1' or '{0} 2'", kCertificateWord);
  return std::stoi(line[1]);
}

void read_erasing(Words& words, std::array<Erasing, 2>& erasing) {
  if (words.skip("restore")) {
    const int weight = words.number();
    erasing[kAfter].sources[weight] = {words.number(), words.skip("transposed")};
  } else if (words.skip("clip")) {
    const int quantizer = words.number();
    erasing[kAfter].clips[quantizer] = {words.number<double>(), words.number<double>()};
  } else {
    words.expect("grid");
    auto& grids = erasing[words.number() == 0 ? kBefore : kAfter].grids;
    Grid& grid = grids[words.number()];
    grid.layout["axis"] = words.number<int64_t>();
    std::array<std::vector<double>, 2> lists;
    words.expect("scales");
    while (!words.skip("zeros")) lists[0].push_back(words.number<float>());
    while (!words.is_done()) lists[1].push_back(words.number<float>());
    grid.scale = Tensor::of(DType::F32, {std::ssize(lists[0])}, lists[0]);
    if (!lists[1].empty()) grid.zero = Tensor::of(DType::F32, {std::ssize(lists[1])}, lists[1]);
  }
}

Node read_derivation(Words& words) {
  const std::string op = words.take();
  std::vector<ValueId> operands;
  while (!words.is_done() && !words.skip("with")) operands.push_back(words.number());
  Attributes attributes;
  if (!words.is_done()) {
    const std::string name = words.take();
    std::vector<int64_t> numbers{words.number<int64_t>()};
    while (!words.is_done()) numbers.push_back(words.number<int64_t>());
    attributes[name] = name == "value"  ? Attribute(Tensor::list(numbers))
                       : name == "perm" ? Attribute(numbers)
                                        : Attribute(numbers[0]);
  }
  Node step = make_node(op, std::move(operands), std::move(attributes));
  demand(!step.is_constant() || step.attributes.contains("value"), "a constant needs a value");
  return step;
}

/// Returns whether it was the question's last line.
bool read_question(Words& words, Question& question) {
  if (words.skip("sizes")) {
    words.expect("from");
    question.empty_dims = words.number() == 0 ? EmptyDims::Included : EmptyDims::Excluded;
    return true;
  }
  if (words.skip("dim")) {
    question.assumptions.add_dim(unescaped(words.take()));
  } else if (words.skip("assume")) {
    question.assumptions.add(unescaped(words.take()));
  } else if (words.skip("least")) {
    const std::string symbol = unescaped(words.take());
    question.least_sizes[symbol] = words.number<int64_t>();
  } else if (words.skip("open")) {
    (words.one_of<int>(std::array<std::string_view, 2>{"layers", "loops"}) == 0 ? question.opening.layers
                                                                                : question.opening.loops) =
        true;
  } else if (words.skip("every")) {
    words.expect("rank");
    question.is_for_every_rank = true;
  } else if (words.skip("erase")) {
    words.expect("roundings");
    question.erasing.emplace();
  } else {
    demand(question.erasing.has_value(), "'sizes' is missing");
    read_erasing(words, *question.erasing);
  }
  return false;
}

/// Gives `read` each line that has words, and names the one on which it throws. Returns the last one's
/// number.
int read_lines(std::string_view text, const std::function<void(const std::vector<std::string>&)>& read) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  int number = 0;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::vector<std::string> words = words_of(text.substr(start, end - start));
    start = end + 1;
    ++number;
    try {
      if (!words.empty()) read(words);
    } catch (const Error& error) {
      std::string step = join(words, " ").substr(0, 60);
      std::ranges::replace_if(step, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
      throw Rejected("line {}, '{}': {}", number, step, error.what());
    }
  }
  return number;
}

/// Adding them to `given` changes nothing.
bool follow_from(const Assumptions& assumed, Assumptions given) try {
  const std::vector<std::string> flags = given.flags();
  for (const std::string& flag : assumed.flags()) {
    const std::string_view text = std::string_view(flag).substr(flag.find(' ') + 1);
    flag.starts_with("--dim") ? given.add_dim(text) : given.add(text);
  }
  return given.flags() == flags;
} catch (const InputError&) {
  return false;
}

}  // namespace

void Replay::read(const std::vector<std::string>& line) {
  Words words(line);
  demand(!theorem, "it comes after the end");
  if (version_ != 0 && !kernel_ && line[0] == "define") return;
  if (version_ == 0) {
    version_ = version_in(line);
  } else if (lemma_ ? read_in_lemma(words) : read_move(words); !words.is_done()) {
    throw Rejected("the line is too long");
  }
  std::ranges::copy(line, std::back_inserter(seen_));
}

void Replay::start() {
  demand(matches_ == after_.matches || version_ == 1, "it matches the interfaces in another way: {}",
         matches_.empty() ? "they are the same" : printable(join(matches_, "; ")));
  check_assumptions(before_, question_.assumptions);
  kernel_.emplace(before_, after_, question_, solver_);
}

void Replay::read_move(Words& words) {
  if (words.skip("graphs")) {
    // A proof is of the graphs in which writes have become outputs.
    const auto observed = dialect_of(before_, after_).observe(before_, after_).graphs;
    is_for_other_graphs_ = words.take() != fingerprint(observed ? (*observed)[0] : before_);
    is_for_other_graphs_ =
        words.take() != fingerprint(observed ? (*observed)[1] : after_) || is_for_other_graphs_;
    // Those of version 1 cover less, and are not compared.
    is_for_other_graphs_ = is_for_other_graphs_ && version_ > 1;
    return;
  }
  if (!kernel_ && words.skip("match")) return matches_.push_back(unescaped(words.take()));
  if (!kernel_) return read_question(words, question_) ? start() : void();
  if (words.skip("end")) return conclude(words.take());
  if (words.skip("lemma")) return state(words);
  if (words.skip("derive")) return void(kernel_->derive(read_derivation(words)));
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

void Replay::conclude(const std::string& sum) {
  Conclusion conclusion = kernel_->conclude();
  demand(conclusion.gap.empty(), "{}", conclusion.gap);
  demand(conclusion.theorem.has_value(), "effects, draws or their order are not kept");
  if (seals_ == Seals::Checked) {
    demand(!is_for_other_graphs_, "its steps hold, but it was not written for these graphs");
    demand(sum == checksum(seen_), "its steps hold, but it has been edited");
  }
  if (asked_) {
    const ProofSummary& proof = conclusion.theorem->summary();
    const Contract shown = contract_of(question_, proof.level, proof.is_without_roundings);
    const bool is_enough =
        proof.level >= asked_->floats && (asked_->is_lossy || !shown.is_lossy) &&
        (shown.empty_dims == EmptyDims::Included || asked_->empty_dims == EmptyDims::Excluded) &&
        follow_from(shown.assumptions, with_stated(asked_->assumptions, before_));
    demand(is_enough, "it proves less than was asked: it holds with{}", shown.flags());
  }
  theorem = std::move(conclusion.theorem);
}

void Replay::state(Words& words) {
  Claim claim{words.one_of<Topic>(kTopicWords), words.one_of<Floats>(kFloatsNames), words.number(),
              words.number(), words.number()};
  words.expect("open");
  while (!words.skip("given")) claim.opened.insert(words.number());
  while (!words.is_done()) claim.givens.push_back(words.number());
  lemma_ = kernel_->state(claim);
  terms_.clear();
}

void Replay::read_in_lemma(Words& words) {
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

Term Replay::named(Words& words) {
  const auto found = terms_.find(words.take());
  demand(found != terms_.end(), "it uses a term that is not defined");
  return found->second;
}

Term Replay::defined(Words& words) {
  Terms& terms = lemma_->terms();
  if (const bool is_integer = words.skip("int"); is_integer || words.skip("rational")) {
    Rational value;
    demand(value.set_str(words.take(), 10) == 0 && value.get_den() != 0, "a number is needed");
    return terms.number(is_integer ? kInt : kReal, value);
  }
  if (words.skip("bool")) return terms.truth(words.number() != 0);
  for (const DType type : {DType::F16, DType::BF16, DType::F32, DType::F64}) {
    if (words.skip(to_string(type))) return terms.ieee(type, std::bit_cast<double>(words.number<int64_t>()));
  }
  const auto kind = words.one_of<Kind>(kKindWords);
  const std::string symbol = kind == Kind::Apply ? words.take() : "";
  const int64_t tag = kind == Kind::Variable || kind == Kind::Wrap ? words.number<int64_t>() : 0;
  TermList args;
  while (!words.is_done()) args.push_back(named(words));
  if (kind != Kind::Apply) return terms.make(kind, std::move(args), tag);
  // Version 1 has conditions that the kernel now knows to hold.
  if (!terms.knows(symbol) && (symbol == "valued" || symbol.starts_with("has."))) return terms.truth(true);
  return terms.named(symbol, std::move(args));
}

Contract question_of(std::string_view text) {
  Question question;
  int version = 0;
  bool is_read = false;
  bool is_real = false;
  read_lines(text, [&](const std::vector<std::string>& line) {
    Words words(line);
    if (version != 0 && !is_read && line[0] != "graphs" && line[0] != "define")
      is_read = read_question(words, question);
    if (version == 0) version = version_in(line);
    is_real = is_real || line[0] == "open" || (line.size() > 2 && line[1] == "equal" && line[2] == "real");
  });
  demand(is_read, "it ends before its line 'sizes'");
  return contract_of(question, is_real || question.erasing ? Floats::Real : Floats::Exact,
                     question.erasing.has_value());
}

Definitions definitions_of(std::string_view certificate) {
  Graph carrier;
  read_lines(certificate, [&](const std::vector<std::string>& line) {
    if (line.size() == 2 && line[0] == "define")
      validate_structure(carrier = parse_graph(unescaped(line[1])));
  });
  return carrier.definitions;
}

Theorem replay_certificate(std::string_view text, const Graph& before, const Graph& after, Solver& solver,
                           Seals seals, const std::optional<Contract>& asked) {
  Replay replay(before, after, solver, seals, asked);
  const int lines = read_lines(text, [&](const std::vector<std::string>& words) {
    try {
      replay.read(words);
    } catch (const Error& error) {
      if (words[0] == "end" || replay.version() == 0) throw;
      throw Rejected("{}{}", error.what(),
                     replay.version() == 1
                         ? "; for a certificate of version 1, 'passproof verify BEFORE AFTER --reprove FILE "
                           "--certificate NEW' proves its question again"
                     : replay.is_for_other_graphs() ? "; the certificate was written for other graphs"
                                                    : "");
    }
  });
  demand(replay.theorem.has_value(), "line {}: the certificate is cut short, and has no 'end'", lines);
  return *std::move(replay.theorem);
}

}  // namespace passproof
