#include "core/formats/torch/archive.h"

#include <algorithm>
#include <regex>

#include "core/ops/guards.h"
#include "core/ops/kernel.h"
#include "core/support/error.h"
#include "core/support/limits.h"

namespace passproof::pt2 {
namespace {

constexpr int kSchemaMajor = 8;
constexpr int kNewestSchemaMinor = 20;
/// The standard library matches patterns by recursion.
constexpr size_t kLongestExpression = 2000;

std::optional<std::vector<int64_t>> numbers_in(const Json& sizes) {
  std::vector<int64_t> numbers;
  for (const Json& size : sizes) {
    if (!size.contains("as_int")) return std::nullopt;
    numbers.push_back(size.at("as_int"));
  }
  return numbers;
}

/// A size or a stride, with each symbol by its name alone.
std::string expression_of(const Json& size) {
  if (size.contains("as_int")) return size.at("as_int").dump();
  static const std::regex symbol(R"(Symbol\('(\w+)'[^)]*\))");
  const std::string text = size.at("as_expr").at("expr_str");
  if (text.size() > kLongestExpression)
    throw InputError("a size is an expression of {} characters", text.size());
  return std::regex_replace(text, symbol, "$1");
}

bool is_symbol(const std::string& expression) {
  static const std::regex name(R"([A-Za-z_]\w*)");
  return std::regex_match(expression, name);
}

std::vector<std::string> symbols_of(const std::string& expression) {
  static const std::regex name(R"(\b[A-Za-z_]\w*\b(?!\())");
  return {std::sregex_token_iterator(expression.begin(), expression.end(), name), {}};
}

/// Nothing also if it is beyond the expressions that passproof reads.
std::optional<double> value_of(const std::string& expression, const Sizes& sizes) try {
  return evaluate_guard(expression, sizes);
} catch (const InputError&) {
  return std::nullopt;
}

/// At some sizes that have nothing in common.
double sampled(const Json& size) {
  const std::string expression = expression_of(size);
  Sizes sizes;
  for (const std::string& symbol : symbols_of(expression))
    sizes[symbol] = 2 + static_cast<int64_t>(std::hash<std::string>()(symbol) % 997);
  return value_of(expression, sizes).value_or(0);
}

}  // namespace

std::pair<std::string, const Json&> variant_of(const Json& choice) {
  if (!choice.is_object() || choice.size() != 1)
    throw InputError("its graph is damaged: a choice does not have one field");
  return {choice.begin().key(), choice.begin().value()};
}

std::optional<DType> dtype_in_schema(int64_t number) {
  static const std::map<int64_t, DType> types{
      {1, DType::U8},   {2, DType::I8},   {3, DType::I16}, {4, DType::I32},   {5, DType::I64},
      {6, DType::F16},  {7, DType::F32},  {8, DType::F64}, {12, DType::Bool}, {13, DType::BF16},
      {28, DType::U16}, {34, DType::U32}, {35, DType::U64}};
  const auto found = types.find(number);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::vector<int64_t>> unusual_strides(const Json& meta) {
  double next = 1;
  for (size_t axis = meta.at("sizes").size(); axis-- > 0;) {
    if (sampled(meta.at("strides").at(axis)) != next)
      return numbers_in(meta.at("strides")).value_or(std::vector<int64_t>());
    next *= std::max(sampled(meta.at("sizes").at(axis)), 1.0);
  }
  return std::nullopt;
}

Archive::Archive(std::string_view bytes) : zip_(bytes) {
  const auto mark = std::ranges::find_if(
      zip_.members(), [](const auto& member) { return member.first.ends_with("/archive_format"); });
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
  model_ = parsed("models/model.json");
  const int major = model_.at("schema_version").at("major");
  const int minor = model_.at("schema_version").at("minor");
  if (major != kSchemaMajor || minor > kNewestSchemaMinor)
    throw InputError(
        "its schema version is {}.{}, and passproof reads {}.0 to {}.{}; export it with torch 2.16, or "
        "update passproof",
        major, minor, kSchemaMajor, kSchemaMajor, kNewestSchemaMinor);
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

Json Archive::parsed(const std::string& member) const {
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
  Json json = Json::parse(zip_.read(root_ + member), within_limits, false);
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

SizeNames::SizeNames(const Json& model, const std::vector<std::string>& inputs) {
  const auto sizes_of = [&](const std::string& input) -> const Json& {
    return model.at("graph_module").at("graph").at("tensor_values").at(input).at("sizes");
  };
  for (const std::string& input : inputs) {
    for (const Json& size : sizes_of(input)) {
      if (is_symbol(expression_of(size))) symbols_.emplace(expression_of(size), 0);
    }
  }
  std::map<std::string, Dim> known;
  for (const std::string& input : inputs) {
    Dims& dims = dims_[input];
    for (const Json& size : sizes_of(input)) {
      const std::string expression = expression_of(size);
      if (size.contains("as_int") && size.at("as_int") < 0)
        throw InputError("the input '{}' has a negative size", input);
      if (!known.contains(expression)) {
        known.emplace(expression, size.contains("as_int") ? Dim(size.at("as_int").get<int64_t>())
                                  : is_symbol(expression)
                                      ? Dim::symbol(expression)
                                      : derived(expression, fmt::format("{}_{}", input, dims.size())));
      }
      dims.push_back(known.at(expression));
    }
  }
  for (const auto& [symbol, range] : model.at("range_constraints").items()) state_range(symbol, range);
  for (const Json& guard : model.value("guards_code", Json::array())) state_guard(guard);
}

/// torch.export lets a dimension be a * symbol + b.
Dim SizeNames::derived(const std::string& expression, const std::string& own_name) {
  const std::vector<std::string> symbols = symbols_of(expression);
  const auto at = [&](int64_t size) {
    return static_cast<int64_t>(
        std::clamp<double>(value_of(expression, {{symbols[0], size}}).value_or(0), INT32_MIN, INT32_MAX));
  };
  if (symbols.size() != 1 || at(1) <= at(0) || at(1000) != at(0) + 1000 * (at(1) - at(0))) {
    if (value_of(expression, symbols_))
      statements_.push_back(fmt::format("({} == {})", own_name, expression));
    return Dim::symbol(own_name);
  }
  const Root own{own_name, at(1) - at(0), at(0)};
  const std::string& symbol = symbols[0];
  if (symbols_.contains(symbol)) {
    statements_.push_back(
        own.shift >= 0 ? fmt::format("{}={}*{}+{}", own_name, own.factor, symbol, own.shift)
                       : fmt::format("({} == {} * {} - {})", own_name, own.factor, symbol, -own.shift));
  } else if (const auto [root, is_new] = roots_.emplace(symbol, own); is_new) {
    statements_.push_back(fmt::format("(({} - {}) % {} == 0)", own_name, own.shift, own.factor));
  } else {
    statements_.push_back(fmt::format("(({} - {}) * {} == ({} - {}) * {})", own_name, own.shift,
                                      root->second.factor, root->second.dimension, root->second.shift,
                                      own.factor));
  }
  return Dim::symbol(own_name);
}

void SizeNames::state_range(const std::string& symbol, const Json& range) {
  if (!symbols_.contains(symbol) && !roots_.contains(symbol)) return;
  const Root root = roots_.contains(symbol) ? roots_.at(symbol) : Root{symbol, 1, 0};
  for (const auto& [field, sign] : {std::pair("min_val", '>'), {"max_val", '<'}}) {
    const Wide bound = range.at(field).is_null()
                           ? 0
                           : static_cast<Wide>(range.at(field).get<int64_t>()) * root.factor + root.shift;
    if (bound > (sign == '>' ? 1 : 0) && bound <= INT32_MAX)
      statements_.push_back(fmt::format("{}{}={}", root.dimension, sign, static_cast<int64_t>(bound)));
  }
}

/// One that is about anything but the inputs' sizes is left out, which only makes a proof say more.
void SizeNames::state_guard(const std::string& code) {
  static const std::regex size_of(R"(L\['(\w+)'\]\.size\(\)\[(\d{1,2})\])");
  if (code.size() > kLongestExpression) return;
  std::string guard = "(";
  std::string rest = code;
  Sizes named;
  for (std::smatch found; std::regex_search(rest, found, size_of); rest = found.suffix()) {
    const size_t axis = std::stoul(found[2]);
    if (!dims_.contains(found[1]) || axis >= dims_.at(found[1]).size()) return;
    const std::string name = to_string(dims_.at(found[1])[axis]);
    guard += found.prefix().str() + name;
    named[name] = 1;
  }
  guard += rest + ")";
  // Two sizes that share a symbol are equal anyway.
  static const std::regex tautology(R"(\((\w+) == \1\))");
  if (value_of(guard, named) && !std::regex_match(guard, tautology)) statements_.push_back(guard);
}

}  // namespace passproof::pt2
