#include "properties/kernel/solver.h"

#include <sys/socket.h>
#include <unistd.h>
#include <z3.h>

#include <algorithm>
#include <array>
#include <ext/stdio_filebuf.h>
#include <istream>
#include <map>
#include <system_error>
#include <unordered_map>

#include "core/support/error.h"
#include "core/support/strings.h"
#include "core/support/subprocess.h"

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
    if (child_) return;
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot start the solver");
    child_.emplace([&](const Subprocess::Send& send) { serve(ends[0], send); });
    close(ends[0]);
    requests_ = ends[1];
  }

  /// Nothing if the server hung or died.
  std::optional<std::string> ask(const Query& query, double seconds) {
    start();
    const std::string request = query.text + '\0' + evaluations_for(query) + '\0';
    const bool sent = send(requests_, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request);
    if (std::optional<std::string> reply =
            sent ? child_->receive(std::min(seconds, kInServer.seconds)) : std::nullopt)
      return reply;
    child_.reset();
    close(requests_);
    return std::nullopt;
  }

 private:
  static void serve(int socket, const Subprocess::Send& send) {
    __gnu_cxx::stdio_filebuf<char> buffer(socket, std::ios::in);
    std::istream requests(&buffer);
    Z3_context context = new_context();
    Z3_eval_smtlib2_string(context, "(push)(check-sat)(pop)");
    // The older solver for arithmetic is the quicker one on small queries.
    Z3_eval_smtlib2_string(context, (kInServer.options() + "(set-option :smt.arith.solver 2)(push)").c_str());
    for (std::string text, evaluations;
         std::getline(requests, text, '\0') && std::getline(requests, evaluations, '\0');)
      send(reply_in_scope(context, text, evaluations));
  }

  std::optional<Subprocess> child_;
  int requests_ = -1;
};

Decision decide_afresh(const Query& query, Allowance allowance, double seconds) {
  Subprocess child([&](const Subprocess::Send& send) {
    send(reply_to(new_context(), allowance.options() + query.text, evaluations_for(query)));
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
