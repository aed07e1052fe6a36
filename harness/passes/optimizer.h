// A pass from outside: the bytes of a model in, and the bytes of a model or a failure out. `verify` judges
// it.
#pragma once

#include <optional>
#include <string_view>

#include "harness/passes/pass.h"

namespace passproof {

class Optimizer : public Pass {
 public:
  explicit Optimizer(const Tools& spoken = tools_for(usual_dialect()));

  Subject receive(Graph graph, bool is_model, const Path& file) const final;
  std::optional<Rewrite> apply(const Subject& subject, const Call& call, Attempt& attempt) final;

  /// Throws Unavailable.
  virtual Attempt optimize(std::string_view model, const Call& call) = 0;
};

/// The property EQ, that AFTER means the same as BEFORE, for a pass that need not keep every bit.
const Property& same_meaning();

}  // namespace passproof
