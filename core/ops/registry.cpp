#include "core/ops/registry.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "core/ir/graph.h"
#include "core/ops/families.h"
#include "core/ops/signature.h"

namespace passproof {
namespace {

std::vector<OpDef> collect() {
  std::vector<OpDef> ops;
  for (const auto family : {activation_ops,
                            arithmetic_ops,
                            aten_ops,
                            attention_ops,
                            block_ops,
                            cast_ops,
                            conv_ops,
                            creation_ops,
                            einsum_ops,
                            gather_ops,
                            layout_ops,
                            logic_ops,
                            loop_ops,
                            loss_ops,
                            math_ops,
                            matmul_ops,
                            normalization_ops,
                            pool_ops,
                            quantize_ops,
                            random_ops,
                            recurrent_ops,
                            reduce_ops,
                            reshape_ops,
                            resize_ops,
                            row_ops,
                            scatter_ops,
                            search_ops,
                            sequence_ops,
                            slice_ops,
                            softmax_ops,
                            structure_ops,
                            detection_ops,
                            packing_ops,
                            sampling_ops,
                            signal_ops,
                            stateful_layer_ops,
                            unpool_ops,
                            onnxruntime_attention_ops,
                            onnxruntime_fused_ops,
                            onnxruntime_layout_ops,
                            onnxruntime_quantized_ops}) {
    for (OpDef& def : family()) {
      def.parsed = std::make_shared<const Signature>(parse_signature(def));
      ops.push_back(std::move(def));
    }
  }
  std::ranges::sort(ops, {}, [](const OpDef& def) { return std::tie(def.domain, def.name, def.since); });
  return ops;
}

std::unordered_multimap<std::string_view, const OpDef*>& ops_by_name() {
  static auto by_name = [] {
    std::unordered_multimap<std::string_view, const OpDef*> index;
    for (const OpDef& def : all_ops()) index.emplace(def.name, &def);
    return index;
  }();
  return by_name;
}

}  // namespace

std::string why_unknown(const Node& node) {
  if (!node.domain.empty() || node.opset <= kNewestOpset) return "unknown operator";
  return fmt::format(
      "opset {0} is newer than this passproof, which knows ONNX up to opset {1}; update passproof, or save "
      "the "
      "model for opset {1}, as onnx.version_converter.convert_version(model, {1}) does",
      node.opset, kNewestOpset);
}

void add_op(const OpDef& def) { ops_by_name().emplace(def.name, &def); }

const std::vector<OpDef>& all_ops() {
  static const std::vector<OpDef> ops = collect();
  return ops;
}

const OpDef* find_op(std::string_view domain, std::string_view name, int opset) {
  for (auto [entry, end] = ops_by_name().equal_range(name); entry != end; ++entry) {
    const OpDef& def = *entry->second;
    // The nodes that a graph is built of mean the same in every opset.
    const bool structural = def.has(kNative) || def.name == "Constant";
    const int newest = def.until != 0 ? def.until : kNewestOpset;
    if (def.domain == domain && (structural || (opset >= def.since && opset <= newest))) return &def;
  }
  return nullptr;
}

}  // namespace passproof
