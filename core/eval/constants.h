// Computes with constants, on demand.
#pragma once

#include "core/eval/fact.h"
#include "core/ir/graph.h"

namespace passproof {

/// Inference computes only small constants. This computes any that is asked for, once.
class Constants {
 public:
  explicit Constants(const Graph& graph);
  /// Null unless it follows from constants alone.
  Tensor of(ValueId value);

  Facts facts;

 private:
  const Graph& graph_;
  std::vector<bool> is_pending_;
};

/// One operator of the newest opset, on tensors. A null one is omitted. Throws if it has no result.
std::vector<Tensor> computed(std::string_view op, const std::vector<Tensor>& operands,
                             Attributes attributes = {}, int results = 1);

}  // namespace passproof
