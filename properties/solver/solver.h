// The only door to Z3. Queries are SMT-LIB text, so what --dump-smt writes is exactly what was decided.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/ir/dtype.h"
#include "core/support/files.h"

namespace passproof {

enum class Difficulty : uint8_t {
  Easy,   ///< Uninterpreted functions and linear constraints on a few integers.
  Mixed,  ///< With reals, products, division or wrapping. Z3 may ignore its limits on these and the next.
  Floats,
};

/// Declarations and assertions that are unsatisfiable if the claim holds.
struct Query {
  std::string topic;  ///< Part of the file's name.
  std::string claim;
  std::string text;
  /// Integers, reals or conditions whose values are wanted if the claim fails.
  std::vector<std::string> wanted;
  Difficulty difficulty = Difficulty::Easy;
};

enum class Answer : uint8_t { Holds, Fails, Unknown };

struct Decision {
  Answer answer = Answer::Unknown;
  std::vector<long double> model;  ///< One number for each of Query::wanted. It holds any 64-bit integer.
};

/// Z3 could not read a query, which is a fault of passproof's.
struct SolverFault : std::logic_error {
  using std::logic_error::logic_error;
};

class Solver {
 public:
  /// With a folder, `dump` writes queries there, as PREFIX-NUMBER-TOPIC.smt2.
  explicit Solver(Path dump_folder = {}, std::string prefix = "")
      : folder_(std::move(dump_folder)), prefix_(std::move(prefix)) {}

  Decision decide(const Query& query) const;
  /// From now on, a hard query that computes for longer is left undecided.
  void allow(double seconds) { seconds_ = seconds; }

  void dump(const Query& query);
  /// For a query that belongs in the dump whatever its answer.
  Answer dump_and_decide(const Query& query) {
    dump(query);
    return decide(query).answer;
  }

  /// Comments that only help a reader need to be written only then.
  bool is_dumping() const { return !folder_.empty(); }

  /// Starts Z3 now, so that forked children need not each do so.
  static void warm_up();
  /// Starts the process that decides Mixed queries, so that it warms up while this one goes on.
  static void start_server();

 private:
  Path folder_;
  std::string prefix_;
  int dumped_ = 0;
  double seconds_ = HUGE_VAL;
};

/// One line of comment, whatever `text` holds.
std::string smt_comment(std::string_view text);
std::string smt_integer(Wide number);
/// The exponent and significand widths of a float type.
const char* smt_float_format(DType type);
/// Asserts that not all of the conjuncts hold.
std::string smt_denial(const std::string& conjuncts);

}  // namespace passproof
