#include "core/eval/validate.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/collectives.h"
#include "dialects/aten/ops/custom.h"
#include "dialects/aten/ops/memory.h"
#include "dialects/aten/ops/programs.h"
#include "dialects/aten/ops/schema.h"

namespace passproof {
namespace {

class Aten final : public Dialect {
 public:
  Aten() {
    name = "PyTorch";
    domains = {"aten", "prims", "python", "torch"};
    extension = ".pt2";
    written_extension = ".py";
    has_large_files = true;
  }

  OpList operators() const override { return joined({aten_ops, aten::custom::operators}); }
  Graph parse(std::string_view bytes, const Path& /*file*/) const override { return import_pt2(bytes); }
  std::string write(const Graph& graph, const Path& /*source*/) const override {
    return "import torch\n\n" + torch_module(graph);
  }
  std::optional<CustomCall> custom_call(const Node& node) const override {
    return aten::custom::is_call(node) ? std::optional(aten::custom::call_of(node)) : std::nullopt;
  }
  void spread(Graph& before, Graph& after, int world) const override {
    aten::spread_over_ranks(before, after, world);
  }
  void match(Graph& before, Graph& after) const override { aten::match_programs(before, after); }
  std::string oblige(Graph& after) const override { return aten::oblige_alone(after); }
  bool has_writes(const Graph& graph) const override { return aten::has_writes(graph); }
  Graph without_writes(const Graph& graph) const override { return aten::without_writes(graph); }
  Observed observe(const Graph& before, const Graph& after) const override {
    validate(after);
    return aten::observe(before, after);
  }
};

}  // namespace

const Dialect& aten_dialect() {
  static const Aten dialect;
  return dialect;
}

}  // namespace passproof
