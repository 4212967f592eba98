#include <algorithm>
#include <charconv>

#include "core/parse_real.h"
#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {
namespace {

constexpr size_t kMostMembers = 256;
constexpr int kDeepestStruct = 16;
constexpr int64_t kMostElements = 1 << 24;

}  // namespace

Value Compiler::evaluate(const Syntax& node, const Type& wanted) {
  descend(node.at);
  Value value = dispatch(node, wanted);
  --depth_;
  return value;
}

Value Compiler::dispatch(const Syntax& node, const Type& wanted) {
  switch (node.kind) {
    case Syntax::kInteger:
    case Syntax::kFloat: return number(node);
    case Syntax::kString: return {.type = {Kind::kString}, .text = node.text};
    case Syntax::kName: return read(node, lookup(node));
    case Syntax::kBuiltin: return builtin(node);
    case Syntax::kCall: return call(node);
    case Syntax::kIndex:
    case Syntax::kFollow: return load(node, place(node));
    case Syntax::kField: return field(node);
    case Syntax::kAddress: return address_of(node[0]);
    case Syntax::kNegate: return negate(node);
    case Syntax::kNot: return logical_not(node);
    case Syntax::kOr: return logical_or(node);
    case Syntax::kBinary: {
      const Value left = evaluate(node[0]);
      return binary(node, node.text, left, evaluate(node[1]));
    }
    case Syntax::kChoice: return choice(node, wanted);
    case Syntax::kStruct: return struct_literal(node);
    case Syntax::kArray: return array_literal(node);
    case Syntax::kAccess:
      if (wanted.kind == Kind::kMemoryDsd) return tensor_access(node);
      refuse(node.at, {"an access pattern belongs in .tensor_access"});
    default: return {.type = {Kind::kType}, .meaning = compound_type(node)};
  }
}

Value Compiler::evaluate_as(const Syntax& node, const Type& type) {
  return coerce(node.at, evaluate(node, is_scalar(type.kind) ? type : Type{}), type);
}

Value Compiler::evaluate_known(const Syntax& node, Kind kind) {
  Value value = evaluate_as(node, {kind});
  if (!value.known) refuse(node.at, {"this ", name_of(kind), " must be known at compile time"});
  return value;
}

int64_t Compiler::integer_from(Position at, const Value& value, int64_t low, int64_t high,
                               std::string_view what) {
  if (!is_integer(value.kind()) || !value.known)
    refuse(at, {what, " must be an integer that is known at compile time"});
  if (value.integer < low || value.integer > high)
    refuse(at, {what, " must be from ", low, " to ", high, ", not ", value.integer});
  return value.integer;
}

Value Compiler::number(const Syntax& node) {
  Value value{{node.kind == Syntax::kFloat ? Kind::kAnyFloat : Kind::kAnyInteger}};
  bool fits = false;
  if (node.kind == Syntax::kFloat) {
    const std::optional<double> real = parse_real(std::string(node.text));
    fits = real.has_value();
    value.real = real.value_or(0);
  } else {
    const char* first = node.text.data();
    fits = std::from_chars(first, first + node.text.size(), value.integer).ec == std::errc{};
  }
  if (!fits) refuse(node.at, {node.text, " is out of range"});
  if (node.text.find('e') != std::string_view::npos) note({"literal with an exponent"});
  return value;
}

Value Compiler::read(const Syntax& node, const Symbol& symbol) {
  if (symbol.storage == Symbol::kUnset) refuse(node.at, {"param '", node.text, "' was never set"});
  if (symbol.storage == Symbol::kMemory)
    return load(node, {symbol.value.type, symbol.writable, symbol.value});
  if (symbol.storage != Symbol::kGlobalRegister) return symbol.value;
  // A copy, because a call later in the expression may change the variable.
  require_run_time(node);
  const Op op = is_dsd(symbol.value.kind()) ? Op::kMoveDsd : Op::kMove;
  return code_.compute(node.at, symbol.value.type, {op, 0, symbol.value.reg});
}

Value Compiler::field(const Syntax& node) {
  const Value owner = evaluate(node[0]);
  if (owner.kind() == Kind::kStruct) {
    note({"member of a struct"});
    if (const Value* member = find_member(owner, node.text)) return *member;
  } else if (owner.kind() == Kind::kModule) {
    if (const auto found = owner.module->symbols.find(node.text);
        found != owner.module->symbols.end()) {
      Value value = read(node, found->second);
      note({value.kind() == Kind::kFunction ? "function" : "value", " of a module"});
      return value;
    }
  } else if (owner.kind() == Kind::kLibrary) {
    constexpr std::pair<std::string_view, std::string_view> kOffered[] = {
        {"<memcpy/get_params>", "get_params"},
        {"<memcpy/memcpy>", "unblock_cmd_stream"},
        {"<layout>", "get_x_coord"},
        {"<layout>", "get_y_coord"},
        {"<math>", "sqrt_f32"}};
    if (std::ranges::find(kOffered, std::pair{owner.text, node.text}) == std::end(kOffered))
      refuse_form(node.at, {"'", node.text, "' of ", owner.text});
    note({owner.text, " ", node.text});
    return {.type = {Kind::kLibraryFunction}, .text = node.text};
  }
  refuse(node.at, {"this ", name_of(owner.type), " has no member '", node.text, "'"});
}

Value Compiler::choice(const Syntax& node, const Type& wanted) {
  const Value condition = evaluate_as(node[0], {Kind::kBool});
  if (!node[2].present() && (!condition.known || condition.integer == 0))
    refuse(node.at, {"this if gives no value without an else"});
  note({condition.known ? "compile-time" : "run-time", " if expression"});
  if (condition.known) return evaluate(node[condition.integer != 0 ? 1 : 2], wanted);

  const int to_else = code_.jump_unless(node.at, condition);
  const int16_t reg = code_.allocate(node.at, Kind::kI32);
  const Value first = evaluate(node[1], wanted);
  if (!is_scalar(first.kind()) && !is_literal(first.kind()))
    refuse_form(node.at, {"a run-time choice of ", name_of(first.type)});
  code_.move(node.at, reg, first);  // A literal has the same bits in every type that it fits.
  const int to_end = code_.emit(node.at, {Op::kJump});
  code_.land(to_else);
  Type type = is_literal(first.kind()) ? wanted : first.type;
  const Value second = evaluate(node[2], type);
  if (is_literal(first.kind()) && is_literal(second.kind()))
    note({"run-time if expression of two literals"});
  if (!is_literal(second.kind()) && is_literal(first.kind())) type = second.type;
  if (!is_scalar(type.kind))
    refuse(node.at, {"a run-time choice between literals needs a type: use @as or declare one"});
  coerce(node[1].at, first, type);
  code_.move(node.at, reg, coerce(node[2].at, second, type));
  code_.land(to_end);
  code_.release(reg + 1);
  return in_register(type, reg);
}

Value Compiler::struct_literal(const Syntax& node) {
  if (node.children.size() > kMostMembers)
    refuse(node.at, {"a struct has more than ", kMostMembers, " members"});
  const auto contents = std::make_shared<Contents>();
  Value result{.type = {Kind::kStruct}, .contents = contents};
  for (const Syntax& member : node.children) {
    spend(member.at, 16);
    if (member.text.empty() != node[0].text.empty())
      refuse(member.at, {"either every member has a name, or none"});
    if (!member.text.empty() && find_member(result, member.text) != nullptr)
      refuse(member.at, {".", member.text, " is given twice"});
    const bool is_pattern = member.text == "tensor_access";
    if (is_pattern && member[0].kind != Syntax::kAccess)
      refuse(member.at, {".tensor_access needs a pattern such as |i|{n} -> a[i]"});
    Value value = evaluate(member[0], is_pattern ? Type{Kind::kMemoryDsd} : Type{});
    if (!value.known) refuse_form(member.at, {"a run-time value in a struct"});
    if (value.contents) contents->depth = std::max(contents->depth, value.contents->depth + 1);
    if (contents->depth > kDeepestStruct)
      refuse(member.at, {"structs nest more than ", kDeepestStruct, " deep"});
    contents->members.push_back({member.text, std::move(value)});
  }
  return result;
}

Value Compiler::array_literal(const Syntax& node) {
  const Type type = evaluate_type(node[0]);
  if (type.columns != 0) refuse_form(node.at, {"a literal of a two-dimensional array"});
  if (std::ssize(node.children) - 1 != type.rows)
    refuse(node.at, {name_of(type), " is given ", std::ssize(node.children) - 1, " elements"});
  note({"array literal"});
  const auto contents = std::make_shared<Contents>();
  for (int i = 1; i <= type.rows; ++i)
    contents->words.push_back(bits_of(evaluate_known(node[i], type.element)));
  return {.type = type, .contents = contents};
}

Type Compiler::evaluate_type(const Syntax& node) {
  return evaluate_known(node, Kind::kType).meaning;
}

Type Compiler::compound_type(const Syntax& node) {
  if (node.kind == Syntax::kFunctionType)
    refuse_form(node.at, {"a function type outside @export_name"});
  Type type = evaluate_type(node[0]);
  if (node.kind == Syntax::kPointerType && type.kind == Kind::kArray) {
    note({"type *[N]T"});
    type.kind = Kind::kPointer;
    return type;
  }
  if (!is_number(type.kind)) refuse_form(node.at, {"an array of, or pointer to, ", name_of(type)});
  if (node.kind != Syntax::kArrayType) {
    note({node.kind == Syntax::kPointerType ? "type *T" : "type [*]T"});
    return {node.kind == Syntax::kPointerType ? Kind::kPointer : Kind::kManyPointer, type.kind};
  }
  const int64_t rank = std::ssize(node.children) - 1;
  if (rank < 1 || rank > 2) refuse_form(node.at, {"an array of ", rank, " dimensions"});
  note({rank == 1 ? "type [N]T" : "type [N, M]T"});
  const auto size = [&](int axis, int64_t most) {
    return static_cast<int>(
        integer_from(node.at, evaluate(node[axis]), 1, most, "an array's size"));
  };
  const int rows = size(1, kMostElements);
  return {Kind::kArray, type.kind, rows, rank == 2 ? size(2, kMostElements / rows) : 0};
}

}  // namespace pyflame_vision::csl
