#include "dialects/aten/ops/schema.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/support/strings.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/call.h"

namespace passproof::aten {
namespace {

/// The result has to fit into the first operand.
Operator in_place(Operator functional) {
  functional.functional_name = std::exchange(functional.name, in_place_name(functional.name));
  functional.storage = Storage::Written;
  functional.parameters[0].name = "self";
  functional.meaning = [meaning = functional.meaning](Call& call) -> Results {
    const ValueId target = call.operand(0);
    call.op().leave_open(call.dtype(target) == DType::Bool &&
                             (call.rank(target) == 0 || product(call.dims(target)) == 0) &&
                             !call.has("dtype") && call.op().node().op.starts_with("cum"),
                         "aten.cumsum_, aten.cumprod_: it overwrites one bool, or none"_contested);
    const ValueId result = meaning(call).front();
    check(!call.has("dtype") || call.dtype_or(DType::Unknown) == call.dtype(target),
          "'dtype' must be that of the tensor which it overwrites");
    check(can_cast(call.dtype(result), call.dtype(target)),
          "its result is {}, which cannot be written into {}", to_string(call.dtype(result)),
          to_string(call.dtype(target)));
    call.op().require_same_dims(call.dims(result), call.dims(target),
                                "the result and the tensor that it overwrites");
    return call.cast(result, call.dtype(target));
  };
  return functional;
}

bool has_in_place_form(const Operator& functional) {
  static const std::set<std::string_view> others{
      "addmm",   "baddbmm",     "copy",           "cumprod",    "cumsum",    "dropout",
      "fill",    "index_add",   "index_copy",     "index_fill", "index_put", "masked_fill",
      "scatter", "scatter_add", "scatter_reduce", "tril",       "triu",      "zero"};
  static const std::set<std::string_view> lacking{"hardshrink", "softshrink",  "isfinite", "isinf",
                                                  "isnan",      "log_sigmoid", "max",      "maximum",
                                                  "min",        "minimum",     "rsub",     "softplus"};
  if (lacking.contains(packet_of(functional.name))) return false;
  return others.contains(packet_of(functional.name)) ||
         (functional.storage == Storage::Pointwise && functional.notation.starts_with("self") &&
          !functional.notation.starts_with("self:") && functional.name.find("::") == std::string::npos &&
          (!functional.name.starts_with('_') || functional.name.starts_with("__")));
}

Operators collect_operators() {
  Operators all;
  for (const auto family : {attention_operators, creation_operators, gradient_operators,
                            quantization_operators, indexing_operators, layer_operators, pointwise_operators,
                            python_operators, reduction_operators, shape_operators, window_operators}) {
    for (Operator& entry : family()) {
      // Their kernels each treat an image without elements in a way of their own.
      if (family == window_operators) entry.traits |= kNeedsElements;
      entry.parameters = parse_parameters(entry.notation);
      if (has_in_place_form(entry)) all.push_back(in_place(entry));
      all.push_back(std::move(entry));
    }
  }
  return all;
}

std::pair<std::string_view, std::string_view> domain_and_name(std::string_view name) {
  const size_t colons = name.find("::");
  if (colons == std::string_view::npos) return {"aten", name};
  return {name.substr(0, colons), name.substr(colons + 2)};
}

void apply_meaning(Parts& parts) {
  const Operator& entry = *operator_of(parts.op().node());
  Call call(parts, entry);
  parts.borrow();
  call.contest_types();
  for (const Parameter& parameter : entry.parameters) {
    check(parameter.is_optional || parameter.is_list_of_tensors() || call.has(parameter.name),
          "the argument '{}' is missing", parameter.name);
  }
  const Results results = entry.meaning(call);
  call.finish(results);
  if (entry.result_count == kNone)
    OpCall::require(std::ssize(results) == parts.op().result_count(), "it gives {} tensors, not {}",
                    results.size(), parts.op().result_count());
  parts.yield(results);
}

}  // namespace

const Parameter* Operator::parameter(std::string_view wanted) const {
  const auto found = std::ranges::find(parameters, wanted, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

bool is_aten(const Node& node) { return &dialect_of(node) == &aten_dialect(); }

bool is_aten(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return is_aten(node) ||
           std::ranges::any_of(node.bodies, [](const Body& body) { return is_aten(*body.graph); });
  });
}

const Operators& all_operators() {
  static const Operators all = collect_operators();
  return all;
}

const Operator* operator_of(const Node& node) {
  static const auto by_definition = [] {
    std::unordered_map<const OpDef*, const Operator*> index;
    for (const Operator& entry : all_operators()) index.emplace(make_aten(entry.name).def, &entry);
    return index;
  }();
  const auto found = by_definition.find(node.def);
  return found == by_definition.end() ? nullptr : found->second;
}

Node make_aten(std::string_view name, std::vector<ValueId> operands, Attributes attributes) {
  const auto [domain, own] = domain_and_name(name);
  while (!operands.empty() && operands.back() == kNone) operands.pop_back();
  return make_node(qualified_name(domain, own), std::move(operands), std::move(attributes), 1);
}

std::string in_place_name(std::string_view name) {
  if (name.starts_with("pow.Tensor_")) return "pow_." + std::string(name.substr(name.find('_') + 1));
  if (name == "floor_divide") return "floor_divide_.Tensor";
  if (name.starts_with("__")) return std::string(name).insert(2, "i");
  return std::string(name).insert(packet_of(name).size(), "_");
}

}  // namespace passproof::aten

namespace passproof {

OpList aten_ops() {
  static std::deque<std::string> texts;
  OpList defs;
  for (const aten::Operator& entry : aten::all_operators()) {
    const auto [domain, name] = aten::domain_and_name(entry.name);
    const std::vector<std::string_view> more_results(std::max(entry.result_count - 1, 0), ", _?");
    OpDef& def = defs.emplace_back(
        composite(name,
                  texts.emplace_back(fmt::format("-> {}{}", entry.result_count == kNone ? "_?*" : "_",
                                                 fmt::join(more_results, ""))),
                  texts.emplace_back(fmt::format("{} {}:strings?", entry.notation, aten::kNumbers)),
                  aten::apply_meaning, 1,
                  kFused | entry.traits | (entry.storage == aten::Storage::Written ? kEffect : 0)));
    def.domain = domain;
    def.draws = entry.draws;
    Signature signature = parse_signature(def);
    if (entry.storage == aten::Storage::Written) signature.parameters[0].name = "self";
    if (entry.reads_only_shape) signature.operands[0].value_relevant = false;
    def.parsed = std::make_shared<const Signature>(std::move(signature));
  }
  return defs;
}

}  // namespace passproof
