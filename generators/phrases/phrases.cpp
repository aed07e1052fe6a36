#include "generators/phrases/phrases.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "core/eval/guards.h"
#include "core/eval/op_call.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

using Kind = ParameterKind;

constexpr int64_t kMostElements = 512;
constexpr int64_t kMostElementsOfAMotif = 8192;

/// The pieces between the separators that no bracket encloses.
std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : separator;
    depth += std::string_view("([<{").find(letter) != std::string_view::npos   ? 1
             : std::string_view(")]>}").find(letter) != std::string_view::npos ? -1
                                                                               : 0;
    if (letter != separator || depth != 0) continue;
    pieces.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  return pieces;
}

std::string with_alternatives_chosen(std::string text, Choices& choices) {
  for (size_t open = 0; (open = text.rfind('{')) != std::string::npos;) {
    const size_t length = text.find('}', open) - open;
    text.replace(
        open, length + 1,
        std::string(choices.one_of(pieces_of(std::string_view(text).substr(open + 1, length - 1), '|'))));
  }
  std::erase(text, ' ');
  while (text.starts_with('$')) {
    const std::string name = text.substr(0, 2);
    const std::string meaning = text.substr(3, text.find(';') - 3);
    text.erase(0, text.find(';') + 1);
    for (size_t at = 0; (at = text.find(name)) != std::string::npos;) text.replace(at, 2, meaning);
  }
  return text;
}

class PhraseReader {
 public:
  PhraseReader(const Recipes& recipes, TypedGraph& typed, ValueId subject, Choices& choices,
               const Profile& profile)
      : recipes_(recipes), typed_(typed), subject_(subject), choices_(choices), profile_(profile) {}

  ValueId read(std::string_view text) {
    most_elements_ = text.find("64") == std::string_view::npos ? kMostElements : kMostElementsOfAMotif;
    ValueId last = kNone;
    for (const std::string_view statement : pieces_of(text, ';')) last = tensor(statement, kNone);
    return last;
  }

 private:
  const Type& type(ValueId value) const { return typed_.facts[value].type; }

  Shape shape(ValueId value) const {
    const std::optional<Shape> known = type(value).static_shape();
    require(known.has_value());
    return *known;
  }

  int64_t number(std::string_view text) {
    for (const char letter : text) {
      if (std::islower(letter) != 0 && !sizes_.contains({letter}))
        sizes_[{letter}] = choices_.one_of({2, 3, 2, 3, 4, 4, 1, 5});
    }
    return text == "END" ? INT64_MAX
                         : static_cast<int64_t>(SizeExpression::parse(text).value(sizes_).value());
  }

  Ints list(std::string_view text) {
    Ints items;
    for (const std::string_view item : pieces_of(text, ',')) {
      if (item == ".." && !leading_) {
        leading_.emplace(choices_.one_of({1, 0, 1, 2}));
        for (int64_t& size : *leading_) size = choices_.one_of({2, 3, 1, 4});
      }
      if (item == "..") items.insert(items.end(), leading_->begin(), leading_->end());
      if (item != ".." && !item.empty()) items.push_back(number(item));
    }
    return items;
  }

  /// Gives the letters that are still free the subject's sizes.
  void fit_to_subject(std::string_view text) {
    const Shape sizes = shape(subject_);
    const std::vector<std::string_view> items = pieces_of(text, ',');
    const bool is_open = items[0] == "..";
    const int64_t extra = std::ssize(sizes) - std::ssize(items);
    require(is_open ? extra >= -1 : extra == 0);
    if (is_open && !leading_) leading_.emplace(sizes.begin(), sizes.begin() + extra + 1);
    for (size_t i = is_open ? 1 : 0; i < items.size(); ++i) {
      if (items[i].size() == 1 && std::islower(items[i][0]) != 0) sizes_.emplace(items[i], sizes[i + extra]);
    }
    require(list(text) == sizes);
  }

  ValueId parameter(DType dtype, const Shape& sizes, bool is_positive) {
    Tensor values(dtype, sizes);
    const int uniform = !is_positive && choices_.chance(15) ? choices_.pick(2) : kNone;
    for (int64_t at = 0; at < values.size(); ++at) {
      const double steps = is_positive || !is_float(dtype) ? choices_.between(1, 6) : choices_.between(-8, 8);
      values.set(at, uniform != kNone       ? uniform
                     : dtype == DType::Bool ? choices_.pick(2)
                     : is_float(dtype)      ? steps / 4
                                            : steps);
    }
    return typed_.add_constant(values);
  }

  ValueId of_type(DType dtype, const Shape& sizes) {
    require(element_count(sizes) <= most_elements_);
    const Type wanted{dtype, Dims(sizes.begin(), sizes.end())};
    std::vector<ValueId> alike;
    for (ValueId value = 0; value < typed_.graph.value_count(); ++value) {
      if (type(value) == wanted && !typed_.graph.producer(value).is_constant()) alike.push_back(value);
    }
    if (!alike.empty() && choices_.chance(30)) return choices_.one_of(alike);
    std::string name = fmt::format("x{}", typed_.graph.inputs.size());
    while (std::ranges::count(typed_.graph.values, name, &Value::name) > 0) name += '0';
    return typed_.add_input(name, {wanted});
  }

  ValueId partner(ValueId other, bool is_mask) {
    Shape sizes = shape(other);
    if (choices_.chance(35)) sizes.erase(sizes.begin(), sizes.begin() + choices_.pick(std::ssize(sizes) + 1));
    for (int64_t& size : sizes) size = choices_.chance(12) ? (size == 1 ? 3 : 1) : size;
    if (choices_.chance(5)) sizes.insert(sizes.begin(), choices_.between(1, 2));
    const DType dtype = is_mask ? DType::Bool : choices_.chance(15) ? any_dtype(choices_) : type(other).dtype;
    return choices_.chance(20) ? parameter(dtype, sizes, false) : of_type(dtype, sizes);
  }

  ValueId hole(std::string_view text) {
    const size_t open = text.find('<');
    const std::string_view sizes =
        open == std::string_view::npos ? "..,z" : text.substr(open + 1, text.size() - open - 2);
    if (text[0] == '?') return of_type(DType::Bool, list(sizes));
    if (text[0] == '^') {
      const int64_t limit = number(text.substr(1, open - 1));
      Tensor positions(DType::I64, list(sizes));
      for (int64_t at = 0; at < positions.size(); ++at) positions.set(at, choices_.pick(limit));
      return typed_.add_constant(positions);
    }
    const bool is_parameter = text[0] == '!' || text[0] == '+';
    if (subject_ != kNone && !is_parameter) {
      if (open != std::string_view::npos) fit_to_subject(sizes);
      dtype_ = type(subject_).dtype;
      require(text[0] != 'f' || is_float(dtype_));
      return std::exchange(subject_, kNone);
    }
    if (dtype_ == DType::Unknown) dtype_ = any_dtype(choices_);
    if (text[0] == 'f' && !is_float(dtype_)) dtype_ = DType::F32;
    if (is_parameter && !choices_.chance(15)) return parameter(dtype_, list(sizes), text[0] == '+');
    if (text[0] == '+') return parameter(dtype_, list(sizes), true);
    return of_type(dtype_, open == std::string_view::npos && choices_.chance(4) ? Shape{} : list(sizes));
  }

  /// `first` is the first operand of the call that this is an argument of.
  ValueId tensor(std::string_view text, ValueId first) {
    if (text.size() > 2 && std::isalpha(text[0]) != 0 && text[1] == '=')
      return named_[text[0]] = tensor(text.substr(2), first);
    if (text.size() == 1 && std::isalpha(text[0]) != 0) return named_.at(text[0]);
    // A digit picks one of the results of a call.
    if (text.size() == 2 && std::isdigit(text[1]) != 0) {
      const std::vector<ValueId>& results = typed_.graph.producer(named_.at(text[0])).results;
      require(text[1] - '0' < std::ssize(results));
      return results[text[1] - '0'];
    }
    if (text[0] == '=') return of_type(type(named_.at(text[1])).dtype, shape(named_.at(text[1])));
    if (const size_t tilde = text.find('~'); tilde < 2)
      return partner(text.size() > tilde + 1 ? named_.at(text[tilde + 1]) : first, tilde == 1);
    if (text[0] == '(') return tensor(text.substr(1, text.size() - 2), first);
    return text.ends_with(')') ? call(text) : hole(text);
  }

  static bool is_literal(std::string_view text) {
    return std::string_view("#-.0123456789T").find(text[0]) != std::string_view::npos;
  }

  Attribute literal(std::string_view text, Kind kind) {
    if (text[0] == '@') return shape(named_.at(text[1]));
    if (text[0] == '[') return list(text.substr(1, text.size() - 2));
    if (text == "True") return Tensor::scalar(DType::Bool, 1);
    if (kind == Kind::String || kind == Kind::Format) return std::string(text);
    if (kind == Kind::DType)
      return static_cast<int64_t>(text.size() == 1 ? type(named_.at(text[0])).dtype
                                                   : parse_dtype(text).value());
    if (text[0] == '#') {
      if (text.size() == 1 || !numbers_.contains(text[1]))
        numbers_[text.back()] = any_number(dtype_, choices_, profile_);
      return numbers_.at(text.back());
    }
    return text.find('.') != std::string_view::npos ? float_attribute(std::stod(std::string(text)))
                                                    : Attribute(number(text));
  }

  static void set_operand(Node& node, size_t slot, ValueId value) {
    node.operands.resize(std::max(node.operands.size(), slot + 1), kNone);
    node.operands[slot] = value;
  }

  void give(Node& node, const Parameter& parameter, std::string_view text) {
    const ValueId first = node.operands.empty() ? kNone : node.operands[0];
    if (text == "None") return;
    if (parameter.is_list_of_tensors()) {
      size_t slot = parameter.slot;
      for (const std::string_view item : pieces_of(text.substr(1, text.size() - 2), ','))
        set_operand(node, slot++, tensor(item, first));
    } else if (parameter.kind == Kind::Tensor && !is_literal(text)) {
      set_operand(node, parameter.slot, tensor(text, first));
    } else {
      node.attributes[parameter.name] = literal(text, parameter.kind);
    }
  }

  ValueId call(std::string_view text) {
    const size_t open = text.find('(');
    Node node = recipes_.node(text.substr(0, open), {});
    if (node.def == nullptr) throw std::logic_error(fmt::format("the phrase '{}' names no operator", text));
    const Signature* entry = node.def->parsed.get();
    std::set<std::string_view> written;
    for (std::string_view argument : pieces_of(text.substr(open + 1, text.size() - open - 2), ',')) {
      if (argument.empty()) continue;
      const Parameter* keyword = argument.find('=') == std::string_view::npos
                                     ? nullptr
                                     : entry->parameter(argument.substr(0, argument.find('=')));
      const Parameter& parameter = keyword != nullptr ? *keyword : entry->parameters.at(written.size());
      give(node, parameter, keyword != nullptr ? argument.substr(argument.find('=') + 1) : argument);
      written.insert(parameter.name);
    }
    draw_the_rest(written, node);
    const int count = recipes_.result_count(node, typed_.facts);
    require(count > 0);
    const std::vector<ValueId> results = typed_.graph.nodes[typed_.add(std::move(node), count)].results;
    for (const ValueId result : results) {
      require(!typed_.facts[result].undefined && !typed_.facts[result].contested &&
              element_count(shape(result)) <= most_elements_);
      typed_.graph.values[result].name = fmt::format("t{}", result);
    }
    require(element_count(shape(results[0])) > 0 || choices_.chance(10));
    return results[0];
  }

  void draw_the_rest(const std::set<std::string_view>& written, Node& node) {
    const auto present =
        std::ranges::find_if(node.operands, [](ValueId operand) { return operand != kNone; });
    const ValueId first = present == node.operands.end() ? kNone : *present;
    const Type subject =
        first == kNone ? Type{dtype_ == DType::Unknown ? DType::F32 : dtype_, Dims{}} : type(first);
    // Other arguments are measured along `dim`.
    for (const bool is_dim : {true, false}) {
      for (const Parameter& parameter : node.def->parsed->parameters) {
        if ((parameter.name == "dim") != is_dim || written.contains(parameter.name) ||
            parameter.is_list_of_tensors() || parameter.kind == Kind::Strings)
          continue;
        if (parameter.name.starts_with("output_") && parameter.is_optional && parameter.kind != Kind::Sizes &&
            !choices_.chance(20))
          continue;
        const bool is_usual = is_dim || parameter.name == "start" || parameter.name == "end" ||
                              parameter.name == "min" || parameter.name == "max";
        if (parameter.is_optional &&
            !choices_.chance(is_usual                                                          ? 80
                             : parameter.kind >= Kind::DType && parameter.kind != Kind::String ? 12
                                                                                               : 25))
          continue;
        if (parameter.kind != Kind::Tensor) {
          node.attributes[parameter.name] =
              recipes_.any_argument(parameter, node, subject, choices_, profile_);
        } else if (!parameter.is_optional || node.def->has(kElementwise)) {
          require(first != kNone);
          set_operand(node, parameter.slot, partner(first, parameter.name == "mask"));
        }
      }
    }
  }

  const Recipes& recipes_;
  TypedGraph& typed_;
  ValueId subject_;
  Choices& choices_;
  const Profile& profile_;
  int64_t most_elements_ = kMostElements;
  DType dtype_ = DType::Unknown;
  Sizes sizes_;
  std::optional<Ints> leading_;
  std::map<char, ValueId> named_;
  std::map<char, Attribute> numbers_;
};

}  // namespace

ValueId add_phrase(const Recipes& recipes, TypedGraph& typed, std::string_view phrase, ValueId subject,
                   Choices& choices, const Profile& profile) {
  return PhraseReader(recipes, typed, subject, choices, profile)
      .read(with_alternatives_chosen(std::string(phrase), choices));
}

}  // namespace passproof
