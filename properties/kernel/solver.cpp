#include "properties/kernel/solver.h"

#include <unistd.h>
#include <z3.h>

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "core/support/error.h"
#include "core/support/packing.h"
#include "core/support/strings.h"
#include "core/support/worker.h"

namespace passproof {
namespace {

// The resource limit is what normally ends a query, and does so repeatably in a fresh context. The clock is
// for the queries that ignore it.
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

/// Making a context takes as long as hundreds of easy queries do, so those share one that is never freed.
Z3_context shared_context() {
  static Z3_context context = [] {
    Z3_context fresh = new_context();
    Z3_eval_smtlib2_string(fresh, "(set-logic QF_UFLIA)(push)(check-sat)");
    return fresh;
  }();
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

/// A child process with a warm context. If it hangs or dies, one query is lost, and the next starts another.
class Server {
 public:
  static Server& instance() {
    // A forked copy of this process must leave its parent's server alone, so each ends only its own.
    static std::map<pid_t, Server>& servers = *new std::map<pid_t, Server>();
    [[maybe_unused]] static const int registered = std::atexit([] { servers.erase(getpid()); });
    return servers[getpid()];
  }

  void start() {
    if (!worker_) worker_.emplace(serve);
  }

  /// Nothing if the server hung or died.
  std::optional<std::string> ask(const Query& query, double seconds) {
    start();
    std::optional<std::string> reply =
        worker_->exchange(pack({query.text, evaluations_for(query)}), std::min(seconds, kInServer.seconds));
    if (!reply) worker_.reset();
    return reply;
  }

 private:
  static void serve(const Channel& channel) {
    Z3_context context = new_context();
    Z3_eval_smtlib2_string(context, "(push)(check-sat)(pop)");
    // The older solver for arithmetic is the quicker one on small queries.
    Z3_eval_smtlib2_string(context, (kInServer.options() + "(set-option :smt.arith.solver 2)(push)").c_str());
    while (true) {
      const std::vector<std::string> request = unpack(channel.receive());
      channel.send(reply_in_scope(context, request.at(0), request.at(1)));
    }
  }

  std::optional<Worker> worker_;
};

Decision decide_afresh(const Query& query, Allowance allowance, double seconds) {
  Worker child([&](const Channel& channel) {
    channel.send(reply_to(new_context(), allowance.options() + query.text, evaluations_for(query)));
  });
  return parse_reply(child.receive(std::min(seconds, allowance.seconds)).value_or("unknown"));
}

Decision decision_on(const Query& query, double seconds) {
  if (query.difficulty == Difficulty::Easy)
    return parse_reply(reply_in_scope(shared_context(), query.text, evaluations_for(query)));
  if (query.difficulty == Difficulty::Floats) return decide_afresh(query, kForFloats, seconds);
  // What a reused context leaves open depends on its past, so a fresh one has the last word.
  const std::optional<std::string> reply = Server::instance().ask(query, seconds);
  Decision decision = parse_reply(reply.value_or("unknown"));
  return reply && decision.answer == Answer::Unknown ? decide_afresh(query, kAfresh, seconds)
                                                     : std::move(decision);
}

}  // namespace

void Solver::warm_up() { shared_context(); }

void Solver::start_server() { Server::instance().start(); }

// Small graphs, and the layers of a model, ask the very same questions again and again.
Decision Solver::decide(const Query& query) {
  static std::unordered_map<std::string, Decision> known;
  static size_t remembered = 0;
  std::string key = query.text + evaluations_for(query);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  Decision decision = decision_on(query, seconds_);
  if (decision.answer == Answer::Unknown && std::isfinite(seconds_)) return decision;
  remembered += key.size();
  if (remembered > kMostRememberedBytes) {
    known.clear();
    remembered = key.size();
  }
  return known[std::move(key)] = std::move(decision);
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
