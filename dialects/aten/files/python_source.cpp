// A graph as a module that calls PyTorch's operators.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/support/error.h"
#include "core/support/strings.h"
#include "dialects/aten/files/archive.h"
#include "dialects/aten/files/torch.h"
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

class ModuleWriter {
 public:
  explicit ModuleWriter(const Graph& graph) : graph_(graph), names_(graph.values.size()) {}

  std::string write() {
    std::vector<std::string> parameters{"self"};
    for (const Input& input : graph_.inputs) parameters.push_back(name(input.value));
    std::string body;
    for (NodeId id = 0; id < graph_.node_count(); ++id) {
      const Node& node = graph_.nodes[id];
      if (!node.is_operator()) continue;
      if (!aten::is_aten(node) || !node.control.empty() || node.scratch_count > 0)
        throw Unsupported("{} is not PyTorch's", describe(graph_, id));
      const std::string expression = call(node);
      body += fmt::format("        {}{}\n", targets(node), expression);
    }
    const std::string returned =
        join(graph_.outputs, ", ", [&](const Output& output) { return tensor(output.value); });
    return fmt::format(
        "aten = torch.ops.aten\n{}\n\nclass Model(torch.nn.Module):\n{}    def forward({}):\n{}        "
        "return "
        "[{}]\n",
        calls_an_unknown_operator_ ? kRegisteredOperator : "",
        state_.empty() ? "" : "    def __init__(self):\n        super().__init__()\n" + state_ + "\n",
        fmt::join(parameters, ", "), body, returned);
  }

 private:
  /// Letters and then a digit make no keyword, and no attribute of a module.
  const std::string& name(ValueId value) {
    if (!names_[value].empty()) return names_[value];
    std::string word = graph_.values[value].name;
    std::ranges::replace_if(word, [](char letter) { return !is_in_identifier(letter); }, '_');
    if (word.empty() || std::isalpha(static_cast<unsigned char>(word[0])) == 0) word.insert(0, "t");
    const bool is_safe =
        word.size() == 1 ? word != "T" : std::isdigit(static_cast<unsigned char>(word.back())) != 0;
    std::string unique = is_safe ? word : word + "0";
    for (int number = 1; !taken_.insert(unique).second; ++number) unique = word + std::to_string(number);
    return names_[value] = unique;
  }

  std::string tensor(ValueId value) {
    const Node& producer = graph_.producer(value);
    if (!producer.is_constant()) return name(value);
    if (names_[value].empty()) {
      const std::string made = torch_tensor(producer.payload());
      state_ += fmt::format(is_float(producer.payload().dtype())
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
    const std::string all = join(node.results, ", ", [&](ValueId result) { return name(result); });
    const bool has_more = node.op.starts_with("_low_memory") ||
                          (entry != nullptr && entry->result_count > std::ssize(node.results));
    const bool is_list = entry != nullptr && entry->result_count == kNone;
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
    return fmt::format("{}({})", operator_in_python(node), fmt::join(arguments, ", "));
  }

  /// A name comes from a file, and an attribute of `torch.ops` may be any function.
  std::string operator_in_python(const Node& node) {
    const std::string name = checked_path(node.domain == "torch" ? node.op : node.domain + "." + node.op);
    std::vector<std::string_view> parts = split(name, '.');
    if (parts.size() == 2) parts.emplace_back("default");
    if (parts.size() != 3 || parts[0].starts_with("__") || parts[2].starts_with("__"))
      throw Unsupported("'{}' is not of the form NAMESPACE.NAME.OVERLOAD", name);
    if (node.def != nullptr) return (node.domain == "aten" ? "" : "torch.ops.") + join(parts, ".");
    calls_an_unknown_operator_ = true;
    return fmt::format(R"(registered("{}", "{}", "{}"))", parts[0], parts[1], parts[2]);
  }

  const Graph& graph_;
  std::vector<std::string> names_;
  std::set<std::string> taken_{"bfloat16"};
  std::string state_;
  bool calls_an_unknown_operator_ = false;
};

}  // namespace

std::string torch_dtype(DType dtype) {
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
  return ModuleWriter(graph).write();
} catch (const nlohmann::json::exception& error) {
  throw Unsupported("the arguments of an unknown operator are damaged: {}", error.what());
} catch (const std::out_of_range&) {
  throw Unsupported("an operator lacks an argument");
}

}  // namespace passproof
