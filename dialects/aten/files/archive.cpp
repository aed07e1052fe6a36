#include "dialects/aten/files/archive.h"

#include <algorithm>
#include <regex>

#include "core/eval/guards.h"
#include "core/prim/loops.h"
#include "core/support/error.h"
#include "core/support/limits.h"

namespace passproof::pt2 {
namespace {

constexpr int kSchemaMajor = 8;
constexpr int kNewestSchemaMinor = 20;

std::optional<std::vector<int64_t>> numbers_in(const Json& sizes) {
  std::vector<int64_t> numbers;
  for (const Json& size : sizes) {
    if (!size.contains("as_int")) return std::nullopt;
    numbers.push_back(size.at("as_int"));
  }
  return numbers;
}

/// At some sizes that have nothing in common.
double sampled(const Json& size) {
  const std::optional<SizeExpression> expression = readable(expression_of(size));
  if (!expression) return 0;
  Sizes sizes;
  for (const std::string& symbol : expression->names())
    sizes[symbol] = 2 + static_cast<int64_t>(std::hash<std::string>()(symbol) % 997);
  return expression->value(sizes).value_or(0);
}

}  // namespace

std::pair<std::string, const Json&> variant_of(const Json& choice) {
  if (!choice.is_object() || choice.size() != 1)
    throw InputError("its graph is damaged: a choice does not have one field");
  return {choice.begin().key(), choice.begin().value()};
}

std::string name_in(const Json& argument) {
  const auto [kind, value] = variant_of(argument);
  if (kind == "as_tensor") return value.at("name");
  return kind.starts_with("as_sym_") && value.is_object() ? value.value("as_name", "") : "";
}

std::optional<Attribute> number_in(const Json& argument) {
  const auto [kind, value] = variant_of(argument);
  if (kind.starts_with("as_sym_") && value.is_object() && !value.contains("as_name")) return number_in(value);
  if (kind == "as_int") return value.get<int64_t>();
  if (kind == "as_bool") return Tensor::scalar(DType::Bool, value.get<bool>() ? 1 : 0);
  if (kind != "as_float") return std::nullopt;
  return float_attribute(value.is_string() ? std::strtod(value.get<std::string>().c_str(), nullptr)
                                           : value.get<double>());
}

std::optional<Attribute> integers_in(const Json& argument) {
  const auto [kind, value] = variant_of(argument);
  if (!value.is_array() ||
      (!value.empty() && kind != "as_ints" && kind != "as_bools" && kind != "as_sym_ints"))
    return std::nullopt;
  std::vector<int64_t> items;
  for (const Json& item : value) {
    if (item.is_object() && !item.contains("as_int")) return std::nullopt;
    items.push_back(item.is_boolean() ? (item ? 1 : 0)
                                      : (item.is_object() ? item.at("as_int") : item).get<int64_t>());
  }
  return items;
}

std::string expression_of(const Json& size) {
  if (size.contains("as_int")) return size.at("as_int").dump();
  static const std::regex symbol(R"(Symbol\('(\w+)'[^)]*\))");
  const std::string text = size.at("as_expr").at("expr_str");
  if (text.size() > kLongestExpression)
    throw InputError("a size is an expression of {} characters", text.size());
  return std::regex_replace(text, symbol, "$1");
}

std::optional<SizeExpression> readable(const std::string& text) try {
  return SizeExpression::parse(text);
} catch (const Error&) {
  return std::nullopt;
}

std::optional<DType> dtype_in_schema(int64_t number) {
  static const std::map<int64_t, DType> types{{1, DType::U8},
                                              {2, DType::I8},
                                              {3, DType::I16},
                                              {4, DType::I32},
                                              {5, DType::I64},
                                              {6, DType::F16},
                                              {7, DType::F32},
                                              {8, DType::F64},
                                              {12, DType::Bool},
                                              {13, DType::BF16},
                                              {28, DType::U16},
                                              {34, DType::U32},
                                              {35, DType::U64},
                                              {29, DType::F8E4M3},
                                              {30, DType::F8E5M2},
                                              {31, DType::F8E4M3UnsignedZero},
                                              {32, DType::F8E5M2UnsignedZero},
                                              {33, DType::F8E8M0}};
  const auto found = types.find(number);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::vector<int64_t>> unusual_strides(const Json& meta) {
  std::vector<int64_t> strides = numbers_in(meta.at("strides")).value_or(std::vector<int64_t>());
  if (sampled(meta.at("storage_offset")) != 0) return strides;
  double next = 1;
  for (size_t axis = meta.at("sizes").size(); axis-- > 0;) {
    if (sampled(meta.at("strides").at(axis)) != next) return strides;
    next *= std::max(sampled(meta.at("sizes").at(axis)), 1.0);
  }
  return std::nullopt;
}

Type recorded_type(const Json& argument, const Json& graph) {
  const std::string kind = variant_of(argument).first;
  if (kind != "as_tensor")
    return {kind.ends_with("int") ? DType::I64 : kind.ends_with("float") ? DType::F64 : DType::Bool, Dims{}};
  const Json& metas = graph.at("tensor_values");
  if (!metas.contains(name_in(argument))) return {};
  const Json& meta = metas.at(name_in(argument));
  Dims dims;
  for (const Json& size : meta.at("sizes"))
    dims.push_back(size.contains("as_int") ? Dim(size.at("as_int").get<int64_t>())
                                           : Dim::symbol(expression_of(size)));
  return {dtype_in_schema(meta.at("dtype")).value_or(DType::Unknown), std::move(dims)};
}

Archive::Archive(std::string_view bytes) : zip_(bytes) {
  const auto mark = std::ranges::find_if(
      zip_.members(), [](const auto& member) { return member.first.ends_with("/archive_format"); });
  if (zip_.members().contains("serialized_exported_program.json"))
    throw InputError(
        "it has the layout of torch 2.7 or older; if you trust it, read it with torch.export.load, which "
        "unpickles, and write it again with torch.export.save");
  if (mark == zip_.members().end() || zip_.read(mark->first) != "pt2")
    throw InputError(
        "it is no archive that torch.export.save wrote; a file of torch.save or torch.jit.save holds no "
        "exported program");
  root_ = mark->first.substr(0, mark->first.rfind('/') + 1);
  if (const std::string version = zip_.read(root_ + "archive_version"); version != "0")
    throw InputError("its archive version is {}, and passproof reads version 0; update passproof",
                     version.substr(0, 20));
  if (zip_.members().contains(root_ + "byteorder") && zip_.read(root_ + "byteorder") != "little")
    throw InputError("its weights are not little-endian");
  for (const auto& member : zip_.members()) {
    if (member.first.starts_with(root_ + "models/") && member.first != root_ + "models/model.json")
      throw InputError(
          "it holds another program than 'model', in '{}'; save each program alone, with torch.export.save",
          member.first);
  }
  model_ = parsed("models/model.json");
  const int major = model_.at("schema_version").at("major");
  const int minor = model_.at("schema_version").at("minor");
  if (major != kSchemaMajor || minor > kNewestSchemaMinor)
    throw InputError(
        "its schema version is {}.{}, and passproof reads {}.0 to {}.{}; export it with torch 2.16, or "
        "update passproof",
        major, minor, kSchemaMajor, kSchemaMajor, kNewestSchemaMinor);
  if (zip_.members().contains(root_ + "extra/passproof.json")) notes_ = parsed("extra/passproof.json");
  for (const std::string kind : {"weights", "constants"}) {
    const std::string folder = "data/" + kind + "/";
    const std::string config = fmt::format("{}model_{}_config.json", folder, kind);
    if (!zip_.members().contains(root_ + config)) continue;
    const Json entries = parsed(config);
    for (const auto& [name, entry] : entries.at("config").items()) {
      if (entry.at("use_pickle"))
        throw InputError(
            "'{}' is stored as a pickle, which passproof never opens; export the model with plain tensors in "
            "its place",
            name);
      entries_.try_emplace(name, folder, entry);
    }
  }
}

Json parsed_json(const std::string& text, const std::string& member) {
  std::string key;
  const auto within_limits = [&](int depth, Json::parse_event_t event, Json& value) {
    // Copying and printing JSON recurse.
    limits().nesting.enforce(depth / 8);
    if (event == Json::parse_event_t::key) key = value;
    // The library would convert such a number silently, wherever an integer is asked of it.
    if (!value.is_number_float() && !(value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX))
      return true;
    if (key == "min_val" || key == "max_val") {
      value = nullptr;
    } else if (key.find("float") == std::string::npos && key != "real" && key != "imag") {
      throw InputError("its member '{}' has {} for '{}', which takes a 64-bit integer", member, value.dump(),
                       key);
    }
    return true;
  };
  Json json = Json::parse(text, within_limits, false);
  if (json.is_discarded()) throw InputError("its member '{}' is no JSON", member);
  return json;
}

std::string Archive::file_of(const std::string& name) const {
  if (!entries_.contains(name))
    throw InputError("it does not hold the tensor '{}', or only as a pickle, which passproof never opens",
                     name);
  return root_ + entries_.at(name).first + entries_.at(name).second.at("path_name").get<std::string>();
}

bool Archive::is_tied(const std::string& name) const {
  return std::ranges::count(entries_, file_of(name),
                            [&](const auto& entry) { return file_of(entry.first); }) > 1;
}

Tensor Archive::tensor(const std::string& name) const {
  std::string bytes = zip_.read(file_of(name));
  const Json& meta = meta_of(name);
  const std::optional<DType> dtype = dtype_in_schema(meta.at("dtype"));
  const std::optional<Shape> shape = numbers_in(meta.at("sizes"));
  const std::optional<Shape> strides = numbers_in(meta.at("strides"));
  if (!dtype || meta.at("layout") != kStridedLayout)
    throw InputError("'{}' is complex, sparse or of a type that passproof does not read", name);
  if (!shape || !strides || shape->size() != strides->size())
    throw InputError("the shape of '{}' is damaged", name);
  if (element_count(*shape) == 0) return {*dtype, *shape};
  const int64_t offset = meta.at("storage_offset").at("as_int");
  const int64_t stored = std::ssize(bytes) / byte_width(*dtype);
  Wide last = offset;
  for (size_t axis = 0; axis < shape->size() && last < stored; ++axis)
    last += (*strides)[axis] < 0 ? stored : static_cast<Wide>((*shape)[axis] - 1) * (*strides)[axis];
  if (offset < 0 || last >= stored)
    throw InputError("the file of '{}' is too short for its shape; a model on the meta device has no weights",
                     name);
  bytes.resize(stored * byte_width(*dtype));
  const Tensor memory = Tensor::from_bytes(*dtype, {stored}, std::move(bytes));
  if (stored == element_count(*shape) && *strides == strides_of(*shape)) return memory.reshaped(*shape);
  Tensor result(*dtype, *shape);
  copy_strided(result, memory, offset, *strides);
  return result;
}

}  // namespace passproof::pt2
