#include "core/text/lexer.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace passproof {
namespace {

// Text that is copied from a web page has these for its spaces.
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
bool starts_word(char c) { return !is_ascii(c) || std::isalpha(c) != 0 || c == '_' || c == '/'; }
bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '.' || c == '@'; }

}  // namespace

Lexer::Lexer(std::string_view text) : rest_(text) {
  if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  current_ = scan();
  next_ = scan();
}

Token Lexer::take() { return std::exchange(current_, std::exchange(next_, scan())); }

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) expected(fmt::format("'{}'", text));
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) expected(what);
  return take();
}

void Lexer::skip_blank_lines() {
  while (at(Token::Kind::EndOfLine)) take();
}

void Lexer::expected(std::string_view what) const {
  std::string found = string_token(current_.text.substr(0, 40));
  if (at(Token::Kind::EndOfLine)) found = "the end of the line";
  if (at(Token::Kind::EndOfFile)) found = "the end of the file";
  fail_at(current_.place, fmt::format("expected {}, but found {}", what, found));
}

char Lexer::advance() {
  if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
  const char c = peek_byte();
  rest_.remove_prefix(1);
  // The later bytes of a UTF-8 character share its column.
  if ((c & 0xC0) != 0x80) ++place_.column;
  if (c == '\n') place_ = {place_.line + 1, 1};
  return c;
}

std::string Lexer::scan_string(Place start) {
  std::string text;
  while (!rest_.empty() && peek_byte() != '\n') {
    const Place place = place_;
    const char c = advance();
    if (c == '"') return text;
    unsigned char byte = 0;
    if (c != '\\') {
      text += c;
    } else if (rest_.starts_with('"') || rest_.starts_with('\\')) {
      text += advance();
    } else if (rest_.size() >= 3 && rest_[0] == 'x' &&
               std::from_chars(&rest_[1], &rest_[1] + 2, byte, 16).ptr == &rest_[1] + 2) {
      text += static_cast<char>(byte);
      for (int i = 0; i < 3; ++i) advance();
    } else {
      fail_at(place, R"(the escapes are \", \\ and \xNN)");
    }
  }
  fail_at(start, "the string is not closed");
}

Token Lexer::scan() {
  while (rest_.starts_with(' ') || rest_.starts_with('\t') || rest_.starts_with(kNoBreakSpace)) {
    if (!is_ascii(advance())) advance();
  }
  if (rest_.starts_with('#')) {
    while (!rest_.empty() && peek_byte() != '\n') advance();
  }
  Token token{.place = place_};
  if (rest_.empty()) return token;
  const char first = advance();
  token.text = first;
  if (first == '\n' || first == ';') {
    token.kind = Token::Kind::EndOfLine;
  } else if (first == '"') {
    token.kind = Token::Kind::String;
    token.text = scan_string(token.place);
  } else if (starts_word(first) || is_digit(first) || first == '-' || first == '.') {
    token.kind = starts_word(first) ? Token::Kind::Word : Token::Kind::Number;
    const auto is_exponent_sign = [&](char c) {
      return token.kind == Token::Kind::Number && (c == '-' || c == '+') && (token.text.back() | 0x20) == 'e';
    };
    while (!rest_.empty() && !rest_.starts_with(kNoBreakSpace) &&
           (continues_word(rest_.front()) || is_exponent_sign(rest_.front())))
      token.text += advance();
  } else {
    token.kind = Token::Kind::Symbol;
    if (first == ':' && rest_.starts_with(':')) token.text += advance();
  }
  return token;
}

std::string string_token(std::string_view text) {
  // Text that holds control characters is probably binary, and so not UTF-8 either.
  const auto is_control = [](char c) { return is_ascii(c) && std::isprint(c) == 0; };
  const bool binary = std::ranges::any_of(text, is_control);
  std::string token = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') token += '\\';
    const bool escaped = is_control(c) || (binary && !is_ascii(c));
    token += escaped ? fmt::format("\\x{:02x}", static_cast<unsigned char>(c)) : std::string(1, c);
  }
  return token + '"';
}

std::string name_token(std::string_view text) {
  const bool plain = !text.empty() && text != "_" && starts_word(text.front()) &&
                     std::ranges::all_of(text, continues_word) &&
                     text.find(kNoBreakSpace) == std::string_view::npos;
  return plain ? std::string(text) : string_token(text);
}

}  // namespace passproof
