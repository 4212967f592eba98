// Operations on the elements of DSDs.

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {
namespace {

VectorOp::Function function_named(std::string_view name) {
  if (name == "@fabss") return VectorOp::kMagnitude;
  if (name == "@fadds") return VectorOp::kSum;
  if (name == "@fsubs") return VectorOp::kDifference;
  if (name == "@fmuls") return VectorOp::kProduct;
  if (name == "@fmaxs") return VectorOp::kGreater;
  return name == "@fmacs" ? VectorOp::kMultiplyAdd : VectorOp::kCopy;
}

size_t operand_count(VectorOp::Function function) {
  if (function == VectorOp::kCopy || function == VectorOp::kMagnitude) return 2;
  return function == VectorOp::kMultiplyAdd ? 4 : 3;
}

}  // namespace

Value Compiler::vector_op(const Syntax& node) {
  require(node, Phase::kRunTime);
  VectorOp op{node.text, function_named(node.text)};
  const size_t count = operand_count(op.function);
  std::string kinds;
  int scalars = 0;
  int inputs = 0;
  for (size_t i = 0; i < count; ++i) {
    Value value = evaluate(node[i]);
    const Kind kind = value.kind();
    if (i == 3 || !is_dsd(kind)) {
      if (i == 0 || (i < 3 && count == 4) || ++scalars > 1)
        refuse(node.at, {"operand ", static_cast<int>(i) + 1, " of ", node.text, " must be a DSD"});
      const bool is_word = kind == Kind::kI32 || kind == Kind::kU32;
      if (node.text != "@mov32" || !is_word) value = coerce(node[i].at, value, {Kind::kF32});
    } else if (kind == (i == 0 ? Kind::kFabricIn : Kind::kFabricOut)) {
      refuse(node.at, {"a ", name_of(kind), " cannot be ", i == 0 ? "written" : "read"});
    }
    if (kind == Kind::kFabricIn && ++inputs > 1) refuse_form(node.at, {"a second fabric input"});
    op.on_fabric |= kind == Kind::kFabricIn || kind == Kind::kFabricOut;
    op.operands[i] = {value.kind(), code_.reg(node.at, value)};
    kinds += join({i == 0 ? "" : ", ", is_dsd(kind) ? name_of(kind) : "scalar"});
  }
  if (node.children.size() > count) read_async_options(node, evaluate(node[count]), op);
  note({node.text, "(", kinds, ")", op.async ? " async" : ""});
  spend(node.at, 16);
  code_.emit(node.at, {.op = Op::kVector, .x = static_cast<int>(program_.vector_ops.size())});
  program_.vector_ops.push_back(op);
  return {};
}

void Compiler::read_async_options(const Syntax& node, const Value& options, VectorOp& op) {
  check_members(node, options, "an operation's options", {"async"},
                {"activate", "unblock", "ut_id"});
  if (coerce(node.at, *find_member(options, "async"), {Kind::kBool}).integer == 0)
    refuse_form(node.at, {".async = false"});
  if (!op.on_fabric) refuse(node.at, {"only an operation on the fabric can be asynchronous"});
  op.async = true;
  if (const Value* id = find_member(options, "ut_id"))
    op.microthread = static_cast<int>(coerce(node.at, *id, {Kind::kMicrothread}).integer);
  for (const auto& [name, slot] : {std::pair{"activate", &op.activate}, {"unblock", &op.unblock}}) {
    const Value* target = find_member(options, name);
    if (target == nullptr) continue;
    if (target->kind() != Kind::kTask && target->kind() != Kind::kDataTaskId)
      coerce(node.at, *target, {Kind::kLocalTaskId});
    note({".", name, " = ", name_of(target->kind())});
    *slot = bound_slot(node.at, *target);
  }
  if (op.activate >= kFirstDataSlot) refuse(node.at, {"only a wavelet activates a data task"});
  if (op.activate != kNone && op.unblock != kNone)
    refuse(node.at, {"an operation takes .activate or .unblock, not both"});
}

Value Compiler::map(const Syntax& node) {
  require(node, Phase::kRunTime);
  const Position at = node.at;
  const Value function = evaluate(node[0]);
  if (function.kind() != Kind::kFunction && function.kind() != Kind::kLibraryFunction)
    refuse(at, {"@map needs a function, not ", name_of(function.type)});
  // The types of the operands' elements: the sources, then the destination.
  const Signature called = signature(function);
  std::vector<Type> types = called.parameters;
  types.push_back(called.result);
  if (types.size() != node.children.size() - 1 || !is_number(called.result.kind))
    refuse(at, {"@map needs an operand for each parameter, and a destination for the result"});

  std::vector<Value> operands;
  int first_dsd = kNone;
  for (const Type& type : types) {
    const bool is_last = operands.size() + 1 == types.size();
    Value operand = evaluate(node[operands.size() + 1]);
    note({"@map ", is_last ? "to " : "from ", class_of(operand.kind())});
    if (operand.kind() != Kind::kMemoryDsd) {
      operand = coerce(at, operand, is_last ? Type{Kind::kPointer, type.kind} : type);
    } else if (!is_number(type.kind)) {
      refuse(at, {"a DSD cannot hold ", name_of(type)});
    } else if (first_dsd == kNone) {
      first_dsd = static_cast<int>(operands.size());
    } else {
      code_.emit(at, {Op::kSameLength, 0, operands[first_dsd].reg, operand.reg});
    }
    operands.push_back(operand);
  }
  if (first_dsd == kNone) refuse(at, {"@map needs a DSD"});

  const auto length = static_cast<int16_t>(operands[first_dsd].reg + kDsdLength);
  count_up(at, in_register({Kind::kU16}, length), [&](const Value& index) {
    std::vector<Value> arguments(operands.begin(), operands.end() - 1);
    for (size_t i = 0; i < arguments.size(); ++i)
      if (arguments[i].kind() == Kind::kMemoryDsd)
        arguments[i] = code_.compute(
            at, types[i],
            {Op::kLoadDsd, 0, index.reg, operands[i].reg, 0, static_cast<int>(types[i].kind)});
    const Value result = invoke(node, function, arguments);
    if (operands.back().kind() == Kind::kPointer)
      return store(at, {result.type, true, operands.back()}, result);
    code_.emit(at, {Op::kStoreDsd, result.reg, index.reg, operands.back().reg, 0,
                    static_cast<int>(result.kind())});
  });
  return {};
}

}  // namespace pyflame_vision::csl
