#include <algorithm>
#include "dialects/onnx/files/onnx.h"
#include "dialects/onnx/ops/loading.h"
#include "dialects/onnx/ops/machine_learning.h"
#include "dialects/onnxruntime/ops/vendor.h"

namespace passproof {
namespace {

class Onnx final : public Dialect {
 public:
  Onnx() {
    name = "ONNX";
    extension = written_extension = ".onnx";
  }

  OpList operators() const override {
    return joined({machine_learning_ops, onnxruntime_attention_ops, onnxruntime_fused_ops,
                   onnxruntime_layout_ops, onnxruntime_quantized_ops});
  }
  Graph parse(std::string_view bytes, const Path& file) const override { return import_onnx(bytes, file); }
  std::string write(const Graph& graph, const Path& source) const override {
    for (const Node& node : graph.nodes) {
      if (&dialect_of(node) != this)
        throw Unsupported("ONNX does not have {}'s operators", dialect_of(node).name);
    }
    const std::string model = export_onnx(graph);
    return extension_of(source) == extension ? with_annotations_of(map_file(source).bytes(), model) : model;
  }
  Definitions functions_in(std::string_view bytes) const override { return onnx_functions(bytes); }
  bool holds(const Graph& graph) const override {
    return std::ranges::all_of(graph.nodes, [](const Node& node) {
      const bool native =
          node.is_operator() && node.def != nullptr && node.def->has(kNative) && !node.is(prim::Call);
      return !native && node.control.empty() && node.scratch_count == 0;
    });
  }

  void check_node(const Graph& graph, NodeId id, const Facts& facts, Refusals& found) const override {
    check_onnx_node(graph, id, facts, found);
  }
  std::string doubt_about_loading(const Graph& before, const Graph& after,
                                  const Facts& facts) const override {
    return new_doubt_about_loading(before, after, facts);
  }
};

}  // namespace

const Dialect& onnx_dialect() {
  static const Onnx dialect;
  return dialect;
}

}  // namespace passproof
