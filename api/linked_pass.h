// A pass that is linked into this program, made to look like any optimizer from outside.
#pragma once

#include "core/support/clock.h"
#include "harness/passes/optimizer.h"
#include "passproof/v1/check.h"

namespace passproof::v1 {

class LinkedPass final : public Optimizer {
 public:
  LinkedPass(v1::Pass pass, bool isolated) : pass_(std::move(pass)) {
    is_forked = isolated;
    is_the_users = true;
  }

  Attempt optimize(std::string_view model, const Call& call) override;

 private:
  Attempt call_here(std::string_view model) const;

  v1::Pass pass_;
};

}  // namespace passproof::v1
