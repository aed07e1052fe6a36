// The graph of a .pt2 archive.
#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/eval/infer.h"
#include "core/eval/validate.h"
#include "core/ir/edit.h"
#include "core/ir/queries.h"
#include "core/support/error.h"
#include "core/support/files.h"
#include "core/support/limits.h"
#include "core/support/strings.h"
#include "dialects/aten/files/archive.h"
#include "dialects/aten/files/control_flow.h"
#include "dialects/aten/files/signature.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/memory.h"
#include "dialects/aten/ops/schema.h"

namespace passproof {
namespace {

using aten::Kind;
using pt2::Json;
using pt2::name_in;
using pt2::number_in;
using pt2::variant_of;

/// Calls `visit` on each string that names a value in an argument.
template <class Document, class Visit>
void for_each_name(Document& argument, const Visit& visit) {
  if (!argument.is_structured() || argument.contains("as_graph")) return;
  for (auto item = argument.begin(); item != argument.end(); ++item) {
    const bool is_name =
        argument.is_object() && (item.key() == "name" || item.key() == "as_name") && item->is_string();
    is_name ? visit(*item) : for_each_name(*item, visit);
  }
}

/// PyTorch has second names for some operators, with the same overloads and parameters.
std::string first_name(std::string_view name) {
  static const std::map<std::string_view, std::string_view> kSynonyms{
      {"absolute", "abs"},     {"arccos", "acos"},
      {"arccosh", "acosh"},    {"arcsin", "asin"},
      {"arcsinh", "asinh"},    {"arctan", "atan"},
      {"arctan2", "atan2"},    {"arctanh", "atanh"},
      {"clip", "clamp"},       {"concatenate", "cat"},
      {"divide", "div"},       {"fix", "trunc"},
      {"greater", "gt"},       {"greater_equal", "ge"},
      {"less", "lt"},          {"less_equal", "le"},
      {"moveaxis", "movedim"}, {"multiply", "mul"},
      {"negative", "neg"},     {"not_equal", "ne"},
      {"special_erf", "erf"},  {"special_expit", "sigmoid"},
      {"subtract", "sub"},     {"swapdims", "transpose.int"}};
  std::string_view packet = packet_of(name);
  if (packet.ends_with('_') && !packet.starts_with("swap")) packet.remove_suffix(1);
  const auto found = kSynonyms.find(packet);
  return found == kSynonyms.end() ? std::string(name)
                                  : fmt::format("{}{}", found->second, name.substr(packet.size()));
}

/// "aten::add.Tensor" for "torch.ops.aten.add.Tensor".
std::string operator_name(std::string_view target) {
  if (target.ends_with(".default")) target.remove_suffix(8);
  for (const auto& [prefix, domain] : {std::pair<std::string_view, const char*>("torch.ops.aten.", "aten::"),
                                       {"torch.ops.prims.", "prims::"},
                                       {"torch.ops.", "torch::"},
                                       {"_operator.", "python::"},
                                       {"math.", "python::"},
                                       {"torch.sym_", "python::sym_"}}) {
    if (target.starts_with(prefix)) return domain + first_name(target.substr(prefix.size()));
  }
  return "torch::" + std::string(target);
}

/// Such an operator writes although its name does not end in an underscore.
bool writes_unannounced(const Json& call) {
  static const std::array parts{"_fused_", "fused_moving",     "_inplace", "_helper",
                                "_amp_",   "rrelu_with_noise", "set_data", "copy_to",
                                "fbgemm_", "resize",           "_update"};
  const std::string target = call.at("target");
  const auto is_in = [&](std::string_view part) { return target.find(part) != std::string::npos; };
  // Tensors that can only be passed by keyword are where the results go.
  const auto is_written = [](const Json& input) {
    return variant_of(input.at("arg")).first.starts_with("as_tensor") &&
           (input.at("name") == "running_mean" ||
            (input.contains("kind") && input.at("kind") == pt2::kKeywordArgument));
  };
  return std::ranges::any_of(parts, is_in) || std::ranges::any_of(call.at("inputs"), is_written);
}

/// "encoder.fc, at model.py:12: return self.fc(x)", as far as the call records that.
std::string source_of(const Json& call) {
  const Json notes = call.value("metadata", Json::object());
  // Entries of KEY,PATH,CLASS, the innermost last.
  const std::string modules = notes.value("nn_module_stack", "");
  const size_t path = modules.find(',', modules.rfind(';') + 1) + 1;
  std::string source = path == 0 ? "" : modules.substr(path, modules.find(',', path) - path);
  const std::string trace = notes.value("stack_trace", "");
  const std::vector<std::string_view> lines = split(trace, '\n');
  for (size_t i = lines.size(); i-- > 1;) {
    const std::vector<std::string_view> parts = split(lines[i - 1], '"');
    if (parts.size() != 3 || !parts[2].starts_with(", line ") ||
        parts[1].find("/torch/") != std::string_view::npos)
      continue;
    const std::string_view code = lines[i].substr(std::min(lines[i].find_first_not_of(' '), lines[i].size()));
    return fmt::format("{}at {}:{}{}{}", source.empty() ? "" : source + ", ",
                       Path(parts[1]).filename().string(), parts[2].substr(7, parts[2].find(',', 7) - 7),
                       code.starts_with("File ") ? "" : ": ", code.starts_with("File ") ? "" : code);
  }
  return source;
}

class ProgramReader {
 public:
  /// `written` names the parameters and buffers that become inputs. Without it, all do.
  ProgramReader(const pt2::Archive& archive, const std::set<std::string>* written)
      : archive_(archive), module_(archive.model().at("graph_module")), written_(written) {
    read_inputs();
    read_nodes(module_.at("graph"));
    read_outputs();
    check_asserted_types();
    graph_.sources = std::make_shared<const std::map<std::string, std::string>>(std::move(sources_));
  }

  Graph& graph() { return graph_; }

 private:
  ValueId value_named(const std::string& name) const {
    const auto found = values_.find(name);
    if (found == values_.end())
      throw InputError("its graph reads '{}', which nothing before that defines", name);
    return found->second;
  }

  void define(const std::string& name, ValueId value, const Json& meta) {
    if (const std::optional<std::vector<int64_t>> strides = pt2::unusual_strides(meta)) {
      value = graph_.add_value(
          aten::make_aten("torch::with_strides", {value},
                          strides->empty() ? Attributes{} : Attributes{{"stride", *strides}}),
          name + "_strided");
    }
    values_[name] = value;
  }

  void read_inputs() {
    const Json& specs = module_.at("signature").at("input_specs");
    const pt2::ProgramSignature sizes(archive_.model());
    graph_.calling = std::make_shared<const Calling>(sizes.calling());
    graph_.assumed = sizes.statements();
    std::map<std::string, std::string> state;
    for (const Json& spec : specs) {
      const auto [kind, fields] = variant_of(spec);
      if (kind == "user_input") {
        read_user_input(fields.at("arg"), sizes);
      } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
        state.emplace(fields.at(kind + "_name"), fields.at("arg").at("name"));
      } else if (kind != "constant_input") {
        throw InputError("it has an input of the kind '{}', which passproof does not read", kind);
      }
    }
    for (const auto& [name, placeholder] : state) {
      const Tensor tensor = archive_.tensor(name);
      const bool is_input = written_ == nullptr || written_->contains(name);
      if (written_ != nullptr && is_input && archive_.is_tied(name))
        throw InputError(
            "it writes to '{}', which shares its memory with another tensor; passproof does not model that",
            name);
      // Arguments and buffers are named apart.
      const bool is_taken = std::ranges::any_of(graph_.inputs, [&, &name = name](const Input& input) {
        return graph_.values[input.value].name == name;
      });
      const std::string own_name = is_taken ? "self." + name : name;
      const ValueId value =
          is_input ? graph_.add_input(own_name, Type::of(tensor)) : graph_.add_constant(tensor, own_name);
      if (is_input) graph_.inputs.back().fallback = tensor;
      define(placeholder, value, archive_.meta_of(name));
      placeholders_.emplace(name, placeholder);
    }
  }

  void read_user_input(const Json& argument, const pt2::ProgramSignature& sizes) {
    const std::string name = name_in(argument);
    if (name.empty()) return;
    if (!argument.contains("as_tensor")) {
      const DType dtype = argument.contains("as_sym_int")     ? DType::I64
                          : argument.contains("as_sym_float") ? DType::F64
                                                              : DType::Bool;
      values_[name] = graph_.add_input(name, {dtype, Dims{}});
      return;
    }
    const Json& meta = module_.at("graph").at("tensor_values").at(name);
    const std::optional<DType> dtype = pt2::dtype_in_schema(meta.at("dtype"));
    if (!dtype) throw InputError("the input '{}' is complex or of a type that passproof does not read", name);
    device_ = device_.empty() ? meta.at("device").at("type").get<std::string>() : device_;
    define(name, graph_.add_input(name, {*dtype, sizes.dims_of(name)}), meta);
  }

  ValueId value_of(const Json& argument) {
    if (const std::string name = name_in(argument); !name.empty()) return value_named(name);
    const std::optional<Attribute> number = number_in(argument);
    return number ? graph_.add_constant(number_of(*number)) : kNone;
  }

  void read_outputs() {
    const Json& specs = module_.at("signature").at("output_specs");
    std::map<ValueId, ValueId> copied_to;
    int position = 0;
    for (size_t i = 0; i < specs.size(); ++i) {
      const auto [kind, fields] = variant_of(specs[i]);
      const ValueId value = value_of(module_.at("graph").at("outputs").at(i));
      if (kind.ends_with("_mutation") && value != kNone) {
        const std::string name = fields.at(kind.substr(0, kind.rfind('_')) + "_name");
        const ValueId target = value_named(kind == "user_input_mutation" ? name : placeholders_.at(name));
        // The module of such a program returns the input itself where it returns what was written there.
        copied_to[value] = graph_.add_value(aten::make_aten("copy_", {target, value}));
      } else if (kind == "user_output") {
        const std::string name = fields.value("name", fmt::format("output_{}", position++));
        if (value != kNone)
          graph_.outputs.push_back({copied_to.contains(value) ? copied_to.at(value) : value, name});
      } else {
        throw InputError("it has an output of the kind '{}', which passproof does not read", kind);
      }
    }
  }

  void read_nodes(const Json& graph) {
    const auto note = [&](const Json& name) { read_.insert(name.get<std::string>()); };
    for_each_name(graph.at("outputs"), note);
    for (const Json& call : graph.at("nodes")) {
      for (const Json& input : call.at("inputs")) for_each_name(input.at("arg"), note);
    }
    for (const Json& call : graph.at("nodes")) {
      limits().nodes.enforce(graph_.node_count());
      std::vector<std::string> results;
      for_each_name(call.at("outputs"), [&](const Json& name) { results.push_back(name); });
      if (!read_region(call, results) && !only_restates(call, graph))
        read_call(call, graph, std::move(results));
    }
  }

  /// Whether gradients are on changes no value, and neither does an autocast that is off.
  /// So such a region is read as its body alone. False for any other call.
  bool read_region(const Json& call, const std::vector<std::string>& results) {
    const Json& inputs = call.at("inputs");
    const bool is_autocast = call.at("target") == "torch.ops.higher_order.wrap_with_autocast";
    if (is_autocast ? inputs.at(2).at("arg").value("as_bool", true)
                    : call.at("target") != "torch.ops.higher_order.wrap_with_set_grad_enabled")
      return false;
    const size_t place = is_autocast ? 4 : 1;
    const Json& body = inputs.at(place).at("arg").at("as_graph").at("graph");
    std::map<std::string, ValueId> scope;
    for (size_t i = 0; i < body.at("inputs").size(); ++i)
      scope[name_in(body.at("inputs")[i])] = value_of(inputs.at(place + 1 + i).at("arg"));
    values_.swap(scope);
    read_nodes(body);
    for (size_t i = 0; i < results.size(); ++i) scope[results[i]] = value_of(body.at("outputs").at(i));
    values_.swap(scope);
    return true;
  }

  /// A pass may leave the recorded types stale, so only inference can tell that an assertion holds.
  void check_asserted_types(size_t first = 0) {
    const Facts facts = asserted_types_.size() == first ? Facts() : infer(graph_);
    for (; asserted_types_.size() > first; asserted_types_.pop_back()) {
      const auto [value, type] = asserted_types_.back();
      if (const DType inferred = facts[value].type.dtype; inferred != DType::Unknown && inferred != type)
        throw InvalidGraph("_assert_tensor_metadata wants '{}' to be {}, but it is {}",
                           describe_value(graph_, value), to_string(type), to_string(inferred));
    }
  }

  /// It asserts a type that the archive records anyway, or only informs the tracer.
  bool only_restates(const Json& call, const Json& graph) {
    if (call.at("target") == "torch.ops.aten.sym_constrain_range_for_size.default")
      return call.at("inputs").size() == 1;
    if (call.at("target") != "torch.ops.aten._assert_tensor_metadata.default") return false;
    const Json meta =
        graph.at("tensor_values").value(name_in(call.at("inputs").at(0).at("arg")), Json::object());
    return std::ranges::all_of(call.at("inputs"), [&](const Json& input) {
      const auto [kind, value] = variant_of(input.at("arg"));
      const std::string name = input.at("name");
      if (const auto type = kind == "as_scalar_type" ? pt2::dtype_in_schema(value) : std::nullopt)
        asserted_types_.emplace_back(value_of(call.at("inputs").at(0).at("arg")), *type);
      return kind == "as_tensor" || kind == "as_none" || name == "device" ||
             (meta.contains(name) && meta.at(name) == value);
    });
  }

  Graph read_body(const Json& described) {
    limits().nesting.enforce(++depth_);
    Graph outer = std::exchange(graph_, {});
    std::map<std::string, ValueId> scope = std::exchange(values_, {});
    for (const Json& input : described.at("inputs")) {
      const std::string name = name_in(input);
      const ValueId value = graph_.add_input(name.empty() ? fmt::format("%{}", graph_.inputs.size()) : name,
                                             pt2::recorded_type(input, described));
      values_[name] = value;
    }
    const size_t asserted = asserted_types_.size();
    read_nodes(described);
    for (const Json& output : described.at("outputs")) {
      const ValueId value = value_of(output);
      if (value == kNone) throw InputError("a body returns something that is no tensor and no number");
      graph_.add_output(value);
    }
    check_asserted_types(asserted);
    values_ = std::move(scope);
    --depth_;
    return std::exchange(graph_, std::move(outer));
  }

  /// The results of a call of a known operator. Nothing if it has an argument or a result that is not
  /// modelled.
  std::optional<std::vector<ValueId>> add_known(const Json& call, Node node,
                                                std::vector<std::string>& names) {
    const aten::Operator* entry = aten::operator_of(node);
    if (entry == nullptr) return std::nullopt;
    const size_t modelled = entry->result_count == kNone ? names.size() : entry->result_count;
    const auto is_read = [&](const std::string& name) { return read_.contains(name); };
    if (std::ranges::any_of(std::span(names).subspan(std::min(modelled, names.size())), is_read) ||
        !read_arguments(call, *entry, node))
      return std::nullopt;
    names.resize(modelled);
    // A kernel may return a gradient that it is not asked for.
    const auto* mask = node.attribute<std::vector<int64_t>>("output_mask");
    for (size_t place = mask != nullptr && mask->size() == names.size() ? names.size() : 0; place-- > 0;) {
      if ((*mask)[place] == 0 && !is_read(names[place]))
        names.erase(names.begin() + static_cast<int64_t>(place));
    }
    // The logarithms of an attention cost as much as it does, and only training reads them.
    if (node.op.ends_with("attention_for_cpu") && !is_read(names.back())) names.pop_back();
    return graph_.nodes[graph_.add(std::move(node), static_cast<int>(names.size()))].results;
  }

  void read_call(const Json& call, const Json& described, std::vector<std::string> names) {
    const Node node = make_node(operator_name(call.at("target").get<std::string>()), {}, {}, 1);
    const pt2::Destination into{graph_, described,
                                [this](const Json& argument) { return value_of(argument); }};
    std::optional<std::vector<ValueId>> results = add_known(call, node, names);
    if (!results)
      results = pt2::add_control_flow(call, [this](const Json& body) { return read_body(body); }, into);
    if (!results && (node.domain == "torch" || !writes_unannounced(call)))
      results = pt2::add_custom_call(call, schemas_, into);
    if (!results)
      results = graph_.nodes[graph_.add(opaque(call, node), static_cast<int>(names.size()))].results;
    if (results->size() != names.size())
      throw InputError("its graph is damaged: {} gives {} results, not {}", node.op, results->size(),
                       names.size());
    for (size_t i = 0; i < names.size(); ++i) {
      values_[names[i]] = (*results)[i];
      graph_.values[(*results)[i]].name = names[i];
      sources_.emplace(names[i], source_of(call));
    }
  }

  /// Keeps the arguments as the archive has them, with the numbers of operands in place of names.
  Node opaque(const Json& call, Node node) const {
    node = {.op = node.op, .domain = node.domain, .opset = node.def == nullptr ? 1 : 0};
    Json arguments = Json::array();
    for (const Json& input : call.at("inputs")) {
      arguments.push_back({input.at("name"), input.at("arg")});
      for_each_name(arguments.back()[1], [&](Json& name) {
        node.operands.push_back(value_named(name));
        name = node.operands.size() - 1;
      });
    }
    node.attributes.emplace("arguments", arguments.dump());
    if (writes_unannounced(call)) node.attributes.emplace(aten::kMayWrite, 1);
    return node;
  }

  /// Where a tensor lives changes no value, as long as all live on one device.
  bool is_immaterial(const std::string& name, const Json& argument) {
    if (name == "device" && argument.contains("as_device")) {
      const std::string device = argument.at("as_device").at("type");
      device_ = device_.empty() ? device : device_;
      return device == device_;
    }
    return (name == "layout" && argument.value("as_layout", 0) == pt2::kStridedLayout) ||
           // Pinning fails on a machine without an accelerator.
           (name == "pin_memory" && !argument.value("as_bool", false)) || name == "non_blocking" ||
           name == "requires_grad" || name == "assert_msg";
  }

  bool read_arguments(const Json& call, const aten::Operator& entry, Node& node) {
    for (size_t position = 0; position < call.at("inputs").size(); ++position) {
      const Json& input = call.at("inputs")[position];
      const Json& argument = input.at("arg");
      if (argument.contains("as_none") || is_immaterial(input.at("name"), argument)) continue;
      const bool is_by_position = node.domain == "python" && position < entry.parameters.size();
      const Parameter* parameter =
          is_by_position ? &entry.parameters[position] : entry.parameter(input.at("name").get<std::string>());
      if (parameter == nullptr) return false;
      if (read_operands(argument, *parameter, node)) continue;
      std::optional<Attribute> attribute = attribute_of(argument, parameter->kind);
      if (!attribute) return false;
      if (!parameter->fallback || !identical(*parameter->fallback, *attribute))
        node.attributes.emplace(parameter->name, *std::move(attribute));
    }
    return true;
  }

  bool read_operands(const Json& argument, const Parameter& parameter, Node& node) {
    const auto [kind, value] = variant_of(argument);
    std::vector<ValueId> operands;
    if (parameter.is_list_of_tensors() && kind.ends_with("_tensors")) {
      std::vector<int64_t> places;
      for (size_t place = 0; place < value.size(); ++place) {
        if (value[place].contains("as_none")) continue;
        operands.push_back(value_named(kind == "as_tensors" ? value[place].at("name").get<std::string>()
                                                            : name_in(value[place])));
        places.push_back(static_cast<int64_t>(place));
      }
      if (!places.empty() && places.back() + 1 != std::ssize(places))
        node.attributes.emplace(parameter.name, places);
    } else if (parameter.kind == Kind::Sizes && kind == "as_sym_ints" &&
               !attribute_of(argument, Kind::Ints)) {
      std::vector<ValueId> items;
      for (const Json& item : value) items.push_back(value_of({{"as_sym_int", item}}));
      operands.push_back(graph_.add_value(aten::make_aten("python::list", items)));
    } else if (const std::string name = name_in(argument);
               !name.empty() && parameter.slot != kNone && !parameter.is_list_of_tensors()) {
      operands.push_back(value_named(name));
      if (parameter.kind == Kind::Tensor && kind != "as_tensor")
        std::get<std::vector<std::string>>(
            node.attributes.emplace(aten::kNumbers, std::vector<std::string>()).first->second)
            .push_back(parameter.name);
    }
    if (operands.empty()) return false;
    node.operands.resize(std::max(node.operands.size(), parameter.slot + operands.size()), kNone);
    std::ranges::copy(operands, node.operands.begin() + parameter.slot);
    return true;
  }

  static std::optional<Attribute> attribute_of(const Json& argument, Kind wanted) {
    const auto [kind, value] = variant_of(argument);
    std::optional<Attribute> number = number_in(argument);
    const bool is_whole = number && !is_float(number_of(*number).dtype());
    if (wanted == Kind::Tensor || wanted == Kind::Number) return number;
    if ((wanted == Kind::Int || wanted == Kind::Bool || wanted == Kind::Size) && is_whole)
      return number_of(*number).index(0);
    if (wanted == Kind::Ints || wanted == Kind::Sizes) {
      if (is_whole) return number_of(*number).indices();
      return pt2::integers_in(argument);
    }
    if (wanted == Kind::Reals && kind == "as_floats")
      return Tensor::of(DType::F64, {std::ssize(value)}, value.get<std::vector<double>>());
    if (wanted == Kind::String && kind == "as_string") return value.get<std::string>();
    if (wanted == Kind::Format && kind == "as_memory_format" && value >= 1 && value <= 4)
      return std::array{"contiguous", "channels_last", "channels_last_3d", "preserve"}.at(
          value.get<size_t>() - 1);
    const std::optional<DType> dtype =
        wanted == Kind::DType && kind == "as_scalar_type" ? pt2::dtype_in_schema(value) : std::nullopt;
    return dtype ? std::optional<Attribute>(static_cast<int64_t>(*dtype)) : std::nullopt;
  }

  const pt2::Archive& archive_;
  const Json& module_;
  const std::set<std::string>* written_;
  Graph graph_;
  std::map<std::string, ValueId> values_;
  std::map<std::string, std::string> placeholders_;  ///< By the names of parameters and buffers.
  std::vector<std::pair<ValueId, DType>> asserted_types_;
  std::map<std::string, std::string> sources_;
  std::set<std::string> read_;
  std::string device_;
  const Json schemas_ = archive_.notes().value("schemas", Json::object());
  int depth_ = 0;
};

/// The parameters and buffers that the program writes to. Where that cannot be told, they all stay constants,
/// and a verdict then says why.
std::set<std::string> written_state(const pt2::Archive& archive) try {
  const Graph graph = std::move(ProgramReader(archive, nullptr).graph());
  validate_structure(graph);
  const std::vector<Output> outputs = aten::without_writes(graph).outputs;
  std::set<std::string> names;
  for (const Input& input : graph.inputs) {
    const std::string& name = graph.values[input.value].name;
    if (input.fallback && std::ranges::count(outputs, name_after_call(name), &Output::name) > 0)
      names.insert(name.starts_with("self.") ? name.substr(5) : name);
  }
  return names;
} catch (const Unsupported&) {
  return {};
}

Graph program_in(const pt2::Archive& archive) {
  std::set<std::string> written;
  Graph graph = std::move(ProgramReader(archive, &written).graph());
  if (aten::has_writes(graph)) written = written_state(archive);
  if (!written.empty()) graph = std::move(ProgramReader(archive, &written).graph());
  // The inputs come first, as they do when its text form is read.
  return compact(std::move(graph));
}

}  // namespace

Graph import_pt2(std::string_view bytes) try {
  const pt2::Archive archive(bytes);
  Graph graph = program_in(archive);
  for (const Json& call : archive.notes().value("definitions", Json::array())) {
    const std::string inner = archive.extra(call.at("archive"));
    graph.definitions.push_back(pt2::definition_for(call, program_in(pt2::Archive(inner))));
  }
  return graph;
} catch (const nlohmann::json::exception& error) {
  throw InputError("its graph is damaged: {}", error.what());
} catch (const std::out_of_range&) {
  throw InputError("its graph is damaged: it names a tensor that it does not have");
}

}  // namespace passproof
