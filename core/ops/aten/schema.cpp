#include "core/ops/aten/schema.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/ops/aten/call.h"
#include "core/support/strings.h"

namespace passproof::aten {
namespace {

constexpr std::array<std::string_view, 13> kKindWords{"tensor", "tensors", "indices", "number", "size",
                                                      "sizes",  "int",     "bool",    "ints",   "reals",
                                                      "dtype",  "text",    "format"};
constexpr std::array<std::string_view, 13> kAttributeKinds{
    "number", "", "ints", "number", "int", "ints", "int", "int", "ints", "tensor", "int", "string", "string"};

Attribute parse_default(Kind kind, const std::string& text) {
  if (kind == Kind::Text || kind == Kind::Format) return text;
  if (kind == Kind::Ints || kind == Kind::Sizes) {
    Ints list;
    for (const std::string_view item : split(text, ',')) list.push_back(std::stoll(std::string(item)));
    return list;
  }
  if (text.find_first_of(".e") != std::string::npos) return float_attribute(std::stod(text));
  return int64_t{std::stoll(text)};
}

std::vector<Parameter> parse_parameters(std::string_view notation) {
  std::vector<Parameter> parameters;
  for (std::string_view word : split(notation, ' ')) {
    const bool is_immaterial = word.starts_with('~');
    word.remove_prefix(is_immaterial ? 1 : 0);
    const std::string_view head = word.substr(0, word.find_first_of("?="));
    const size_t colon = head.find(':');
    Parameter& parameter = parameters.emplace_back(Parameter{std::string(head.substr(0, colon))});
    if (colon != std::string_view::npos)
      parameter.kind =
          static_cast<Kind>(std::ranges::find(kKindWords, head.substr(colon + 1)) - kKindWords.begin());
    parameter.is_immaterial = is_immaterial;
    parameter.is_optional = head.size() < word.size();
    if (word.substr(head.size()).starts_with('='))
      parameter.fallback = parse_default(parameter.kind, std::string(word.substr(head.size() + 1)));
  }
  int slot = 0;
  for (const bool lists : {false, true}) {
    for (Parameter& parameter : parameters) {
      if (parameter.kind <= Kind::Sizes && parameter.is_list_of_tensors() == lists) parameter.slot = slot++;
    }
  }
  return parameters;
}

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
  for (const auto family :
       {attention_operators, creation_operators, indexing_operators, layer_operators, pointwise_operators,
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

std::string signature_of(const Operator& entry) {
  std::vector<std::string_view> slots(std::ranges::count_if(
      entry.parameters, [](const Parameter& parameter) { return parameter.slot != kNone; }));
  for (const Parameter& parameter : entry.parameters) {
    if (parameter.slot == kNone) continue;
    slots[parameter.slot] = parameter.is_list_of_tensors()                  ? "any?*"
                            : parameter.kind >= Kind::Size                  ? "i64?!"
                            : entry.reads_only_shape && parameter.slot == 0 ? "any?~"
                                                                            : "any?";
  }
  const std::vector<std::string_view> results(std::max(entry.result_count - 1, 0), ", _?");
  return fmt::format("{} -> {}{}", fmt::join(slots, ", "), entry.result_count == kNone ? "_?*" : "_",
                     fmt::join(results, ""));
}

std::string attributes_of(const Operator& entry) {
  std::string text = fmt::format("{}:strings", kNumbers);
  for (const Parameter& parameter : entry.parameters) {
    if (parameter.kind != Kind::Tensors)
      text += fmt::format(" {}:{}", parameter.name, kAttributeKinds[static_cast<int>(parameter.kind)]);
  }
  return text;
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

bool is_aten(const Node& node) {
  const std::string_view domain = node.domain;
  return domain == "aten" || domain == "prims" || domain == "python" || domain == "torch";
}

bool is_aten(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) { return is_aten(node); });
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

ValueId operand_named(const Node& node, std::string_view name) {
  const Operator* entry = operator_of(node);
  const Parameter* parameter = entry == nullptr ? nullptr : entry->parameter(name);
  const bool is_given =
      parameter != nullptr && parameter->slot != kNone && parameter->slot < std::ssize(node.operands);
  return is_given ? node.operands[parameter->slot] : kNone;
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

Attribute float_attribute(double value) {
  const auto narrow = static_cast<float>(round_to(DType::F32, value));
  if (!std::isfinite(value) || number_of(narrow).real(0) == value) return narrow;
  return Tensor::scalar(DType::F64, value);
}

Tensor number_of(const Attribute& attribute) {
  if (const auto* whole = std::get_if<int64_t>(&attribute)) return Tensor::list({*whole}).reshaped({});
  if (const auto* real = std::get_if<float>(&attribute))
    return Tensor::scalar(DType::F64, std::strtod(fmt::format("{}", *real).c_str(), nullptr));
  const auto* tensor = std::get_if<Tensor>(&attribute);
  check(tensor != nullptr && tensor->size() == 1 && is_computable(tensor->dtype()), "a number is expected");
  const DType dtype = tensor->dtype();
  return tensor->reshaped({}).converted(is_float(dtype)     ? DType::F64
                                        : is_integer(dtype) ? DType::I64
                                                            : dtype);
}

}  // namespace passproof::aten

namespace passproof {

OpList aten_ops() {
  static std::deque<std::string> texts;
  OpList defs;
  for (const aten::Operator& entry : aten::all_operators()) {
    const auto [domain, name] = aten::domain_and_name(entry.name);
    OpDef& def = defs.emplace_back(
        composite(name, texts.emplace_back(aten::signature_of(entry)),
                  texts.emplace_back(aten::attributes_of(entry)), aten::apply_meaning, 1,
                  kFused | entry.traits | (entry.storage == aten::Storage::Written ? kEffect : 0)));
    def.domain = domain;
    def.draws = entry.draws;
  }
  return defs;
}

}  // namespace passproof
