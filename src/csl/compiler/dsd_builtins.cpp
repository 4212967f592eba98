// Making and changing DSDs.

#include <algorithm>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {
namespace {

/// The degree of an expression in a variable, or 2 for anything that is not affine.
int degree_in(const Syntax& node, std::string_view variable) {
  if (node.kind == Syntax::kName) return node.text == variable ? 1 : 0;
  int most = 0;
  int sum = 0;
  for (const Syntax& child : node.children) {
    const int degree = degree_in(child, variable);
    most = std::max(most, degree);
    sum += degree;
  }
  const std::string_view op = node.kind == Syntax::kBinary ? node.text : "";
  if (op == "+" || op == "-") return most;
  return op == "*" || sum == 0 ? std::min(sum, 2) : 2;
}

int64_t count_nodes(const Syntax& node) {
  int64_t count = 1;
  for (const Syntax& child : node.children) count += count_nodes(child);
  return count;
}

}  // namespace

Value Compiler::get_dsd(const Syntax& node) {
  const Kind kind = evaluate_type(node[0]).kind;
  if (!is_dsd(kind)) refuse(node.at, {name_of(kind), " is not a kind of DSD"});
  const Value fields = evaluate_known(node[1], Kind::kStruct);
  return kind == Kind::kMemoryDsd ? memory_dsd(node, fields) : fabric_dsd(node, kind, fields);
}

Value Compiler::memory_dsd(const Syntax& node, const Value& fields) {
  if (const Value* pattern = find_member(fields, "tensor_access")) {
    check_members(node, fields, "mem1d_dsd", {"tensor_access"});
    return *pattern;
  }
  check_members(node, fields, "mem1d_dsd", {"base_address", "extent"});
  const Value& base = *find_member(fields, "base_address");
  if (base.kind() != Kind::kPointer && base.kind() != Kind::kManyPointer)
    refuse(node.at, {".base_address must be a pointer, not ", name_of(base.type)});
  const uint32_t address = bits_of(base);
  return with_extent(node, Kind::kMemoryDsd,
                     {address, 0, 1, static_cast<uint32_t>(program_.object_at(address))},
                     *find_member(fields, "extent"));
}

Value Compiler::fabric_dsd(const Syntax& node, Kind kind, const Value& fields) {
  const auto number = [&](std::string_view name, Kind handle) {
    return bits_of(coerce(node.at, *find_member(fields, name), {handle}));
  };
  std::array<uint32_t, kDsdWords> words{};
  if (kind == Kind::kFabricIn) {
    check_members(node, fields, name_of(kind), {"extent", "input_queue"});
    words[kDsdQueue] = number("input_queue", Kind::kInputQueue);
  } else if (shared_.layout.wse3) {
    check_members(node, fields, name_of(kind), {"extent", "output_queue"});
    words[kDsdQueue] = number("output_queue", Kind::kOutputQueue);
  } else {
    check_members(node, fields, name_of(kind), {"extent", "output_queue", "fabric_color"});
    words[kDsdQueue] = number("output_queue", Kind::kOutputQueue);
    words[kDsdColor] = number("fabric_color", Kind::kColor);
  }
  return with_extent(node, kind, words, *find_member(fields, "extent"));
}

Value Compiler::with_extent(const Syntax& node, Kind kind, std::array<uint32_t, kDsdWords> words,
                            const Value& extent) {
  words[kDsdLength] = integer_from(node.at, extent, 0, UINT16_MAX, "a DSD's extent");
  return {.type = {kind}, .reg = code_.fixed(node.at, {words[0], words[1], words[2], words[3]})};
}

Value Compiler::tensor_access(const Syntax& node) {
  const Value extent = evaluate(node[0]);
  const Syntax& access = node[1];
  if (access.kind != Syntax::kIndex || access[0].kind != Syntax::kName)
    refuse(node.at, {"an access pattern must end in an element of an array"});
  spend(node.at, count_nodes(access));
  const Place array = place(access[0]);
  const size_t rank = array.type.columns == 0 ? 1 : 2;
  if (array.type.kind != Kind::kArray || access.children.size() != rank + 1)
    refuse(node.at,
           {name_of(array.type), " cannot take ", std::ssize(access.children) - 1, " indices"});

  const auto flat_index = [&](int64_t step) {
    declare(node, {Symbol::kValue, known(Kind::kAnyInteger, step)});
    int64_t flat = 0;
    for (size_t axis = 1; axis <= rank; ++axis) {
      if (degree_in(access[axis], node.text) > 1)
        refuse(node.at, {"an access pattern must be affine in '", node.text, "'"});
      flat = flat * array.type.columns +
             integer_from(node.at, evaluate(access[axis]), INT16_MIN, INT16_MAX, "the index");
    }
    forget_locals(frame_->local_order.size() - 1);
    return flat;
  };
  const int64_t first = flat_index(0);
  const int64_t stride = flat_index(1) - first;
  integer_from(node.at, known(Kind::kAnyInteger, first), INT16_MIN, INT16_MAX, "a DSD's offset");
  integer_from(node.at, known(Kind::kAnyInteger, stride), INT8_MIN, INT8_MAX, "a DSD's stride");
  if (stride < 1) note({".tensor_access with a stride below 1"});
  const int64_t address = array.base.integer + first * bytes_of(array.type.element);
  return with_extent(node, Kind::kMemoryDsd,
                     {static_cast<uint32_t>(address), 0, static_cast<uint32_t>(stride),
                      static_cast<uint32_t>(program_.object_at(array.base.integer))},
                     extent);
}

Value Compiler::change_dsd(const Syntax& node) {
  require(node, Phase::kRunTime);
  const Value dsd = evaluate(node[0]);
  Instruction instruction{Op::kSetLength, 0, dsd.reg};
  if (node.text != "@set_dsd_length" || !is_dsd(dsd.kind()))
    coerce(node.at, dsd, {Kind::kMemoryDsd});
  note({node.text, "(", name_of(dsd.kind()), ")"});
  Value operand;
  if (node.text == "@set_dsd_length") {
    operand = evaluate_as(node[1], {Kind::kU16});
  } else if (node.text == "@set_dsd_stride") {
    instruction.op = Op::kSetStride;
    operand = stride(node[1]);
  } else if (node.text == "@set_dsd_base_addr") {
    instruction.op = Op::kSetAddress;
    operand = evaluate(node[1]);
    if (operand.kind() != Kind::kPointer && operand.kind() != Kind::kManyPointer)
      refuse(node.at, {"the base must be a pointer, not ", name_of(operand.type)});
  } else {
    operand = evaluate_as(node[1], {Kind::kI16});
    const Type element = evaluate_type(node[2]);
    if (!is_number(element.kind)) refuse(node.at, {"a DSD cannot hold ", name_of(element)});
    instruction.op = Op::kAddOffset;
    instruction.x = bytes_of(element.kind);
  }
  instruction.b = code_.reg(node.at, operand);
  return code_.compute(node.at, dsd.type, instruction);
}

// A stride is the subset's only i8, so its conversion is read here and needs no type.
Value Compiler::stride(const Syntax& node) {
  const bool converts = node.kind == Syntax::kBuiltin && node.text == "@as" &&
                        node.children.size() == 2 && node[0].kind == Syntax::kName &&
                        node[0].text == "i8";
  Value value = converts ? evaluate_as(node[1], {Kind::kI16}) : evaluate(node);
  if (!converts && value.kind() != Kind::kAnyInteger)
    refuse(node.at, {"expected i8, not ", name_of(value.type)});
  if (value.known) {
    integer_from(node.at, value, INT8_MIN, INT8_MAX, "a DSD's stride");
  } else {
    note({"run-time stride"});
  }
  return value;
}

}  // namespace pyflame_vision::csl
