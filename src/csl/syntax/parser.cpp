#include "csl/syntax/parser.h"

#include <algorithm>

#include "csl/syntax/lexer.h"

namespace pyflame_vision::csl {
namespace {

constexpr int kDeepestSyntax = 100;

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Syntax file() {
    Syntax all = start(Syntax::kBlock);
    while (peek().kind != Token::kEnd) add(all, declaration());
    return all;
  }

 private:
  using Rule = Syntax (Parser::*)();

  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  bool sees(std::string_view mark, size_t ahead = 0) const {
    return peek(ahead).kind == Token::kMark && peek(ahead).text == mark;
  }
  bool accept(std::string_view mark) {
    if (!sees(mark)) return false;
    ++next_;
    return true;
  }
  [[noreturn]] void expected(Message what) const {
    if (peek().kind == Token::kEnd) refuse(peek().at, {"expected ", join(what), " before the end"});
    refuse(peek().at, {"expected ", join(what), ", not '", peek().text, "'"});
  }
  void expect(std::string_view mark) {
    if (!accept(mark)) expected({"'", mark, "'"});
  }
  std::string_view name() {
    if (peek().kind != Token::kName) expected({"a name"});
    return tokens_[next_++].text;
  }

  Syntax start(Syntax::Kind kind) const { return {kind, peek().at}; }
  /// A node that takes the next token as its text.
  Syntax take(Syntax::Kind kind) {
    const Token& token = tokens_[next_++];
    return {kind, token.at, token.text};
  }
  static void check_depth(Position at, int depth) {
    if (depth > kDeepestSyntax) refuse(at, {"the code nests more than ", kDeepestSyntax, " deep"});
  }
  static void add(Syntax& parent, Syntax child) {
    parent.height = std::max(parent.height, child.height + 1);
    check_depth(parent.at, parent.height);
    parent.children.push_back(std::move(child));
  }
  /// Puts `parent` in the place of `node`, which becomes its first child.
  static void wrap(Syntax& node, Syntax parent) {
    std::swap(node, parent);
    add(node, std::move(parent));
  }
  /// Every cycle of the grammar passes through here.
  Syntax nested(Rule rule) {
    check_depth(peek().at, ++depth_);
    Syntax node = (this->*rule)();
    --depth_;
    return node;
  }
  void add_list(Syntax& parent, Rule item, std::string_view close) {
    if (accept(close)) return;
    do add(parent, nested(item));
    while (accept(",") && !(close == "}" && sees(close)));
    expect(close);
  }
  Syntax enclosed(std::string_view open, Rule rule, std::string_view close) {
    expect(open);
    Syntax node = nested(rule);
    expect(close);
    return node;
  }
  Syntax parenthesized() { return enclosed("(", &Parser::expression, ")"); }

  Syntax declaration() {
    if (sees("const") || sees("var") || sees("param")) return variable();
    if (sees("fn") || sees("task")) return function();
    if (!sees("layout") && !sees("comptime")) expected({"a declaration"});
    Syntax node = take(sees("layout") ? Syntax::kLayout : Syntax::kComptime);
    add(node, block());
    return node;
  }

  Syntax variable() {
    Syntax node = take(sees("const") ? Syntax::kConst
                       : sees("var") ? Syntax::kVar
                                     : Syntax::kParam);
    node.text = name();
    add(node, accept(":") ? type() : Syntax{});
    if (node.kind == Syntax::kConst && !sees("=")) expected({"'='"});
    add(node, accept("=") ? expression() : Syntax{});
    expect(";");
    return node;
  }

  Syntax function() {
    Syntax node = take(sees("fn") ? Syntax::kFunction : Syntax::kTask);
    node.text = name();
    Syntax parameters = start(Syntax::kBlock);
    expect("(");
    add_list(parameters, &Parser::parameter, ")");
    add(node, std::move(parameters));
    add(node, type());
    add(node, block());
    return node;
  }

  Syntax parameter() {
    Syntax node = start(Syntax::kMember);
    node.text = name();
    expect(":");
    add(node, type());
    return node;
  }

  Syntax block() {
    Syntax node = start(Syntax::kBlock);
    expect("{");
    while (!accept("}")) add(node, nested(&Parser::statement));
    return node;
  }

  Syntax statement() {
    if (sees("const") || sees("var")) return variable();
    if (sees("if")) return if_statement();
    if (sees("while")) {
      Syntax node = take(Syntax::kWhile);
      add(node, parenthesized());
      add(node, accept(":") ? enclosed("(", &Parser::action, ")") : Syntax{});
      add(node, block());
      return node;
    }
    if (sees("for")) {
      Syntax node = take(Syntax::kFor);
      add(node, parenthesized());
      node.text = capture();
      add(node, block());
      return node;
    }
    return simple_statement();
  }

  std::string_view capture() {
    expect("|");
    const std::string_view variable = name();
    expect("|");
    return variable;
  }

  Syntax if_statement() {
    Syntax node = take(Syntax::kIf);
    add(node, parenthesized());
    const bool braces = sees("{");
    add(node, braces ? block() : simple_statement());
    if (braces && accept("else")) {
      add(node, sees("if") ? nested(&Parser::if_statement) : block());
    } else {
      add(node, {});
    }
    return node;
  }

  Syntax simple_statement() {
    Syntax node = sees("return") ? take(Syntax::kReturn) : action();
    if (node.kind == Syntax::kReturn) add(node, sees(";") ? Syntax{} : expression());
    expect(";");
    return node;
  }

  Syntax action() {
    Syntax node = expression();
    if (sees("=") || sees("+=")) {
      wrap(node, take(Syntax::kAssign));
      add(node, expression());
    } else if (node.kind != Syntax::kCall && node.kind != Syntax::kBuiltin) {
      expected({"an assignment or a call"});
    }
    return node;
  }

  Syntax chain(std::initializer_list<std::string_view> marks, Rule operand, bool repeats = true) {
    Syntax node = (this->*operand)();
    while (std::ranges::any_of(marks, [this](std::string_view mark) { return sees(mark); })) {
      wrap(node, take(sees("or") ? Syntax::kOr : Syntax::kBinary));
      add(node, (this->*operand)());
      if (!repeats) break;
    }
    return node;
  }
  Syntax expression() { return chain({"or"}, &Parser::comparison); }
  Syntax comparison() { return chain({"==", "!=", "<", "<=", ">"}, &Parser::sum, false); }
  Syntax sum() { return chain({"+", "-"}, &Parser::product); }
  Syntax product() { return chain({"*", "/", "%"}, &Parser::prefixed); }

  Syntax prefixed() {
    if (!sees("-") && !sees("!") && !sees("&")) return suffixed();
    Syntax node = take(sees("-") ? Syntax::kNegate : sees("!") ? Syntax::kNot : Syntax::kAddress);
    add(node, nested(&Parser::prefixed));
    return node;
  }

  Syntax suffixed() {
    Syntax node = primary();
    while (true) {
      if (sees("(")) {
        wrap(node, take(Syntax::kCall));
        add_list(node, &Parser::expression, ")");
      } else if (sees("[")) {
        wrap(node, take(Syntax::kIndex));
        add_list(node, &Parser::expression, "]");
      } else if (sees(".*")) {
        wrap(node, take(Syntax::kFollow));
      } else if (sees(".")) {
        wrap(node, take(Syntax::kField));
        node.text = name();
      } else {
        return node;
      }
    }
  }

  Syntax primary() {
    if (peek().kind == Token::kName) return take(Syntax::kName);
    if (peek().kind == Token::kInteger) return take(Syntax::kInteger);
    if (peek().kind == Token::kFloat) return take(Syntax::kFloat);
    if (peek().kind == Token::kString) return take(Syntax::kString);
    if (sees("(")) return parenthesized();
    Syntax node;
    if (peek().kind == Token::kBuiltin) {
      node = take(Syntax::kBuiltin);
      expect("(");
      add_list(node, &Parser::expression, ")");
    } else if (sees("if")) {
      node = take(Syntax::kChoice);
      add(node, parenthesized());
      add(node, nested(&Parser::expression));
      add(node, accept("else") ? nested(&Parser::expression) : Syntax{});
    } else if (sees(".")) {
      node = take(Syntax::kStruct);
      expect("{");
      add_list(node, &Parser::member, "}");
    } else if (sees("|")) {
      node = start(Syntax::kAccess);
      node.text = capture();
      add(node, enclosed("{", &Parser::expression, "}"));
      expect("->");
      add(node, nested(&Parser::expression));
    } else if (sees("[") || sees("*") || sees("fn")) {
      node = type();
      if (node.kind == Syntax::kArrayType && sees("{")) {
        wrap(node, take(Syntax::kArray));
        add_list(node, &Parser::expression, "}");
      }
    } else {
      expected({"an expression"});
    }
    return node;
  }

  Syntax member() {
    Syntax node = start(Syntax::kMember);
    if (sees(".") && !sees("{", 1)) {
      expect(".");
      node.text = name();
      expect("=");
    }
    add(node, expression());
    return node;
  }

  Syntax type() {
    if (peek().kind == Token::kName) return take(Syntax::kName);
    if (!sees("*") && !sees("[") && !sees("fn")) expected({"a type"});
    Syntax node = take(sees("*")    ? Syntax::kPointerType
                       : sees("fn") ? Syntax::kFunctionType
                                    : Syntax::kArrayType);
    if (node.kind == Syntax::kFunctionType) {
      expect("(");
      add_list(node, &Parser::type, ")");
    } else if (node.kind == Syntax::kArrayType && accept("*")) {
      node.kind = Syntax::kManyPointerType;
      expect("]");
    } else if (node.kind == Syntax::kArrayType) {
      add_list(node, &Parser::expression, "]");
    }
    add(node, nested(&Parser::type));
    std::rotate(node.children.begin(), node.children.end() - 1, node.children.end());
    return node;
  }

  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Syntax parse(std::string_view file, std::string_view text) {
  return Parser(tokenize(file, text)).file();
}

}  // namespace pyflame_vision::csl
