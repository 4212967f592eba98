// Operators and conversions: folded where the operands are known, and emitted otherwise.

#include <bit>
#include <cmath>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {
namespace {

std::string_view time_of(bool known) { return known ? "compile-time " : "run-time "; }
std::string_view operands_of(Kind kind) { return is_float(kind) ? "f32" : class_of(kind); }

template <class Number>
bool holds_between(std::string_view op, Number a, Number b) {
  return op == "==" ? a == b : op == "!=" ? a != b : op == "<" ? a < b : a <= b;
}

Value known_float(Position at, Kind kind, double real) {
  if (!std::isfinite(real)) refuse(at, {"the result is not a finite number"});
  return coerce(at, {.type = {Kind::kAnyFloat}, .real = real}, {kind});
}

}  // namespace

Value Compiler::binary(const Syntax& node, std::string_view op, Value left, Value right) {
  if (!is_number(left.kind()) || class_of(left.kind()) != class_of(right.kind()) ||
      (left.type != right.type && !is_literal(left.kind()) && !is_literal(right.kind())))
    refuse(node.at, {"'", op, "' needs two numbers of one type, not ", name_of(left.type), " and ",
                     name_of(right.type)});
  const Type type = is_literal(left.kind()) ? right.type : left.type;
  left = coerce(node.at, left, type);
  right = coerce(node.at, right, type);
  note({time_of(left.known && right.known), operands_of(type.kind), " ", op});
  if (op == ">") return compare(node.at, "<", right, left);
  if (op == "<" || op.size() == 2) return compare(node.at, op, left, right);
  return arithmetic(node.at, op[0], left, right);
}

Value Compiler::compare(Position at, std::string_view op, const Value& left, const Value& right) {
  const bool floats = is_float(left.kind());
  if (left.known && right.known)
    return known(Kind::kBool, floats ? holds_between(op, left.real, right.real)
                                     : holds_between(op, left.integer, right.integer));
  const auto pick = [&](Op on_floats, Op on_unsigned, Op on_signed) {
    return floats ? on_floats : is_unsigned(left.kind()) ? on_unsigned : on_signed;
  };
  const Op code = op == "=="   ? pick(Op::kEqualFloat, Op::kEqual, Op::kEqual)
                  : op == "!=" ? pick(Op::kUnequalFloat, Op::kUnequal, Op::kUnequal)
                  : op == "<"  ? pick(Op::kLessFloat, Op::kLessUnsigned, Op::kLess)
                               : pick(Op::kAtMostFloat, Op::kAtMostUnsigned, Op::kAtMost);
  return code_.compute(at, {Kind::kBool}, {code, 0, code_.reg(at, left), code_.reg(at, right)});
}

Value Compiler::arithmetic(Position at, char op, const Value& left, const Value& right) {
  const Kind kind = left.kind();
  if (is_float(kind) && op == '%') refuse(at, {"'%' needs integers"});
  if (left.known && right.known && is_float(kind)) {
    const double a = left.real;
    const double b = right.real;
    return known_float(at, kind, op == '+' ? a + b : op == '-' ? a - b : op == '*' ? a * b : a / b);
  }
  if (left.known && right.known) {
    const auto result = exact_result(op, left.integer, right.integer, kind);
    if (!result) refuse(at, {arithmetic_fault(op, left.integer, right.integer, kind)});
    return known(kind, *result);
  }
  Instruction instruction{Op::kArithmetic,      0,  code_.reg(at, left),
                          code_.reg(at, right), op, static_cast<int>(kind)};
  if (is_float(kind)) {
    instruction.op = op == '+'   ? Op::kAddFloat
                     : op == '-' ? Op::kSubtractFloat
                     : op == '*' ? Op::kMultiplyFloat
                                 : Op::kDivideFloat;
  } else if (!is_unsigned(kind) && op != '/' && op != '%') {
    instruction.op = op == '+' ? Op::kAdd : op == '-' ? Op::kSubtract : Op::kMultiply;
    instruction.x = static_cast<int32_t>(lowest(kind));
    instruction.y = static_cast<int32_t>(highest(kind));
  }
  return code_.compute(at, left.type, instruction);
}

Value Compiler::negate(const Syntax& node) {
  Value value = evaluate(node[0]);
  const Kind kind = value.kind();
  if (!is_number(kind) || is_unsigned(kind))
    refuse(node.at, {"'-' needs a signed number, not ", name_of(value.type)});
  if (node[0].kind == Syntax::kInteger || node[0].kind == Syntax::kFloat) {
    note({"negative literal"});
  } else {
    note({time_of(value.known), operands_of(kind), " unary -"});
  }
  if (is_integer(kind)) return arithmetic(node.at, '-', known(kind, 0), value);
  if (!value.known) return code_.compute(node.at, value.type, {Op::kNegateFloat, 0, value.reg});
  value.real = -value.real;
  return value;
}

Value Compiler::logical_not(const Syntax& node) {
  const Value value = evaluate_as(node[0], {Kind::kBool});
  note({time_of(value.known), "!"});
  return compare(node.at, "==", value, known(Kind::kBool, 0));
}

Value Compiler::logical_or(const Syntax& node) {
  Value left = evaluate_as(node[0], {Kind::kBool});
  note({time_of(left.known), "or"});
  if (left.known) return left.integer != 0 ? left : evaluate_as(node[1], {Kind::kBool});
  const int to_right = code_.jump_unless(node.at, left);
  const int16_t reg = code_.allocate(node.at, Kind::kBool);
  code_.move(node.at, reg, known(Kind::kBool, 1));
  const int to_end = code_.emit(node.at, {Op::kJump});
  code_.land(to_right);
  code_.move(node.at, reg, evaluate_as(node[1], {Kind::kBool}));
  code_.land(to_end);
  return in_register({Kind::kBool}, reg);
}

Value Compiler::convert(const Syntax& node) {
  const Kind to = evaluate_type(node[0]).kind;
  Value value = evaluate(node[1]);
  const Kind from = value.kind();
  if (!is_number(from) || !is_number(to))
    refuse_form(node.at, {"@as from ", name_of(from), " to ", name_of(to)});
  note({"@as ", class_of(from), " to ", class_of(to)});
  if (from == to) return value;
  if (!value.known) {
    const Op op = is_float(to) ? Op::kToFloat : is_float(from) ? Op::kToInteger : Op::kConvert;
    return code_.compute(node.at, {to},
                         {op, 0, value.reg, 0, static_cast<int>(from), static_cast<int>(to)});
  }
  if (is_float(to))
    return known_float(node.at, to,
                       is_float(from) ? value.real : static_cast<float>(value.integer));
  if (is_float(from) && !holds_cut(to, value.real))
    refuse(node.at, {std::to_string(value.real), " does not fit ", name_of(to)});
  const int64_t integer = is_float(from) ? static_cast<int64_t>(value.real) : value.integer;
  return coerce(node.at, known(Kind::kAnyInteger, integer), {to});
}

Value Compiler::bitcast(const Syntax& node) {
  const Kind to = evaluate_type(node[0]).kind;
  const Value value = evaluate(node[1]);
  const Kind from = value.kind();
  if (!is_number(from) || is_literal(from) || !is_number(to) || bytes_of(from) != bytes_of(to))
    refuse(node.at,
           {"@bitcast needs numbers of one width, not ", name_of(from), " and ", name_of(to)});
  note({"@bitcast ", class_of(from), " to ", class_of(to)});
  if (!value.known)
    return code_.compute(node.at, {to},
                         {Op::kReinterpret, 0, value.reg, 0, 0, static_cast<int>(to)});
  if (is_float(to)) return {.type = {to}, .real = std::bit_cast<float>(bits_of(value))};
  return known(to, integer_in(bits_of(value), to));
}

}  // namespace pyflame_vision::csl
