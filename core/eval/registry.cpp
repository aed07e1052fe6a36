#include "core/eval/registry.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "core/eval/dialect.h"
#include "core/eval/signature.h"
#include "core/ir/graph.h"

namespace passproof {
namespace {

std::vector<OpDef> collect() {
  OpList ops = prim_operators();
  for (const Dialect* dialect : dialects()) std::ranges::move(dialect->operators(), std::back_inserter(ops));
  for (OpDef& def : ops) {
    if (!def.parsed) def.parsed = std::make_shared<const Signature>(parse_signature(def));
    def.id = Op(qualified_name(def.domain, def.name)).id();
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
    const bool structural = def.has(kNative) || def.id == prim::Constant.id();
    const int newest = def.until != 0 ? def.until : kNewestOpset;
    if (def.domain == domain && (structural || (opset >= def.since && opset <= newest))) return &def;
  }
  return nullptr;
}

}  // namespace passproof
