// A graph as a module that calls PyTorch's operators.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/support/error.h"
#include "core/support/strings.h"
#include "dialects/aten/files/archive.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/custom.h"
#include "dialects/aten/ops/schema.h"

namespace passproof {
namespace {

using aten::Kind;
using pt2::Json;

constexpr int64_t kMostSpelledElements = 512;

constexpr std::string_view kRegisteredOperator = R"(

def registered(namespace, name, overload):
    found = getattr(getattr(getattr(torch.ops, namespace), name), overload)
    if not isinstance(found, torch._ops.OpOverload):
        raise TypeError(f"{namespace}.{name}.{overload} is no operator")
    return found


def present(results):
    return [one for one in torch.utils._pytree.tree_leaves(results) if one is not None]
)";

std::string python_string(const std::string& text) {
  return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string python_number(const Tensor& tensor, int64_t at = 0) {
  if (tensor.dtype() == DType::Bool) return tensor.index(at) != 0 ? "True" : "False";
  if (!is_float(tensor.dtype())) return fmt::format("{}", tensor.integer(at));
  const double value = tensor.real(at);
  if (!std::isfinite(value)) return std::isnan(value) ? "torch.nan" : value > 0 ? "torch.inf" : "-torch.inf";
  // Python reads a double, and PyTorch rounds that again.
  const std::string brief = fmt::format("{}", static_cast<float>(round_to(DType::F32, value)));
  const bool survives = round_to(tensor.dtype(), std::strtod(brief.c_str(), nullptr)) == value;
  const std::string text = survives ? brief : fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string nested_list(const Tensor& tensor, int axis, int64_t& next) {
  if (axis == tensor.rank()) return python_number(tensor, next++);
  std::vector<std::string> items(tensor.shape()[axis]);
  for (std::string& item : items) item = nested_list(tensor, axis + 1, next);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

bool is_in_identifier(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::string checked_path(const std::string& name) {
  if (!std::ranges::all_of(name, [](char letter) { return is_in_identifier(letter) || letter == '.'; }))
    throw Unsupported("'{}' is no name in PyTorch", name);
  return name;
}

/// What the schema demands, although it changes no value.
std::string_view immaterial_arguments(const Node& node) {
  if (node.op == "iota") return "device=torch.device(\"cpu\"), requires_grad=False";
  if (node.op == "to.device") return "device=torch.device(\"cpu\")";
  return node.def != nullptr && node.op.starts_with("_assert") ? "assert_msg=\"\"" : "";
}

/// What a graph and its bodies share.
struct Module {
  std::set<std::string> taken{"bfloat16"};
  std::string state;
  std::set<std::string> imports;
  bool calls_an_unknown_operator = false;
};

class ModuleWriter {
 public:
  ModuleWriter(const Graph& graph, Module& module)
      : graph_(graph), module_(module), names_(graph.values.size()) {}

  std::string write() {
    std::vector<std::string> parameters{"self"};
    for (const Input& input : graph_.inputs) parameters.push_back(name(input.value));
    const std::string body = statements(2);
    const std::string returned = returned_values();
    return fmt::format(
        "aten = torch.ops.aten\n{}\n\nclass Model(torch.nn.Module):\n{}    def forward({}):\n{}        "
        "return "
        "[{}]\n",
        join(module_.imports, "") + std::string(module_.calls_an_unknown_operator ? kRegisteredOperator : ""),
        module_.state.empty()
            ? ""
            : "    def __init__(self):\n        super().__init__()\n" + module_.state + "\n",
        fmt::join(parameters, ", "), body, returned);
  }

 private:
  std::string statements(size_t depth) {
    std::string text;
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      const Node& node = graph_.nodes[id];
      if (!node.is_operator()) continue;
      const bool has_bodies = node.is(prim::If) || node.is(prim::Loop) || node.is(prim::Scan);
      if ((!aten::is_aten(node) && !has_bodies) || !node.control.empty() || node.scratch_count > 0)
        throw Unsupported("{} is not PyTorch's", describe(graph_, id));
      const std::string expression = has_bodies                    ? control_flow(node, depth, text)
                                     : aten::custom::is_call(node) ? custom_call(node)
                                                                   : call(node);
      text += fmt::format("{:{}}{}{}\n", "", 4 * depth, targets(node), expression);
    }
    return text;
  }

  std::string returned_values() {
    return join(graph_.outputs, ", ", [&](const Output& output) { return tensor(output.value); });
  }

  /// Appends the bodies to `text`, as functions. A Loop's condition is its first state.
  std::string control_flow(const Node& node, size_t depth, std::string& text) {
    const bool is_loop = node.is(prim::Loop);
    std::vector<std::string> functions;
    for (const Body& body : node.bodies) {
      ModuleWriter inner(*body.graph, module_);
      const std::string parameters = join(std::span(body.graph->inputs).subspan(is_loop ? 1 : 0), ", ",
                                          [&](const Input& input) { return inner.name(input.value); });
      const std::string lines = inner.statements(depth + 1);
      text += fmt::format("{0:{1}}def {2}({3}):\n{4}{0:{1}}    return ({5},)\n", "", 4 * depth,
                          functions.emplace_back(fmt::format("body_{}_", module_.taken.size())), parameters,
                          lines, inner.returned_values());
      module_.taken.insert(functions.back());
    }
    const auto operands = [&](int64_t first, int64_t end) {
      return "(" +
             join(std::span(node.operands).subspan(first, end - first), "",
                  [&](ValueId operand) { return tensor(operand) + ", "; }) +
             ")";
    };
    const int64_t own = std::ssize(node.operands) - node.capture_count;
    const std::string captures = operands(own, std::ssize(node.operands));
    if (node.is(prim::If))
      return fmt::format("torch.ops.higher_order.cond({}, {}, {}, {})", number(node.operands[0]),
                         functions[1], functions[0], captures);
    if (is_loop && node.operands[0] == kNone && node.operands[1] != kNone &&
        std::ssize(node.results) == own - 2)
      return fmt::format(
          "torch.ops.higher_order.while_loop(lambda goes_on, *_: goes_on.clone(), {}, {}, {})[1:]",
          functions[0], operands(1, own), captures);
    if (is_loop || node.attributes.size() > 1) throw Unsupported("this {} is not PyTorch's", node.op);
    const int64_t states = own - *node.attribute<int64_t>("num_scan_inputs");
    return fmt::format("torch.ops.higher_order.scan({}, list({}), list({}), {})", functions[0],
                       operands(0, states), operands(states, own), captures);
  }

  static std::string custom_constant(const Attribute& constant) {
    int64_t next = 0;
    if (const auto* tensor = std::get_if<Tensor>(&constant)) return nested_list(*tensor, 0, next);
    const auto* text = std::get_if<std::string>(&constant);
    if (text == nullptr)
      return literal(constant,
                     std::holds_alternative<std::vector<int64_t>>(constant) ? Kind::Ints : Kind::Number);
    const bool is_named =
        text->starts_with("torch.") && std::ranges::all_of(text->substr(6), is_in_identifier);
    return is_named || *text == "None" ? *text : python_string(*text);
  }

  std::string custom_call(const Node& node) {
    namespace custom = aten::custom;
    if (node.attributes.contains(custom::kPlaces)) throw Unsupported("its writes have been made results");
    // By parameter, and by place if that is a list.
    std::map<std::string, std::map<int, std::string>> arguments;
    const auto add = [&](const std::string& key, std::string text) {
      const size_t dot = key.find('.');
      arguments[checked_path(key.substr(0, dot))]
               [dot == std::string::npos ? kNone : std::atoi(&key[dot + 1])] =
                   std::move(text);  // NOLINT(cert-err34-c)
    };
    for (const auto& [key, constant] : node.attributes) {
      if (node.def->parsed->parameter(key) == nullptr) add(key, custom_constant(constant));
    }
    const custom::Strings numbers = custom::strings_of(node, custom::kNumbers);
    for (const std::string& key : custom::strings_of(node, custom::kOperands)) {
      const ValueId operand = custom::operand_called(node, key);
      add(key, std::ranges::count(numbers, key) > 0 ? number(operand) : tensor(operand));
    }
    const std::string given = join(arguments, ", ", [](const auto& entry) {
      const std::string items = join(entry.second, ", ", [](const auto& item) { return item.second; });
      return fmt::format(entry.second.contains(kNone) ? fmt::runtime("{}={}") : fmt::runtime("{}=[{}]"),
                         entry.first, items);
    });
    std::string name = custom::call_of(node).op;
    name.replace(std::min(name.find("::"), name.size()), 2, ".");
    return fmt::format("present({}({}))", operator_in_python(name, false), given);
  }

  /// Letters and then a digit make no keyword, and no attribute of a module.
  const std::string& name(ValueId value) {
    if (!names_[value].empty()) return names_[value];
    std::string word = graph_.values[value].name;
    std::ranges::replace_if(word, [](char letter) { return !is_in_identifier(letter); }, '_');
    if (word.empty() || std::isalpha(static_cast<unsigned char>(word[0])) == 0) word.insert(0, "t");
    const bool is_safe =
        word.size() == 1 ? word != "T" : std::isdigit(static_cast<unsigned char>(word.back())) != 0;
    std::string unique = is_safe ? word : word + "0";
    for (int number = 1; !module_.taken.insert(unique).second; ++number)
      unique = word + std::to_string(number);
    return names_[value] = unique;
  }

  std::string tensor(ValueId value) {
    const Node& producer = graph_.producer(value);
    if (!producer.is_constant()) return name(value);
    if (names_[value].empty()) {
      const std::string made = torch_tensor(producer.payload());
      module_.state += fmt::format(is_float(producer.payload().dtype())
                                       ? fmt::runtime("        self.{} = torch.nn.Parameter({})\n")
                                       : fmt::runtime("        self.{} = torch.nn.Buffer({})\n"),
                                   name(value), made);
    }
    return "self." + name(value);
  }

  std::string number(ValueId value) {
    const Node& producer = graph_.producer(value);
    int64_t next = 0;
    return producer.is_constant() ? nested_list(producer.payload(), 0, next) : name(value);
  }

  std::string targets(const Node& node) {
    const aten::Operator* entry = aten::operator_of(node);
    std::vector<std::string> names;
    names.reserve(node.results.size());
    for (const ValueId result : node.results) names.push_back(name(result));
    const auto* mask = node.attribute<std::vector<int64_t>>("output_mask");
    for (size_t place = 0; entry != nullptr && mask != nullptr && place < mask->size(); ++place) {
      if ((*mask)[place] == 0 && place <= names.size())
        names.insert(names.begin() + static_cast<int64_t>(place), "_");
    }
    const std::string all = join(names, ", ");
    const bool has_more = node.op.starts_with("_low_memory") ||
                          (entry != nullptr && entry->result_count > std::ssize(node.results));
    const bool is_list = entry != nullptr ? entry->result_count == kNone : node.def != nullptr;
    return all.empty() ? "" : has_more ? all + ", *_ = " : is_list ? "[" + all + "] = " : all + " = ";
  }

  static std::string literal(const Attribute& attribute, Kind kind) {
    int64_t next = 0;
    switch (kind) {
      case Kind::Bool:
        return std::get<int64_t>(attribute) != 0 ? "True" : "False";
      case Kind::Ints:
      case Kind::Sizes:
        return fmt::format("[{}]", fmt::join(std::get<std::vector<int64_t>>(attribute), ", "));
      case Kind::Reals:
        return nested_list(std::get<Tensor>(attribute), 0, next);
      case Kind::DType:
        return torch_dtype(dtype_numbered(std::get<int64_t>(attribute)));
      case Kind::String:
        return python_string(std::get<std::string>(attribute));
      case Kind::Format: {
        const std::string format = checked_path(std::get<std::string>(attribute));
        return "torch." + format + (format.starts_with("channels") ? "" : "_format");
      }
      default:
        return python_number(number_of(attribute));
    }
  }

  /// Empty if it is not given.
  std::string argument(const Node& node, const Parameter& parameter) {
    if (parameter.is_list_of_tensors()) {
      const auto* places = node.attribute<std::vector<int64_t>>(parameter.name);
      std::vector<std::string> items;
      for (int slot = parameter.slot; slot < std::ssize(node.operands); ++slot) {
        if (places != nullptr) items.resize(places->at(slot - parameter.slot), "None");
        items.push_back(node.domain == "python" ? number(node.operands[slot]) : tensor(node.operands[slot]));
      }
      return fmt::format("[{}]", fmt::join(items, ", "));
    }
    if (const ValueId operand = operand_named(node, parameter.name); operand != kNone) {
      const auto* numbers = node.attribute<std::vector<std::string>>(aten::kNumbers);
      const bool is_tensor = parameter.kind == Kind::Tensor &&
                             (numbers == nullptr || std::ranges::count(*numbers, parameter.name) == 0);
      return is_tensor ? tensor(operand) : number(operand);
    }
    const auto found = node.attributes.find(parameter.name);
    if (parameter.name == aten::kGarbageNumber) return "";
    if (found != node.attributes.end() && parameter.name == "output_mask")
      return custom_constant(
          Tensor::list(std::get<std::vector<int64_t>>(found->second)).converted(DType::Bool));
    if (found != node.attributes.end()) return literal(found->second, parameter.kind);
    return parameter.fallback || parameter.kind == Kind::DType || parameter.kind == Kind::Format ? ""
                                                                                                 : "None";
  }

  /// An argument of an unknown operator, as the archive had it.
  std::string foreign_argument(const Node& node, const Json& argument) {
    const auto each = [&](const Json& item) { return foreign_argument(node, item); };
    if (argument.is_array()) return "[" + join(argument, ", ", each) + "]";
    if (argument.is_boolean()) return argument.get<bool>() ? "True" : "False";
    if (!argument.is_object()) return argument.dump(-1, ' ', true);
    const auto [kind, value] = pt2::variant_of(argument);
    if (kind == "name") return tensor(node.operands.at(value));
    if (kind == "as_name") return number(node.operands.at(value));
    if (kind == "as_none") return "None";
    if (kind == "as_scalar_type") return torch_dtype(pt2::dtype_in_schema(value).value_or(DType::Unknown));
    if (kind == "as_float" && value.is_string()) return "float(" + each(value) + ")";
    if (kind == "as_device") return "torch.device(" + each(value.at("type")) + ")";
    if (kind == "as_graph" || kind == "as_layout" || kind == "as_memory_format")
      throw Unsupported("an argument of {} cannot be written", node.op);
    return each(value);
  }

  std::string python_call(const Node& node, const std::vector<std::string>& arguments) {
    static const std::map<std::string_view, std::string_view> signs{
        {"add", "+"}, {"sub", "-"}, {"mul", "*"},  {"truediv", "/"}, {"floordiv", "//"},
        {"mod", "%"}, {"eq", "=="}, {"ne", "!="},  {"lt", "<"},      {"le", "<="},
        {"gt", ">"},  {"ge", ">="}, {"and_", "&"}, {"or_", "|"}};
    if (node.op == "list") return arguments.at(0);
    if (signs.contains(node.op))
      return fmt::format("{} {} {}", arguments.at(0), signs.at(node.op), arguments.at(1));
    const std::string function = node.op.starts_with("sym_") ? "torch." + node.op
                                 : node.op == "neg"          ? "-"
                                 : node.op == "pow"          ? node.op
                                                             : "__import__(\"math\")." + node.op;
    return fmt::format("{}({})", function, fmt::join(arguments, ", "));
  }

  std::string call(const Node& node) {
    const aten::Operator* entry = aten::operator_of(node);
    std::vector<std::string> arguments;
    bool needs_keywords = false;
    for (const Parameter& parameter : entry == nullptr ? std::vector<Parameter>() : entry->parameters) {
      const std::string text = argument(node, parameter);
      needs_keywords = needs_keywords || (node.domain != "python" && !arguments.empty() &&
                                          (parameter.kind > Kind::Indices || parameter.is_optional));
      if (!text.empty()) arguments.push_back(needs_keywords ? parameter.name + "=" + text : text);
    }
    if (entry == nullptr) {
      const auto* stored = node.attribute<std::string>("arguments");
      const Json given = Json::parse(stored == nullptr ? "" : *stored, nullptr, false);
      if (!given.is_array() || node.domain == "python")
        throw Unsupported("the arguments of {} are not known", node.op);
      for (const Json& pair : given)
        arguments.push_back(checked_path(pair.at(0)) + "=" + foreign_argument(node, pair.at(1)));
    }
    if (node.domain == "python") return python_call(node, arguments);
    if (node.is(Op("torch::with_strides"))) {
      if (!node.attributes.contains("stride")) throw Unsupported("the strides of an input are not known");
      return fmt::format("{0}.new_empty_strided({0}.shape, {1}).copy_({0})", arguments[0], arguments[1]);
    }
    if (!immaterial_arguments(node).empty()) arguments.emplace_back(immaterial_arguments(node));
    const std::string name = node.domain == "torch" ? node.op : node.domain + "." + node.op;
    return fmt::format("{}({})", operator_in_python(name, node.def != nullptr), fmt::join(arguments, ", "));
  }

  /// A name comes from a file, and an attribute of `torch.ops` may be any function.
  std::string operator_in_python(const std::string& name, bool is_known) {
    checked_path(name);
    std::vector<std::string_view> parts = split(name, '.');
    if (parts.size() == 2) parts.emplace_back("default");
    if (parts.size() != 3 || parts[0].starts_with("__") || parts[2].starts_with("__"))
      throw Unsupported("'{}' is not of the form NAMESPACE.NAME.OVERLOAD", name);
    if (parts[0] == "quantized_decomposed")
      module_.imports.insert("import torch.ao.quantization.fx._decomposed\n");
    if (parts[0] == "_c10d_functional")
      module_.imports.insert("import torch.distributed._functional_collectives\n");
    if (is_known) return (parts[0] == "aten" ? "" : "torch.ops.") + join(parts, ".");
    module_.calls_an_unknown_operator = true;
    return fmt::format(R"(registered("{}", "{}", "{}"))", parts[0], parts[1], parts[2]);
  }

  const Graph& graph_;
  Module& module_;
  std::vector<std::string> names_;
};

}  // namespace

std::string torch_dtype(DType dtype) {
  if (aten::is_float8(dtype)) return fmt::format("torch.float8_{}", to_string(dtype).substr(2));
  if (!is_computable(dtype) || is_narrow(dtype))
    throw Unsupported("PyTorch's operators are not modelled on {}", to_string(dtype));
  return fmt::format("torch.{}", dtype == DType::Bool   ? "bool"
                                 : dtype == DType::BF16 ? "bfloat16"
                                                        : numpy_name(dtype));
}

std::string torch_tensor(const Tensor& tensor) {
  const std::string dtype = torch_dtype(tensor.dtype());
  const std::string shape = fmt::format("[{}]", fmt::join(tensor.shape(), ", "));
  if (tensor.size() == 0) return fmt::format("torch.zeros({}, dtype={})", shape, dtype);
  if (tensor.size() > kMostSpelledElements) {
    const std::span bytes(reinterpret_cast<const unsigned char*>(tensor.bytes().data()),
                          tensor.bytes().size());
    return fmt::format("torch.frombuffer(bytearray.fromhex(\"{:02x}\"), dtype={}).reshape({}).clone()",
                       fmt::join(bytes, ""), dtype, shape);
  }
  int64_t next = 0;
  const bool is_default =
      tensor.dtype() == DType::F32 || tensor.dtype() == DType::I64 || tensor.dtype() == DType::Bool;
  return fmt::format("torch.tensor({}{})", nested_list(tensor, 0, next),
                     is_default ? "" : ", dtype=" + dtype);
}

std::string torch_module(const Graph& graph) try {
  Module module;
  return ModuleWriter(graph, module).write();
} catch (const nlohmann::json::exception& error) {
  throw Unsupported("the arguments of an unknown operator are damaged: {}", error.what());
} catch (const std::out_of_range&) {
  throw Unsupported("an operator lacks an argument");
}

}  // namespace passproof
