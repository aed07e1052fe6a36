// The tokens of the text form.
#pragma once

#include <string>
#include <string_view>

#include "core/support/error.h"

namespace passproof {

struct Place {
  int line = 1;
  int column = 1;
};

struct Token {
  enum class Kind : uint8_t { Word, Number, String, Symbol, EndOfLine, EndOfFile };
  Kind kind = Kind::EndOfFile;
  std::string text;  ///< Of a string, without its quotes and escapes.
  Place place;
};

/// Throws an error of kind `Kind` that starts with the place.
template <class Kind = InputError>
[[noreturn]] void fail_at(Place place, std::string_view message) {
  throw Kind("{}:{}: {}", place.line, place.column, message);
}

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  const Token& peek() const { return current_; }
  const Token& peek_second() const { return next_; }
  Token take();

  bool at(Token::Kind kind) const { return current_.kind == kind; }
  /// At this symbol or word.
  bool at(std::string_view text) const { return matches(current_, text); }
  static bool matches(const Token& token, std::string_view text) {
    return token.kind != Token::Kind::String && token.text == text;
  }
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Token expect(Token::Kind kind, std::string_view what);
  void skip_blank_lines();
  [[noreturn]] void expected(std::string_view what) const;

  /// Reads `item, item, ...` and the closing symbol. The list may span lines.
  template <class ReadItem>
  void list_until(std::string_view closing, ReadItem read_item) {
    for (skip_blank_lines(); !accept(closing); skip_blank_lines()) {
      read_item();
      skip_blank_lines();
      if (!at(closing) && !accept(",")) expected(fmt::format("',' or '{}'", closing));
    }
  }

 private:
  Token scan();
  std::string scan_string(Place start);
  /// Any line end reads as a line feed.
  char peek_byte() const { return rest_.front() == '\r' ? '\n' : rest_.front(); }
  char advance();

  std::string_view rest_;
  Place place_;
  Token current_;
  Token next_;
};

/// `text` as a word if it can be one, or else as a string.
std::string name_token(std::string_view text);
std::string string_token(std::string_view text);

}  // namespace passproof
