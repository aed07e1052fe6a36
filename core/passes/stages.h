// Stages: the executable form of a schedule.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/passes/linearize.h"

namespace passproof {

struct Kernel {
  NodeId op;
  std::function<void()> run;
};

class ExecutionBuilder {
 public:
  virtual ~ExecutionBuilder() = default;
  virtual void append(const Kernel& kernel) = 0;
};

/// The kernels of one sequence.
class Stage {
 public:
  void append(Kernel kernel) { kernels_.push_back(std::move(kernel)); }
  /// Hands the kernels over in order.
  void run(ExecutionBuilder& builder) const;

 private:
  std::vector<Kernel> kernels_;
};

/// A visitor over operator kinds. A backend supplies the handlers, but has no say in the order of visits.
class StageGenerator {
 public:
  using Handler = std::function<void(NodeId op, Stage& stage)>;

  void handle(const std::string& op_kind, Handler handler) { handlers_[op_kind] = std::move(handler); }

  /// One stage for each sequence. An operator without a handler is a PassError.
  std::vector<Stage> visit(const Graph& graph, const Schedule& schedule) const;

 private:
  Stage visit(const Graph& graph, const Sequence& sequence) const;

  std::map<std::string, Handler> handlers_;
};

}  // namespace passproof
