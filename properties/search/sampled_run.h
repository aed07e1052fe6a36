// The contents of the miter's values in one run. They only ever suggest matches.
#pragma once

#include "core/eval/run.h"
#include "properties/kernel/terms/miter.h"

namespace passproof::search {

class SampledRun {
 public:
  SampledRun(const kernel::Miter& miter, const std::vector<Tensor>& inputs)
      : miter_(miter), samples_(facts_of(inputs)) {}

  /// Null if it could not be run.
  const Tensor& of(ValueId value);
  /// For a value that is not computed from others.
  void suggest(ValueId value, ValueId like);
  void suggest(ValueId value, Tensor contents);

  /// Nothing speaks against the two being equal.
  bool may_match(ValueId a, ValueId b);
  /// With which it compares contents.
  double leniency() const;

 private:
  void catch_up();

  const kernel::Miter& miter_;
  Facts samples_;
  NodeId next_ = 0;
};

}  // namespace passproof::search
