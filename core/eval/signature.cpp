#include "core/eval/signature.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>

#include "core/eval/op_call.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

// In the order of Attribute's alternatives.
constexpr std::array<std::string_view, 8> kKinds{"int",  "float",  "string",  "tensor",
                                                 "ints", "floats", "strings", "unknown kind"};

using Kind = ParameterKind;
/// In the order of those kinds: its word, and the kind of attribute that holds it.
using KindWord = std::pair<std::string_view, std::string_view>;
constexpr std::array<KindWord, 16> kKindWords{{{"", "number"},
                                               {"tensors", ""},
                                               {"indices", "ints"},
                                               {"number", "number"},
                                               {"size", "int"},
                                               {"sizes", "ints"},
                                               {"int", "int"},
                                               {"bool", "int"},
                                               {"ints", "ints"},
                                               {"tensor", "tensor"},
                                               {"dtype", "int"},
                                               {"string", "string"},
                                               {"format", "string"},
                                               {"float", "float"},
                                               {"floats", "floats"},
                                               {"strings", "strings"}}};

template <class Predicate>
uint32_t dtypes_where(Predicate predicate) {
  uint32_t set = 0;
  for (int number = 0; number < 32; ++number) set |= predicate(static_cast<DType>(number)) ? 1U << number : 0;
  return set;
}

uint32_t parse_set(std::string_view word) {
  if (word == "any" || word == "seq" || word == "all") return ~0U;
  if (word == "narrow") return dtypes_where(is_narrow);
  if (word == "float") return dtypes_where(is_float) & ~parse_set("narrow");
  if (word == "int") return dtypes_where(is_integer) & ~parse_set("narrow");
  if (word == "num") return parse_set("float") | parse_set("int");
  if (word == "signed") return parse_set("num") & ~dtypes_where(is_unsigned);
  if (word == "index") return parse_set("i32") | parse_set("i64");
  const std::optional<DType> dtype = parse_dtype(word);
  if (!dtype)
    throw std::logic_error(fmt::format("an operator's signature names the unknown type '{}'", word));
  return 1U << static_cast<int>(*dtype);
}

/// Removes a trailing "@13+" or "@12-".
OpsetRange take_opsets(std::string_view& text) {
  const size_t at = text.find('@');
  if (at == std::string_view::npos) return {};
  const int opset = std::stoi(std::string(text.substr(at + 1)));
  const bool from = text.back() == '+';
  text = text.substr(0, at);
  return from ? OpsetRange{.first = opset} : OpsetRange{.last = opset};
}

Slot parse_slot(std::string_view text) {
  Slot slot{.opsets = take_opsets(text)};
  const auto take = [&](char suffix) { return text.find(suffix) != std::string_view::npos; };
  slot.optional = take('?');
  slot.repeated = take('*');
  slot.shape_relevant = take('!');
  slot.value_relevant = !take('~');
  slot.holds_axes = take('^');
  text = text.substr(0, text.find_first_of("?*!~^"));
  if (std::isupper(text.front()) != 0) {
    slot.variable = text.front();
    text.remove_prefix(std::min<size_t>(2, text.size()));
  }
  if (text.empty() || text == "_") text = slot.variable != 0 ? "any" : "all";
  for (const std::string_view word : split(text, '|')) slot.dtypes |= parse_set(word);
  slot.takes_tensor = text != "seq";
  slot.takes_sequence = text == "seq" || text == "all";
  return slot;
}

std::vector<Slot> parse_slots(std::string_view text) {
  std::vector<Slot> slots;
  for (std::string_view word : split(text, ' ')) slots.push_back(parse_slot(word.substr(0, word.find(','))));
  return slots;
}

Attribute parse_default(Kind kind, const std::string& text) {
  const std::vector<std::string_view> items = split(text, ',');
  if (kind == Kind::String || kind == Kind::Format) return text;
  if (kind == Kind::Strings) return std::vector<std::string>(items.begin(), items.end());
  if (kind == Kind::Float) return std::stof(text);
  if (kind == Kind::Ints || kind == Kind::Sizes) {
    Ints list;
    for (const std::string_view item : items) list.push_back(std::stoll(std::string(item)));
    return list;
  }
  if (text.find_first_of(".e") != std::string::npos) return float_attribute(std::stod(text));
  return int64_t{std::stoll(text)};
}

Parameter parse_parameter(std::string_view word) {
  Parameter parameter{.is_immaterial = word.starts_with('~'), .opsets = take_opsets(word)};
  word.remove_prefix(parameter.is_immaterial ? 1 : 0);
  const std::string_view head = word.substr(0, word.find_first_of("?="));
  parameter.name = head.substr(0, head.find(':'));
  if (parameter.name != head)
    parameter.kind = static_cast<Kind>(
        std::ranges::find(kKindWords, head.substr(parameter.name.size() + 1), &KindWord::first) -
        kKindWords.begin());
  parameter.is_optional = head.size() < word.size();
  if (word.substr(head.size()).starts_with('='))
    parameter.fallback = parse_default(parameter.kind, std::string(word.substr(head.size() + 1)));
  return parameter;
}

void check_count(const std::vector<Slot>& slots, int count, const char* noun) {
  const auto least = std::ranges::count(slots, false, &Slot::optional);
  if (count < least) throw InvalidGraph("it needs at least {} {}, but has {}", least, noun, count);
  if (count > std::ssize(slots) && (slots.empty() || !slots.back().repeated)) {
    throw InvalidGraph("it takes at most {} {}, but has {}", slots.size(), noun, count);
  }
}

}  // namespace

std::string_view Parameter::stored_as() const { return kKindWords.at(static_cast<size_t>(kind)).second; }

std::vector<Parameter> parse_parameters(std::string_view notation) {
  std::vector<Parameter> parameters;
  for (const std::string_view word : split(notation, ' ')) parameters.push_back(parse_parameter(word));
  int slot = 0;
  for (const bool lists : {false, true}) {
    for (Parameter& parameter : parameters) {
      if (parameter.kind <= Kind::Sizes && parameter.is_list_of_tensors() == lists) parameter.slot = slot++;
    }
  }
  return parameters;
}

ValueId operand_named(const Node& node, std::string_view name) {
  const Parameter* parameter = node.def == nullptr ? nullptr : node.def->parsed->parameter(name, node.opset);
  const bool is_given =
      parameter != nullptr && parameter->slot != kNone && parameter->slot < std::ssize(node.operands);
  return is_given ? node.operands[parameter->slot] : kNone;
}

const Parameter* Signature::parameter(std::string_view name, int opset) const {
  const auto found = std::ranges::find_if(
      parameters, [&](const Parameter& spec) { return spec.name == name && spec.opsets.contains(opset); });
  return found == parameters.end() ? nullptr : &*found;
}

Signature parse_signature(const OpDef& def) {
  const size_t arrow = def.signature.find("->");
  Signature signature{parse_slots(def.signature.substr(0, arrow)),
                      parse_slots(def.signature.substr(arrow + 2)), parse_parameters(def.attributes)};
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.slot == kNone) continue;
    signature.operands.resize(std::max<size_t>(signature.operands.size(), parameter.slot + 1));
    signature.operands[parameter.slot] = parse_slot(parameter.is_list_of_tensors() ? "any?*"
                                                    : parameter.kind >= Kind::Size ? "i64?!"
                                                                                   : "any?");
  }
  return signature;
}

void check_form(const Node& node) {
  const Signature& signature = *node.def->parsed;
  check_count(signature.operands, static_cast<int>(node.operands.size()), "operands");
  check_count(signature.results, node.data_result_count(), "results");
  for (size_t position = 0; position < node.operands.size(); ++position) {
    const Slot& slot = signature.operand(position);
    const bool present = node.operands[position] != kNone;
    if (!present && (!slot.optional || slot.repeated)) throw InvalidGraph("operand {} is missing", position);
    if (present && !slot.opsets.contains(node.opset)) {
      throw InvalidGraph("it has no operand {} in opset {}", position, node.opset);
    }
  }
  for (const auto& [name, value] : node.attributes) {
    const Parameter* spec = signature.parameter(name, node.opset);
    if (spec == nullptr && node.def->has(kAnyAttribute)) continue;
    if (spec == nullptr) throw InvalidGraph("it has no attribute '{}' in opset {}", name, node.opset);
    const std::string_view kind = kKinds[value.index()];
    const bool is_number = kind == "int" || kind == "float" || kind == "tensor";
    if (spec->stored_as() != kind && !(spec->stored_as() == "number" && is_number)) {
      throw InvalidGraph("attribute '{}' must be of kind {}, not {}", name, spec->stored_as(), kind);
    }
  }
  for (const Parameter& spec : signature.parameters) {
    if (!spec.is_optional && spec.slot == kNone && spec.opsets.contains(node.opset) &&
        !node.attributes.contains(spec.name)) {
      throw InvalidGraph("attribute '{}' is missing", spec.name);
    }
  }
  if (!node.bodies.empty() && !node.def->has(kBodies)) throw InvalidGraph("it cannot have a body");
  if (node.scratch_count > 0 && !node.is_operator())
    throw InvalidGraph("only operators have volatile results");
}

void drop_default_attributes(Node& node) {
  if (node.def == nullptr) return;
  std::erase_if(node.attributes, [&](const auto& entry) {
    const Parameter* spec = node.def->parsed->parameter(entry.first, node.opset);
    return spec != nullptr && spec->fallback && identical(*spec->fallback, entry.second);
  });
}

void assign_result_types(OpCall& op) {
  const Signature& signature = *op.node().def->parsed;
  std::array<DType, 26> bound{};
  for (int position = 0; position < op.operand_count(); ++position) {
    if (!op.has(position) || op.dtype(position) == DType::Unknown) continue;
    const Slot& slot = signature.operand(position);
    const Type& type = op.type(position);
    // Which operators accept strings or complex numbers is not recorded, so those are never rejected.
    if (!(type.is_sequence ? slot.takes_sequence : slot.takes_tensor) ||
        (is_computable(type.dtype) && !slot.allows(type.dtype))) {
      throw InvalidGraph("operand {} cannot be {}", position, to_string(type));
    }
    if (slot.variable == 0) continue;
    DType& variable = bound[slot.variable - 'A'];
    if (variable != DType::Unknown && variable != type.dtype) {
      throw InvalidGraph("operand {} is {}, but an earlier one is {}", position, to_string(type.dtype),
                         to_string(variable));
    }
    variable = type.dtype;
  }
  for (int index = 0; index < op.result_count(); ++index) {
    const Slot& slot = signature.result(index);
    Type& type = op.result(index).type;
    type.is_sequence = !slot.takes_tensor;
    if (slot.variable != 0) type.dtype = bound[slot.variable - 'A'];
    if (std::has_single_bit(slot.dtypes)) type.dtype = static_cast<DType>(std::countr_zero(slot.dtypes));
  }
}

bool shares_result_type(const Node& node, int slot) {
  const Signature& signature = *node.def->parsed;
  return signature.operand(slot).variable == signature.result(0).variable;
}

bool only_measures(const Node& node) {
  return node.def != nullptr && node.operands.size() == 1 && !node.def->parsed->operand(0).value_relevant;
}

}  // namespace passproof
