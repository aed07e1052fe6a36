// How the program in a .pt2 archive is called: the trees of its arguments and results, and the sizes that it
// accepts.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/eval/guards.h"
#include "core/ir/calling.h"
#include "dialects/aten/files/archive.h"

namespace passproof::pt2 {

/// Gives the sizes of a program's inputs names, and states the program's ranges and guards in them.
class ProgramSignature {
 public:
  explicit ProgramSignature(const Json& model);

  const Dims& dims_of(const std::string& input) const { return dims_.at(input); }
  /// As `assume` lines.
  const std::vector<std::string>& statements() const { return statements_; }
  const Calling& calling() const { return calling_; }

 private:
  void read_trees(const Json& module);
  void name_sizes(const Json& graph);
  Dim derived(const std::string& text, std::string own_name);
  void state(std::string statement, std::string condition);
  void state_range(const std::string& symbol, const Json& range);
  void state_guard(const std::string& code);

  std::vector<Calling::Item> arguments_;
  std::map<std::string, Dims> dims_;
  std::set<std::string> symbols_;  ///< Those that are a dimension of an input.
  /// Any other symbol, as a * symbol + b of the dimension that it first appears in.
  struct Root {
    std::string dimension;
    int64_t factor;
    int64_t shift;
  };
  std::map<std::string, Root> roots_;
  std::map<std::string, std::string> integers_;  ///< The arguments that are integers, by their symbols.
  std::map<std::string, std::string> sources_;   ///< The inputs, by what guards call them.
  std::vector<std::string> statements_;
  Calling calling_;
};

}  // namespace passproof::pt2
