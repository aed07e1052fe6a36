#include "harness/passes/pass.h"

#include "core/ir/edit.h"
#include "core/support/strings.h"
#include "harness/passes/runtimes.h"

namespace passproof {
namespace {

class OurPass final : public Pass {
 public:
  explicit OurPass(Suite suite) : suite_(std::move(suite)) {
    name = suite_.name;
    mix = suite_.mix;
    essentials = basic_properties();
    properties = suite_.properties;
    regroups = suite_.regroups;
    runs_inside = has_postconditions = true;
    configurations = suite_.apply_otherwise ? 2 : 1;
    // Its code is this program's.
    fingerprint = "";
  }

  Subject receive(Graph graph, bool is_model, const Path& /*file*/) const override {
    return {with_origins(is_model && suite_.prepare ? suite_.prepare(std::move(graph)) : std::move(graph))};
  }

  std::optional<Rewrite> apply(const Subject& subject, const Call& call, Attempt& /*attempt*/) override {
    return (call.configuration == 0 ? suite_.apply : suite_.apply_otherwise)(subject.graph);
  }

 private:
  Suite suite_;
};

}  // namespace

void Pass::start(int lanes) {
  if (runtimes) runtimes->launch(lanes);
  start_workers(lanes);
  if (runtimes) runtimes->await(lanes);
}

void Pass::stop(int lane) {
  stop_worker(lane);
  if (!runtimes) return;
  for (Runtime* runtime : runtimes->at(lane)) runtime->stop();
}

std::unique_ptr<Pass> pass_of(Suite suite) { return std::make_unique<OurPass>(std::move(suite)); }

std::string to_string(const Pipeline& pipeline) {
  return join(pipeline, ",", [](const Pass* pass) { return pass->name; });
}

}  // namespace passproof
