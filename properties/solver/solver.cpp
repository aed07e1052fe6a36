#include "properties/solver/solver.h"

#include <sys/time.h>
#include <unistd.h>
#include <z3.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <unordered_map>

#include "core/support/clock.h"
#include "core/support/error.h"
#include "core/support/packing.h"
#include "core/support/strings.h"
#include "core/support/worker.h"

namespace passproof {
namespace {

// The resource limit is what normally ends a query, and does so repeatably in a fresh context. The seconds,
// which are of computing, are for the queries that ignore it.
struct Allowance {
  int resources;
  double seconds;

  std::string options() const {
    return fmt::format(
        "(set-option :pp.decimal true)(set-option :pp.decimal_precision 60)"
        "(set-option :rewriter.som_blowup 1000000)(set-option :rlimit {})",
        resources);
  }
};
constexpr Allowance kInServer{200'000, 5};
constexpr Allowance kAfresh{1'000'000, 5};
constexpr Allowance kForFloats{50'000'000, 30};
constexpr size_t kMostRememberedBytes = 16 << 20;

Z3_context new_context() {
  Z3_config config = Z3_mk_config();
  Z3_context context = Z3_mk_context(config);
  Z3_del_config(config);
  Z3_set_error_handler(context, nullptr);
  return context;
}

/// The answer on one line, and then each wanted value on one.
std::string reply_to(Z3_context context, const std::string& text, const std::string& evaluations) {
  std::string reply = Z3_eval_smtlib2_string(context, (text + "(check-sat)").c_str());
  if (reply == "sat\n") reply += Z3_eval_smtlib2_string(context, evaluations.c_str());
  return reply;
}

std::string evaluations_for(const Query& query) {
  std::string commands;
  for (const std::string& name : query.wanted) commands += fmt::format("(eval {} :completion true)", name);
  return commands;
}

Decision parse_reply(const std::string& reply) {
  const bool cut_short =
      reply.find("resource limit") != std::string::npos || reply.find("canceled") != std::string::npos;
  if (reply.starts_with("(error") && !cut_short) throw SolverFault("Z3 rejected a query: " + reply);
  const std::vector<std::string_view> lines = split(reply, '\n');
  Decision decision{reply == "unsat\n"           ? Answer::Holds
                    : reply.starts_with("sat\n") ? Answer::Fails
                                                 : Answer::Unknown};
  for (size_t i = 1; decision.answer == Answer::Fails && i < lines.size(); ++i) {
    const std::string line(lines[i]);
    const long double magnitude =
        line == "true" ? 1 : std::strtold(line.c_str() + (line.starts_with("(- ") ? 3 : 0), nullptr);
    decision.model.push_back(line.starts_with("(- ") ? -magnitude : magnitude);
  }
  return decision;
}

/// Each call into Z3 sets up a parser, so a query's scope stays open until the next one.
std::string reply_in_scope(Z3_context context, const std::string& text, const std::string& evaluations) {
  return reply_to(context, "(pop)(push)" + text, evaluations);
}

/// Ends this process once it has computed for so long. Other processes on the machine do not count.
void limit_computing(double seconds) {
  const auto microseconds = static_cast<int64_t>(seconds * 1e6);
  const itimerval timer{{}, {microseconds / 1'000'000, microseconds % 1'000'000}};
  std::signal(SIGPROF, SIG_DFL);
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void serve(const Channel& channel) {
  Z3_context context = new_context();
  Z3_eval_smtlib2_string(context, "(push)(check-sat)(pop)");
  // The older solver for arithmetic is the quicker one on small queries.
  Z3_eval_smtlib2_string(context, (kInServer.options() + "(set-option :smt.arith.solver 2)(push)").c_str());
  while (true) {
    const std::vector<std::string> request = unpack(channel.receive());
    limit_computing(std::stod(request.at(2)));
    channel.send(reply_in_scope(context, request.at(0), request.at(1)));
  }
}

Decision decide_afresh(const Query& query, Allowance allowance, double seconds) {
  Worker child([&](const Channel& channel) {
    limit_computing(std::min(seconds, allowance.seconds));
    channel.send(reply_to(new_context(), allowance.options() + query.text, evaluations_for(query)));
  });
  return parse_reply(child.receive(HUGE_VAL).value_or("unknown"));
}

/// What the solvers of one thread share, since starting Z3 takes as long as hundreds of queries do.
class Session {
 public:
  static Session& of_this_thread() {
    thread_local Session session;
    return session;
  }
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { forget_a_parents_server(); }

  /// For easy queries. It is never freed, which would take long.
  Z3_context context() {
    if (context_ == nullptr)
      Z3_eval_smtlib2_string(context_ = new_context(), "(set-logic QF_UFLIA)(push)(check-sat)");
    return context_;
  }

  /// A child process with a warm context. If it hangs or dies, one query is lost, and the next starts
  /// another.
  Worker& server() {
    forget_a_parents_server();
    if (!server_) std::tie(server_, owner_) = std::pair(std::make_unique<Worker>(serve), getpid());
    return *server_;
  }

  // Small graphs, and the layers of a model, ask the very same questions again and again.
  Decision decide(const Query& query, double seconds) {
    std::string key = query.text + evaluations_for(query);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    Decision decision = ask(query, seconds);
    if (decision.answer == Answer::Unknown && (std::isfinite(seconds) || is_out_of_time())) return decision;
    remembered_ += key.size();
    if (remembered_ > kMostRememberedBytes) {
      known_.clear();
      remembered_ = key.size();
    }
    return known_[std::move(key)] = std::move(decision);
  }

 private:
  /// A forked copy of this process must leave that running.
  void forget_a_parents_server() {
    if (server_ && owner_ != getpid()) inherited_.push_back(server_.release());
  }

  Decision ask(const Query& query, double seconds) {
    if (query.difficulty == Difficulty::Easy)
      return parse_reply(reply_in_scope(context(), query.text, evaluations_for(query)));
    if (query.difficulty == Difficulty::Floats) return decide_afresh(query, kForFloats, seconds);
    const std::string limit = std::to_string(std::min(seconds, kInServer.seconds));
    const std::optional<std::string> reply =
        server().exchange(pack({query.text, evaluations_for(query), limit}), HUGE_VAL);
    if (!reply) server_.reset();
    // What a reused context leaves open depends on its past, so a fresh one has the last word.
    Decision decision = parse_reply(reply.value_or("unknown"));
    return reply && decision.answer == Answer::Unknown ? decide_afresh(query, kAfresh, seconds)
                                                       : std::move(decision);
  }

  Z3_context context_ = nullptr;
  std::unique_ptr<Worker> server_;
  pid_t owner_ = 0;
  std::vector<Worker*> inherited_;
  std::unordered_map<std::string, Decision> known_;
  size_t remembered_ = 0;
};

}  // namespace

void Solver::warm_up() { Session::of_this_thread().context(); }

void Solver::start_server() { Session::of_this_thread().server(); }

Decision Solver::decide(const Query& query) const {
  return Session::of_this_thread().decide(query, seconds_);
}

void Solver::dump(const Query& query) {
  if (!is_dumping()) return;
  write_file(folder_ / fmt::format("{}{:03}-{}.smt2", prefix_, dumped_++, query.topic),
             fmt::format("{}; unsat means that this holds.\n(set-logic ALL)\n{}(check-sat)\n",
                         smt_comment(query.claim), query.text));
}

std::string smt_comment(std::string_view text) {
  std::string line(text.substr(0, 200));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  return "; " + line + "\n";
}

std::string smt_integer(Wide number) {
  return number < 0 ? fmt::format("(- {})", -number) : fmt::format("{}", number);
}

const char* smt_float_format(DType type) {
  return type == DType::F32 ? "8 24" : type == DType::F64 ? "11 53" : type == DType::F16 ? "5 11" : "8 8";
}

std::string smt_denial(const std::string& conjuncts) {
  return "(assert (not (and true" + conjuncts + ")))\n";
}

}  // namespace passproof
