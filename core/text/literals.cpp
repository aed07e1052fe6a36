#include "core/text/literals.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "core/ir/serialized.h"
#include "core/support/limits.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

using Kind = Token::Kind;

template <class Number, class... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  Number number{};
  const char* end = text.end();
  const auto parsed = std::from_chars(text.begin(), end, number, base...);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

std::optional<Wide> parse_integer(std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (const std::optional<int64_t> number = parse_whole<int64_t>(text)) return *number;
  return parse_whole<uint64_t>(text);
}

bool set_float(Tensor& tensor, int64_t at, std::string_view text) {
  const int width = byte_width(tensor.dtype());
  if (text.starts_with("0x")) {
    const std::optional<uint64_t> bits = parse_whole<uint64_t>(text.substr(2), 16);
    if (bits) std::memcpy(tensor.mutable_bytes() + at * width, &*bits, width);
    return bits && std::ssize(text) <= 2 + 2 * width;
  }
  const std::optional<double> number = tensor.dtype() == DType::F64
                                           ? parse_whole<double>(text)
                                           : std::optional<double>(parse_whole<float>(text));
  if (number) tensor.set(at, *number);
  return number.has_value();
}

void set_element(Tensor& tensor, int64_t at, const Token& token) {
  const DType dtype = tensor.dtype();
  if (is_float(dtype)) {
    if (token.kind != Kind::String && set_float(tensor, at, token.text)) return;
  } else if (const std::optional<Wide> number = parse_integer(token.text);
             token.kind != Kind::String && number && *number >= lowest_integer(dtype) &&
             *number <= highest_integer(dtype)) {
    return tensor.set(at, *number);
  }
  fail_at(token.place,
          fmt::format("{} is not a value of type {}", string_token(token.text), to_string(dtype)));
}

/// A NaN other than the usual one is written as its bits.
std::string exact_element_text(const Tensor& tensor, int64_t at) {
  if (!std::isnan(tensor.real(at))) return element_text(tensor, at);
  const int width = byte_width(tensor.dtype());
  const std::string_view bytes = tensor.bytes().substr(at * width, width);
  if (bytes == Tensor::scalar(tensor.dtype(), NAN).bytes()) return "nan";
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), width);
  return fmt::format("{:#x}", bits);
}

float float_from(const Token& token) {
  Tensor tensor(DType::F32, {});
  set_element(tensor, 0, token);
  float number = 0;
  std::memcpy(&number, tensor.bytes().data(), sizeof number);
  return number;
}

std::string float_text(float number) {
  const std::string bytes(reinterpret_cast<const char*>(&number), sizeof number);
  const std::string text = exact_element_text(Tensor::from_bytes(DType::F32, {}, bytes), 0);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

Attribute read_list(Lexer& lexer, std::string_view kind) {
  std::vector<Token> tokens;
  lexer.list_until("]", [&] { tokens.push_back(lexer.take()); });
  std::vector<int64_t> ints;
  std::vector<std::string> strings;
  for (const Token& token : tokens) {
    if (token.kind == Kind::String) {
      strings.push_back(token.text);
    } else if (const std::optional<int64_t> number = parse_whole<int64_t>(token.text)) {
      ints.push_back(*number);
    }
  }
  if (strings.size() == tokens.size() && (!tokens.empty() || kind == "strings")) return strings;
  if (ints.size() == tokens.size() && kind != "floats") return ints;
  std::vector<float> floats;
  floats.reserve(tokens.size());
  for (const Token& token : tokens) floats.push_back(float_from(token));
  return floats;
}

Dim read_dim(Lexer& lexer) {
  if (lexer.accept("?")) return Dim::unknown();
  if (lexer.at(Kind::Number)) return read_integer(lexer, 0);
  const std::string name = read_name(lexer);
  return name.empty() ? Dim::unknown() : Dim::symbol(name);
}

}  // namespace

int64_t read_integer(Lexer& lexer, int64_t least, int64_t most) {
  const std::optional<int64_t> number =
      lexer.at(Kind::Number) ? parse_whole<int64_t>(lexer.peek().text) : std::nullopt;
  if (!number || *number < least || *number > most)
    lexer.expected(fmt::format("a whole number from {} to {}", least, most));
  lexer.take();
  return *number;
}

std::string read_name(Lexer& lexer) {
  return lexer.at(Kind::String) ? lexer.take().text : lexer.expect(Kind::Word, "a name").text;
}

Type read_type(Lexer& lexer) {
  Type type{.is_sequence = lexer.accept("seq")};
  const std::optional<DType> dtype = parse_dtype(lexer.peek().text);
  if (!dtype) lexer.expected("an element type such as f32 or i64");
  lexer.take();
  type.dtype = *dtype;
  Dims dims;
  bool is_led = false;
  if (lexer.accept("[")) {
    if (lexer.accept("*")) {
      lexer.expect("]");
      return type;
    }
    is_led = lexer.accept("...");
    if (is_led && !lexer.at("]")) lexer.expect(",");
    lexer.list_until("]", [&] {
      if (lexer.at("..."))
        fail_at(lexer.peek().place, "'...' stands for the leading dimensions, so it comes first");
      dims.push_back(read_dim(lexer));
    });
  }
  limits().rank.enforce(std::ssize(dims));
  (is_led ? type.last_dims : type.dims) = std::move(dims);
  return type;
}

std::string type_text(const Type& type) {
  const auto dim_text = [](const Dim& dim) {
    if (dim.is_constant()) return std::to_string(dim.constant());
    return dim.symbol_name().empty() ? "?" : name_token(dim.symbol_name());
  };
  std::string dims = type.dims ? join(*type.dims, ",", dim_text) : "*";
  if (type.last_dims)
    dims = (type.last_dims->empty() ? "..." : "...,") + join(*type.last_dims, ",", dim_text);
  return fmt::format("{}{}[{}]", type.is_sequence ? "seq " : "", to_string(type.dtype), dims);
}

bool at_tensor(const Lexer& lexer) {
  const Token& next = lexer.peek_second();
  return lexer.at(Kind::Word) && (Lexer::matches(next, "[") || Lexer::matches(next, "{")) &&
         parse_dtype(lexer.peek().text);
}

Tensor read_tensor(Lexer& lexer) { return read_elements(lexer, read_type(lexer)); }

Tensor read_elements(Lexer& lexer, const Type& type) {
  const Place place = lexer.peek().place;
  const std::optional<Shape> shape = type.static_shape();
  if (!shape || type.dtype == DType::Unknown)
    fail_at(place, "a tensor needs an element type and fixed dimensions");
  int64_t size = 0;
  try {
    size = element_count(*shape);
  } catch (const Undefined& error) {
    fail_at(place, error.what());
  }
  if (!is_computable(type.dtype))
    return Tensor::from_bytes(type.dtype, *shape, lexer.expect(Kind::String, "a string").text);
  // An earlier release wrote the narrow types as it does strings, as an ONNX tensor.
  if (is_narrow(type.dtype) && lexer.at(Kind::String)) {
    const Tensor tensor = import_tensor(lexer.take().text);
    if (Type::of(tensor) != type) fail_at(place, "the data is of another type");
    return tensor;
  }
  lexer.expect("{");
  std::vector<Token> tokens;
  lexer.list_until("}", [&] { tokens.push_back(lexer.take()); });
  if (std::ssize(tokens) != size) {
    fail_at(place, fmt::format("{} needs {} elements, but has {}", type_text(type), size, tokens.size()));
  }
  Tensor tensor(type.dtype, *shape);
  for (int64_t i = 0; i < size; ++i) set_element(tensor, i, tokens[i]);
  return tensor;
}

std::string tensor_text(const Tensor& tensor) {
  std::string text = type_text(Type::of(tensor));
  if (!is_computable(tensor.dtype())) return text + " " + string_token(tensor.bytes());
  text += " {";
  for (int64_t i = 0; i < tensor.size(); ++i) text += (i > 0 ? ", " : "") + exact_element_text(tensor, i);
  return text + "}";
}

Attribute read_attribute(Lexer& lexer, std::string_view kind) {
  if (at_tensor(lexer)) return read_tensor(lexer);
  if (lexer.accept("raw")) return OpaqueAttribute{lexer.expect(Kind::String, "a string").text};
  if (lexer.at("floats") || lexer.at("strings")) {
    const std::string stated = lexer.take().text;
    lexer.expect("[");
    return read_list(lexer, stated);
  }
  if (lexer.accept("[")) return read_list(lexer, kind);
  if (lexer.at(Kind::String)) return lexer.take().text;
  // So that Cast(x, to=f16) can be typed.
  if (const std::optional<DType> dtype = parse_dtype(lexer.peek().text)) {
    lexer.take();
    return static_cast<int64_t>(*dtype);
  }
  if (!lexer.at(Kind::Number) && !lexer.at("inf") && !lexer.at("nan")) lexer.expected("an attribute's value");
  if (kind != "float" && parse_whole<int64_t>(lexer.peek().text)) return read_integer(lexer);
  return float_from(lexer.take());
}

std::string attribute_text(const Attribute& attribute) {
  struct Writer {
    std::string operator()(int64_t number) const { return std::to_string(number); }
    std::string operator()(float number) const { return float_text(number); }
    std::string operator()(const std::string& text) const { return string_token(text); }
    std::string operator()(const Tensor& tensor) const { return tensor_text(tensor); }
    std::string operator()(const OpaqueAttribute& raw) const { return "raw " + string_token(raw.bytes); }
    std::string operator()(const std::vector<int64_t>& list) const {
      return "[" + join(list, ",", *this) + "]";
    }
    std::string operator()(const std::vector<float>& list) const {
      return list.empty() ? "floats[]" : "[" + join(list, ",", *this) + "]";
    }
    std::string operator()(const std::vector<std::string>& list) const {
      return list.empty() ? "strings[]" : "[" + join(list, ",", *this) + "]";
    }
  };
  return std::visit(Writer{}, attribute);
}

}  // namespace passproof
