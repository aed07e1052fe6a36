#include "dialects/aten/files/custom_calls.h"

#include <algorithm>
#include <set>

#include "core/ir/queries.h"
#include "core/prim/loops.h"
#include "core/support/strings.h"
#include "core/text/literals.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/custom.h"
#include "dialects/aten/ops/schema.h"

namespace passproof::pt2 {
namespace {

namespace custom = aten::custom;

constexpr std::string_view kOperatorPrefix = "torch.ops.";

/// "serve::norm" for "torch.ops.serve.norm.default".
std::string name_of_target(std::string target) {
  if (!target.starts_with(kOperatorPrefix)) throw Unsupported("it is no operator");
  target.erase(0, kOperatorPrefix.size());
  if (target.ends_with(".default")) target.erase(target.rfind('.'));
  return target.replace(std::min(target.find('.'), target.size()), 1, "::");
}

/// Nothing unless the argument is a constant.
std::optional<Attribute> constant_in(const Json& argument) {
  const auto [kind, value] = variant_of(argument);
  if (std::optional<Attribute> number = number_in(argument)) return number;
  if (std::optional<Attribute> list = integers_in(argument); list && kind != "as_bools") return list;
  if (kind == "as_bools" || kind == "as_floats") {
    std::vector<double> items;
    for (const Json& item : value) items.push_back(item.is_boolean() ? (item ? 1 : 0) : item.get<double>());
    return Tensor::of(kind == "as_bools" ? DType::Bool : DType::F64, {std::ssize(items)}, items);
  }
  if (kind == "as_none") return "None";
  if (kind == "as_string") return value.get<std::string>();
  if (kind == "as_device") return value.at("type").get<std::string>();
  if (kind == "as_scalar_type") return torch_dtype(dtype_in_schema(value).value_or(DType::Unknown));
  if (kind == "as_layout" && value == kStridedLayout) return "torch.strided";
  return std::nullopt;
}

/// The arguments of one call, in the order of their names, since PyTorch is given them by those.
struct NamedArguments {
  std::map<std::string, Json> computed;
  Attributes constants;

  void add(const std::string& name, const Json& argument) {
    const auto [kind, value] = variant_of(argument);
    if (!name_in(argument).empty()) return void(computed.emplace(name, argument));
    if (std::optional<Attribute> constant = constant_in(argument))
      return void(constants.emplace(name, *std::move(constant)));
    if (!value.is_array() || name.find('.') != std::string::npos)
      throw Unsupported("'{}' is of the kind {}", name, kind);
    for (size_t place = 0; place < value.size(); ++place) {
      const bool is_bare = kind == "as_tensors" || kind.starts_with("as_sym_");
      add(fmt::format("{}.{}", name, place),
          is_bare ? Json{{kind.substr(0, kind.size() - 1), value[place]}} : value[place]);
    }
  }
};

NamedArguments arguments_in(const Json& call) {
  NamedArguments arguments;
  for (const Json& input : call.at("inputs")) {
    if (!input.at("arg").contains("as_operator")) arguments.add(input.at("name"), input.at("arg"));
  }
  return arguments;
}

class CustomCallReader {
 public:
  CustomCallReader(const Json& call, const Json& schemas, const Destination& into)
      : call_(call), into_(into), arguments_(arguments_in(call)) {
    const bool is_wrapped = target_.starts_with("torch.ops.higher_order.auto_functionalized");
    const std::string own =
        is_wrapped ? call.at("inputs").at(0).at("arg").at("as_operator").get<std::string>() : target_;
    name_ = name_of_target(own);
    schema_ = schemas.value(own, Json::object());
    const bool is_functional =
        name_.starts_with("_c10d_functional::") || name_.starts_with("quantized_decomposed::");
    if (schema_.contains("writes")) writes_ = schema_.at("writes").get<custom::Strings>();
    if (!writes_ && is_functional && !packet_of(name_).ends_with('_') && !name_.ends_with("out"))
      writes_.emplace();
    const bool is_builtin = name_.starts_with("aten::") || name_.starts_with("prims::");
    if (name_.starts_with("higher_order::") || (is_builtin && writes_ != custom::Strings()) ||
        (is_wrapped && !writes_ && !target_.ends_with("_v2")))
      throw Unsupported("what it writes is not known");
    if (is_wrapped) target_.ends_with("_v2") ? copy_bases() : copy_arguments();
  }

  std::vector<ValueId> read() && {
    std::vector<ValueId> operands;
    custom::Strings names, numbers, takes, gives;  // NOLINT(readability-isolate-declaration)
    for (const auto& [name, argument] : arguments_.computed) {
      names.push_back(name);
      operands.push_back(written_.contains(name) ? written_.at(name) : into_.value_of(argument));
      takes.push_back(type_of(argument, !views_.contains(name)));
      if (!argument.contains("as_tensor")) numbers.push_back(name);
    }
    Ints strided;
    for_each_result([&](const Json& result) {
      if (result.contains("as_tensor") && unusual_strides(meta_of(result)))
        strided.push_back(std::ssize(gives));
      gives.push_back(type_of(result, true));
    });
    Attributes attributes = arguments_.constants;
    const auto set = [&](std::string_view key, const auto& list) {
      if (!list.empty()) attributes[std::string(key)] = list;
    };
    set(custom::kName, name_);
    set(custom::kOperands, names);
    set(custom::kNumbers, numbers);
    set(custom::kTakes, takes);
    set(custom::kGives, gives);
    set(custom::kStrided, strided);
    if (writes_) attributes.emplace(custom::kWrites, *writes_);
    const bool draws = schema_.value("draws", false);
    if (draws) attributes.emplace(custom::kDraws, 1);
    const bool is_pure = writes_ && writes_->empty() && !draws && !gives.empty();
    const NodeId id =
        into_.graph.add(aten::make_aten(is_pure ? custom::kPure : custom::kImpure, operands, attributes),
                        static_cast<int>(gives.size()));
    std::vector<ValueId> results = into_.graph.nodes[id].results;
    results.insert(results.end(), copies_.begin(), copies_.end());
    return results;
  }

 private:
  using Ints = std::vector<int64_t>;

  /// Those of the operator itself, which come before the copies that a wrapper returns.
  void for_each_result(const std::function<void(const Json&)>& visit) const {
    std::vector<Json> all;
    for (const Json& output : call_.at("outputs")) {
      const auto [kind, value] = variant_of(output);
      if (!name_in(output).empty()) all.push_back(output);
      for (const Json& item : kind == "as_tensors" ? value : Json::array())
        all.push_back({{"as_tensor", item}});
    }
    if (all.size() < copies_.size()) throw Unsupported("it returns less than it writes");
    std::ranges::for_each(std::span(all).first(all.size() - copies_.size()), visit);
  }

  const Json& meta_of(const Json& tensor) const {
    const Json& metas = into_.described.at("tensor_values");
    if (!metas.contains(name_in(tensor))) throw Unsupported("a type is not recorded");
    return metas.at(name_in(tensor));
  }

  /// Sizes that are equal in the trace get one letter.
  std::string type_of(const Json& value, bool has_its_sizes) {
    Type type = recorded_type(value, into_.described);
    if (type.dtype == DType::Unknown) throw Unsupported("a type is not known");
    for (Dim& dim : type.dims.value()) {
      if (!dim.is_constant())
        dim = Dim::symbol(letters_.emplace(dim.key(), fmt::format("n{}", letters_.size())).first->second);
    }
    if (!has_its_sizes) type.dims.reset();
    return type_text(type);
  }

  ValueId make(std::string_view name, std::vector<ValueId> operands, Attributes attributes = {}) {
    return into_.graph.add_value(aten::make_aten(name, std::move(operands), std::move(attributes)));
  }

  /// The first form of the wrapper returns a copy of each argument that the schema says is written.
  void copy_arguments() {
    for (const std::string& parameter : writes_.value()) {
      for (const auto& [name, argument] : arguments_.computed) {
        if (packet_of(name) == parameter)
          written_[name] = copies_.emplace_back(make("clone", {into_.value_of(argument)}));
      }
    }
  }

  /// The second is given the tensors that own the memory, and how each written argument is a view of one.
  void copy_bases() {
    std::vector<Json> bases;
    while (auto base = arguments_.computed.extract(fmt::format("_all_bases.{}", bases.size())))
      copies_.push_back(make("clone", {into_.value_of(bases.emplace_back(base.mapped()))}));
    const auto is_internal = [](const auto& entry) { return entry.first.starts_with('_'); };
    if (std::ranges::any_of(arguments_.computed, is_internal)) throw Unsupported("a view has computed sizes");
    const Attributes given = arguments_.constants;
    std::erase_if(arguments_.constants, is_internal);
    writes_.emplace();
    constexpr std::string_view kSuffix = "_base_index";
    for (const auto& [key, index] : given) {
      if (!key.starts_with('_') || !key.ends_with(kSuffix)) continue;
      const std::string stem = key.substr(0, key.size() - kSuffix.size());
      std::string name = stem.substr(1);
      if (const size_t cut = stem.rfind('_'); given.contains(stem.substr(0, cut) + "_length"))
        name[cut - 1] = '.';
      if (std::ranges::count(*writes_, packet_of(name)) == 0) writes_->emplace_back(packet_of(name));
      const auto* place = std::get_if<int64_t>(&index);
      if (place == nullptr) {
        arguments_.constants.emplace(name, "None");
        continue;
      }
      arguments_.computed[name] = bases.at(*place);
      written_[name] = view_of(copies_.at(*place), !unusual_strides(meta_of(bases[*place])), given, stem);
      if (written_[name] != copies_[*place]) views_.insert(name);
    }
  }

  ValueId view_of(ValueId base, bool is_contiguous, const Attributes& given, const std::string& stem) {
    const auto part = [&](const char* suffix) { return given.at(stem + suffix); };
    if (given.contains(stem + "_slice_dim"))
      return make(
          "slice.Tensor", {base},
          {{"dim", part("_slice_dim")}, {"start", part("_slice_start")}, {"end", part("_slice_end")}});
    if (!given.contains(stem + "_size")) return base;
    const Attribute size = part("_size");
    const Attribute offset = part("_storage_offset");
    const Ints* shape = std::get_if<Ints>(&size);
    if (!is_contiguous || shape == nullptr || !identical(part("_stride"), strides_of(*shape)) ||
        !std::holds_alternative<int64_t>(offset))
      return make("as_strided", {base},
                  {{"size", size}, {"stride", part("_stride")}, {"storage_offset", offset}});
    const ValueId stretch = make("narrow", {make("view", {base}, {{"size", Ints{-1}}})},
                                 {{"dim", 0}, {"start", offset}, {"length", element_count(*shape)}});
    return make("view", {stretch}, {{"size", size}});
  }

  const Json& call_;
  const Destination& into_;
  const std::string target_ = call_.at("target");
  NamedArguments arguments_;
  std::string name_;
  Json schema_;
  std::optional<custom::Strings> writes_;  ///< Nothing without a schema.
  std::vector<ValueId> copies_;
  std::map<std::string, ValueId> written_;  ///< The arguments that lie in those copies.
  std::set<std::string> views_;
  std::map<std::string, std::string> letters_;
};

}  // namespace

std::optional<std::vector<ValueId>> add_custom_call(const Json& call, const Json& schemas,
                                                    const Destination& into) try {
  return CustomCallReader(call, schemas, into).read();
} catch (const Unsupported&) {
  return std::nullopt;
}

Definition definition_for(const Json& call, Graph graph) {
  Attributes fixed = arguments_in(call).constants;
  std::erase_if(fixed, [](const auto& entry) { return identical(entry.second, std::string("None")); });
  graph.calling.reset();
  return {name_of_target(call.at("target")), std::move(fixed),
          std::make_shared<const Graph>(std::move(graph))};
}

}  // namespace passproof::pt2
