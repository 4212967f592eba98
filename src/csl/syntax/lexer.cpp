#include "csl/syntax/lexer.h"

#include <algorithm>

namespace pyflame_vision::csl {
namespace {

constexpr size_t kLongestToken = 255;
constexpr std::string_view kKeywords[] = {"comptime", "const",  "else", "fn",    "for",
                                          "if",       "layout", "or",   "param", "return",
                                          "task",     "var",    "while"};
constexpr std::string_view kOtherKeywords[] = {
    "align",  "and",         "anytype",  "break",  "continue", "enum",   "export", "extern",
    "inline", "linksection", "noinline", "packed", "struct",   "switch", "union"};
constexpr std::string_view kPairs[] = {"==", "!=", "<=", "+=", "->", ".*"};
constexpr std::string_view kOtherPairs[] = {">=", "-=", "*=", "/=", "%=", "&=", "|=", "<<",
                                            ">>", "&&", "||", "++", "--", "**", "/*", "=>"};
constexpr std::string_view kSingles = "+-*/%<>=!&|.,:;()[]{}";

bool is_among(const auto& words, std::string_view word) {
  return std::ranges::find(words, word) != std::end(words);
}
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_word(char c) { return is_letter(c) || is_digit(c); }
bool is_in_string(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

class Lexer {
 public:
  Lexer(std::string_view file, std::string_view text) : text_(text), at_{file, 1} {}

  Token next() {
    skip_blanks();
    start_ = end_;
    const Token::Kind kind = scan();
    if (word().size() > kLongestToken)
      refuse(at_, {"a token is longer than ", kLongestToken, " characters"});
    return {kind, kind == Token::kString ? word().substr(1, word().size() - 2) : word(), at_};
  }

 private:
  char peek(size_t ahead = 0) const {
    return end_ + ahead < text_.size() ? text_[end_ + ahead] : '\0';
  }
  std::string_view word() const { return text_.substr(start_, end_ - start_); }
  void skip(bool (*belongs)(char)) {
    while (belongs(peek())) ++end_;
  }

  void skip_blanks() {
    while (true) {
      if (peek() == '/' && peek(1) == '/') end_ = std::min(text_.find('\n', end_), text_.size());
      if (peek() != ' ' && peek() != '\t' && peek() != '\r' && peek() != '\n') return;
      if (text_[end_++] == '\n') ++at_.line;
    }
  }

  Token::Kind scan() {
    if (end_ == text_.size()) return Token::kEnd;
    const char first = text_[end_++];
    if (is_digit(first)) return scan_number();
    if (is_letter(first) || first == '@') {
      skip(is_in_word);
      if (first == '@') return Token::kBuiltin;
      if (is_among(kOtherKeywords, word())) refuse_form(at_, {"'", word(), "'"});
      return is_among(kKeywords, word()) ? Token::kMark : Token::kName;
    }
    if (first == '"') {
      skip(is_in_string);
      if (peek() != '"') refuse(at_, {"a string must be plain ASCII and end on its line"});
      ++end_;
      return Token::kString;
    }
    const std::string_view pair = text_.substr(start_, 2);
    if (is_among(kOtherPairs, pair)) refuse_form(at_, {"'", pair, "'"});
    if (is_among(kPairs, pair)) {
      ++end_;
    } else if (first < ' ' || first > '~') {
      refuse(at_, {"unexpected byte ", static_cast<unsigned char>(first)});
    } else if (kSingles.find(first) == std::string_view::npos) {
      refuse_form(at_, {"'", word(), "'"});
    }
    return Token::kMark;
  }

  Token::Kind scan_number() {
    skip(is_digit);
    const size_t whole = end_;
    if (peek() == '.' && is_digit(peek(1))) {
      ++end_;
      skip(is_digit);
    }
    const size_t sign = peek(1) == '-' || peek(1) == '+' ? 1 : 0;
    if (peek() == 'e' && is_digit(peek(1 + sign))) {
      end_ += 1 + sign;
      skip(is_digit);
    }
    if (is_letter(peek())) {
      skip(is_in_word);
      refuse_form(at_, {"the number '", word().substr(0, kLongestToken), "'"});
    }
    return end_ == whole ? Token::kInteger : Token::kFloat;
  }

  std::string_view text_;
  Position at_;
  size_t start_ = 0;
  size_t end_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view file, std::string_view text) {
  Lexer lexer(file, text);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::kEnd) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace pyflame_vision::csl
