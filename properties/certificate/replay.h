// Reads a certificate line by line, and has the kernel take each step.
#pragma once

#include "properties/certificate/certificate.h"

namespace passproof {

class Words;

class Replay {
 public:
  Replay(const Graph& before, const Graph& after, Solver& solver, Seals seals,
         std::optional<Contract> asked = {})
      : before_(before), after_(after), solver_(solver), seals_(seals), asked_(std::move(asked)) {}

  std::optional<kernel::Theorem> theorem;

  /// Throws Error if the line is not accepted. Later ones can still be read.
  void read(const std::vector<std::string>& line);
  /// Null outside a lemma.
  kernel::Lemma* lemma() const { return lemma_.get(); }
  bool is_for_other_graphs() const { return is_for_other_graphs_; }
  int version() const { return version_; }

 private:
  void start();
  void read_move(Words& words);
  void conclude(const std::string& sum);
  void state(Words& words);
  void read_in_lemma(Words& words);
  kernel::Term named(Words& words);
  kernel::Term defined(Words& words);

  const Graph& before_;
  const Graph& after_;
  Solver& solver_;
  Seals seals_;
  std::optional<Contract> asked_;
  int version_ = 0;
  kernel::Question question_;
  std::optional<kernel::Kernel> kernel_;
  std::shared_ptr<kernel::Lemma> lemma_;
  std::map<std::string, kernel::Term> terms_;
  std::vector<std::string> seen_;
  std::vector<std::string> matches_;
  bool is_for_other_graphs_ = true;
};

}  // namespace passproof
