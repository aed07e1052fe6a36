#include "properties/prover/solver.h"

#include <z3.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "core/ir/error.h"
#include "properties/subprocess.h"

namespace passproof {
namespace {

// The resource limit is what normally ends a hard query, and does so repeatably in a fresh context. The
// clock is for the queries that ignore it.
constexpr const char* kHardQueryLimit = "(set-option :rlimit 50000000)\n";
constexpr double kHardQuerySeconds = 30;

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
    Z3_eval_smtlib2_string(fresh, "(set-logic QF_UFLIA)(push)(check-sat)(pop)");
    return fresh;
  }();
  return context;
}

Answer parse_answer(const std::string& reply) {
  if (reply.starts_with("(error") && reply.find("resource limit") == std::string::npos) {
    throw SolverFault("Z3 rejected a query: " + reply);
  }
  return reply == "unsat\n" ? Answer::Holds : reply == "sat\n" ? Answer::Fails : Answer::Unknown;
}

Decision decide_easy(const Query& query) {
  Z3_context context = shared_context();
  Decision decision{
      parse_answer(Z3_eval_smtlib2_string(context, ("(push)" + query.text + "(check-sat)").c_str()))};
  for (size_t i = 0; decision.answer == Answer::Fails && i < query.wanted.size(); ++i) {
    const std::string command = fmt::format("(eval {} :completion true)", query.wanted[i]);
    std::istringstream(Z3_eval_smtlib2_string(context, command.c_str())) >> decision.model.emplace_back();
  }
  Z3_eval_smtlib2_string(context, "(pop)");
  return decision;
}

Decision decide_hard(const Query& query) {
  static std::map<std::string, Answer> known;
  if (const auto found = known.find(query.text); found != known.end()) return {found->second};
  Subprocess child([&](const Subprocess::Send& send) {
    send(Z3_eval_smtlib2_string(new_context(), (kHardQueryLimit + query.text + "(check-sat)").c_str()));
  });
  return {known[query.text] = parse_answer(child.receive(kHardQuerySeconds).value_or("unknown"))};
}

}  // namespace

void Solver::warm_up() { shared_context(); }

Decision Solver::decide(const Query& query) {
  Decision decision = query.is_hard ? decide_hard(query) : decide_easy(query);
  if (is_dumping() && (!query.is_guess || decision.answer == Answer::Holds)) {
    write_file(folder_ / fmt::format("{}{:03}-{}.smt2", prefix_, dumped_++, query.topic),
               fmt::format("{}; unsat means that this holds.\n(set-logic ALL)\n{}(check-sat)\n",
                           smt_comment(query.claim), query.text));
  }
  return decision;
}

std::string smt_comment(std::string_view text) {
  std::string line(text.substr(0, 200));
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  return "; " + line + "\n";
}

std::string smt_integer(int64_t number) {
  return number < 0 ? fmt::format("(- {})", 0 - static_cast<uint64_t>(number)) : std::to_string(number);
}

std::string smt_denial(const std::string& conjuncts) {
  return "(assert (not (and true" + conjuncts + ")))\n";
}

}  // namespace passproof
