#include "dialects/aten/files/signature.h"

#include <algorithm>
#include <regex>

#include "core/support/error.h"
#include "core/support/limits.h"

namespace passproof::pt2 {
namespace {

/// PyTorch records this as the least of a size, since it traces 0 and 1 apart, and then runs those too.
constexpr int64_t kUncheckedLeastSize = 2;

Calling::Item item_of(const Json& argument, std::string name) {
  const auto [kind, value] = variant_of(argument);
  if (kind == "as_tensor") return {std::move(name)};
  if (kind.starts_with("as_sym_") && value.contains("as_name")) return {std::move(name), "a number"};
  const Json& constant = value.is_object() && value.size() == 1 ? value.front() : value;
  return {"", kind == "as_none" ? "None" : constant.dump(-1, ' ', false, Json::error_handler_t::replace)};
}

/// Walks a tree as torch.utils._pytree writes it, whose leaves are `items`, in order.
struct TreeReader {
  std::span<const Calling::Item> items;
  std::map<std::string, Calling::Item>& places;
  std::map<std::string, std::string>& sources;
  std::map<std::string, std::string>& keys_by_name;

  static Json keys_of(const Json& tree) {
    const Json& context = tree.at("context");
    return context.is_string() ? Json::parse(context.get<std::string>(), nullptr, false) : Json();
  }

  static std::string subscript(const Json& key) {
    return key.is_string() ? "'" + key.get<std::string>() + "'" : key.dump();
  }

  /// `names` are those that guards may use for it.
  void read(const Json& tree, const std::string& place, const std::vector<std::string>& names,
            int depth = 0) {
    limits().nesting.enforce(depth);
    if (tree.at("type").is_null()) {
      if (items.empty()) throw InputError("its trees do not fit its inputs and outputs");
      for (const std::string& name : names) sources.emplace(name, items.front().name);
      places[place] = items.front();
      items = items.subspan(1);
      return;
    }
    const std::string type = tree.at("type");
    const Json& children = tree.at("children_spec");
    const Json keys = keys_of(tree);
    const bool has_keys = keys.is_array() && keys.size() == children.size();
    // Only a plain dict equals one with its keys in another order.
    const bool is_dict = has_keys && type == "builtins.dict";
    const bool is_plain = is_dict || keys.is_null();
    places[place] = {"", fmt::format("a {}{} of {}", type.substr(type.rfind('.') + 1),
                                     is_plain ? "" : " " + tree.at("context").dump(), children.size())};
    for (size_t i = 0; i < children.size(); ++i) {
      if (has_keys && keys[i].is_string() && children[i].at("type").is_null() && !items.empty())
        keys_by_name[items.front().name] = keys[i];
      std::vector<std::string> inner = names;
      for (std::string& name : inner) name += "[" + subscript(has_keys ? keys[i] : Json(i)) + "]";
      read(children[i], fmt::format("{}[{}]", place, subscript(is_dict ? keys[i] : Json(i))), inner,
           depth + 1);
    }
  }
};

/// The tracer knows the items of `*rest` and of `**options` by their places in those.
std::vector<std::string> sources_of(const std::string& parameter) {
  std::vector<std::string> sources{fmt::format("L['{}']", parameter),
                                   fmt::format("L['kwargs']['{}']", parameter)};
  if (const size_t cut = parameter.rfind('_'); cut != std::string::npos)
    sources.push_back(fmt::format("L['{}'][{}]", parameter.substr(0, cut), parameter.substr(cut + 1)));
  return sources;
}

}  // namespace

ProgramSignature::ProgramSignature(const Json& model) {
  const Json& module = model.at("graph_module");
  for (const Json& spec : module.at("signature").at("input_specs")) {
    const auto [kind, fields] = variant_of(spec);
    if (kind == "user_input") arguments_.push_back(item_of(fields.at("arg"), name_in(fields.at("arg"))));
    if (kind == "constant_input") arguments_.push_back(item_of(fields.at("value"), ""));
  }
  read_trees(module);
  for (const Calling::Item& argument : arguments_)
    sources_.emplace(fmt::format("L['{}']", argument.name), argument.name);
  name_sizes(module.at("graph"));
  for (const auto& [symbol, range] : model.at("range_constraints").items()) state_range(symbol, range);
  for (const Json& guard : model.value("guards_code", Json::array())) state_guard(guard);
}

void ProgramSignature::read_trees(const Json& module) {
  if (module.value("module_call_graph", Json::array()).empty()) return;
  const Json& signature = module.at("module_call_graph").at(0).at("signature");
  const auto tree_of = [&](const char* key) {
    return parsed_json(signature.at(key).get<std::string>(), key).at(1);
  };
  const Json groups = tree_of("in_spec").at("children_spec");
  const Json parameters = signature.value("forward_arg_names", Json());
  const Json keywords = TreeReader::keys_of(groups.at(1));
  TreeReader reader{arguments_, calling_.arguments, sources_, calling_.keys};
  for (size_t i = 0; i < groups.at(0).at("children_spec").size(); ++i) {
    reader.read(
        groups[0]["children_spec"][i], fmt::format("argument {}", i),
        i < parameters.size() ? sources_of(parameters[i]) : std::vector{fmt::format("L['args'][{}]", i)});
  }
  for (size_t i = 0; i < groups.at(1).at("children_spec").size(); ++i)
    reader.read(groups[1]["children_spec"][i], "argument " + TreeReader::subscript(keywords.at(i)),
                sources_of(keywords.at(i)));

  std::vector<Calling::Item> results;
  for (const Json& spec : module.at("signature").at("output_specs")) {
    if (!spec.contains("user_output")) continue;
    Calling::Item& result = results.emplace_back(item_of(spec.at("user_output").at("arg"), ""));
    // A constant number is an output like any other, since a pass may fold a size to one.
    if (result.what != "a tensor" && result.what != "None" && !result.what.starts_with('"'))
      result.what = "a number";
    if (result.what.starts_with("a ")) result.name = fmt::format("output_{}", results.size() - 1);
  }
  TreeReader{results, calling_.results, sources_, calling_.keys}.read(tree_of("out_spec"), "the result", {});
}

void ProgramSignature::name_sizes(const Json& graph) {
  std::vector<std::pair<std::string, const Json*>> tensors;
  for (const Calling::Item& argument : arguments_) {
    if (argument.what == "a tensor")
      tensors.emplace_back(argument.name, &graph.at("tensor_values").at(argument.name).at("sizes"));
    if (argument.what == "a number" && graph.value("sym_int_values", Json::object()).contains(argument.name))
      integers_.emplace(expression_of(graph.at("sym_int_values").at(argument.name)), argument.name);
  }
  for (const auto& [input, sizes] : tensors) {
    for (const Json& size : *sizes) {
      if (const auto expression = readable(expression_of(size)); expression && !expression->name.empty())
        symbols_.insert(expression->name);
    }
  }
  std::map<std::string, Dim> known;
  for (const auto& [input, sizes] : tensors) {
    Dims& dims = dims_[input];
    for (const Json& size : *sizes) {
      const std::string text = expression_of(size);
      if (size.contains("as_int") && size.at("as_int") < 0)
        throw InputError("the input '{}' has a negative size", input);
      if (!known.contains(text)) {
        known.emplace(text, size.contains("as_int") ? Dim(size.at("as_int").get<int64_t>())
                            : symbols_.contains(text)
                                ? Dim::symbol(text)
                                : derived(text, fmt::format("{}_{}", input, dims.size())));
      }
      dims.push_back(known.at(text));
    }
  }
}

/// torch.export lets a dimension be a * symbol + b.
Dim ProgramSignature::derived(const std::string& text, std::string own_name) {
  while (std::ranges::count(arguments_, own_name, &Calling::Item::name) > 0) own_name += '_';
  const std::optional<SizeExpression> expression = readable(text);
  const Dim size = (expression ? expression->polynomial() : std::nullopt).value_or(Dim());
  const bool is_linear =
      size.terms().size() == 1 && size.terms()[0].factors.size() == 1 && size.terms()[0].coefficient > 0;
  if (!is_linear) {
    const std::string equation = fmt::format("({} == {})", own_name, text);
    expression&& std::ranges::includes(symbols_, expression->names())
        ? state(equation, equation)
        : calling_.unread_conditions.push_back(equation);
    return Dim::symbol(own_name);
  }
  const Root own{own_name, size.terms()[0].coefficient, size.constant()};
  const std::string& symbol = size.terms()[0].factors[0]->name;
  std::string condition;
  if (symbols_.contains(symbol)) {
    condition = fmt::format("({} == {} * {} - {})", own_name, own.factor, symbol, -own.shift);
  } else if (const auto [root, is_new] = roots_.emplace(symbol, own); is_new) {
    condition = fmt::format("(({} - {}) % {} == 0)", own_name, own.shift, own.factor);
  } else {
    condition = fmt::format("(({} - {}) * {} == ({} - {}) * {})", own_name, own.shift, root->second.factor,
                            root->second.dimension, root->second.shift, own.factor);
  }
  const bool is_defined = symbols_.contains(symbol) && own.shift >= 0;
  state(is_defined ? fmt::format("{}={}*{}+{}", own_name, own.factor, symbol, own.shift) : condition,
        condition);
  return Dim::symbol(own_name);
}

void ProgramSignature::state(std::string statement, std::string condition) {
  statements_.push_back(std::move(statement));
  calling_.conditions.push_back(std::move(condition));
}

void ProgramSignature::state_range(const std::string& symbol, const Json& range) {
  const bool is_size = symbols_.contains(symbol) || roots_.contains(symbol);
  if (!is_size && !integers_.contains(symbol)) return;
  const Root root =
      roots_.contains(symbol) ? roots_.at(symbol) : Root{is_size ? symbol : integers_.at(symbol), 1, 0};
  // torch.compile, whose graphs have no trees, does guard against the smallest sizes.
  const int64_t unchecked = calling_.has_trees() ? kUncheckedLeastSize : 1;
  for (const auto& [field, sign] : {std::pair("min_val", '>'), {"max_val", '<'}}) {
    if (range.at(field).is_null()) continue;
    const Wide bound = static_cast<Wide>(range.at(field).get<int64_t>()) * root.factor + root.shift;
    if (bound <= (sign == '>' ? unchecked : 0) || bound > INT32_MAX) continue;
    const std::string statement = fmt::format("{}{}={}", root.dimension, sign, static_cast<int64_t>(bound));
    state(statement, "(" + statement + ")");
  }
}

void ProgramSignature::state_guard(const std::string& code) {
  static const std::regex source(R"(L(\[('[^']*'|\d+)\])+(\.size\(\)\[(\d{1,2})\])?)");
  std::string guard = "(";
  std::string rest = code;
  std::set<std::string> named;
  for (std::smatch found; code.size() <= kLongestExpression && std::regex_search(rest, found, source);
       rest = found.suffix()) {
    const auto input = sources_.find(found.str().substr(0, found.length() - found.length(3)));
    std::string name = found.str();
    if (input != sources_.end() && !found[3].matched && !input->second.empty() &&
        !dims_.contains(input->second))
      named.insert(name = input->second);
    if (input != sources_.end() && found[3].matched && dims_.contains(input->second) &&
        std::stoul(found[4]) < dims_.at(input->second).size())
      named.insert(name = to_string(dims_.at(input->second)[std::stoul(found[4])]));
    guard += found.prefix().str() + name;
  }
  guard += rest + ")";
  const std::optional<SizeExpression> expression = readable(guard);
  if (!expression || !std::ranges::includes(named, expression->names()))
    return calling_.unread_conditions.push_back(guard);
  // It may only repeat the size's range.
  std::string packed = guard;
  std::erase(packed, ' ');
  if (std::ranges::count(calling_.conditions, packed) > 0) return;
  // Two sizes that share a symbol are equal anyway.
  const std::vector<SizeExpression>& sides = expression->operands;
  if (expression->function != "eq" || !sides[0].polynomial() ||
      sides[0].polynomial() != sides[1].polynomial())
    state(guard, guard);
}

}  // namespace passproof::pt2
