// Variables in memory, their elements, and pointers to them.

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {

Compiler::Place Compiler::place(const Syntax& node) {
  if (node.kind == Syntax::kIndex) return element(node);
  if (node.kind == Syntax::kName) {
    const Symbol& symbol = lookup(node);
    if (symbol.storage == Symbol::kMemory)
      return {symbol.value.type, symbol.writable, symbol.value};
    refuse_form(node.at, {"indexing or pointing to '", node.text,
                          "', which is neither an array nor a global scalar var,"});
  }
  if (node.kind != Syntax::kFollow) refuse(node.at, {"expected a variable or an element"});
  const Value pointer = evaluate(node[0]);
  if (pointer.kind() != Kind::kPointer)
    refuse(node.at, {".* needs a pointer to one thing, not ", name_of(pointer.type)});
  note({"pointer.*"});
  const Type& to = pointer.type;
  return {to.rows == 0 ? Type{to.element} : Type{Kind::kArray, to.element, to.rows, to.columns},
          !to.read_only, pointer};
}

Compiler::Place Compiler::element(const Syntax& node) {
  descend(node.at);
  const Place array = place(node[0]);
  --depth_;
  const Type& type = array.type;
  const size_t rank = type.columns == 0 ? 1 : 2;
  if (type.kind != Kind::kArray || node.children.size() != rank + 1)
    refuse(node.at, {name_of(type), " cannot take ", std::ssize(node.children) - 1, " indices"});
  if (rank == 2) refuse_form(node.at, {"indexing two dimensions outside .tensor_access"});
  const Value index = evaluate(node[1]);
  if (!is_integer(index.kind()))
    refuse(node.at, {"an index must be an integer, not ", name_of(index.type)});
  if (index.known) {
    integer_from(node.at, index, 0, type.rows - 1, "the index");
  } else {
    note({"run-time index of ", name_of(index.type)});
  }
  return {{type.element}, array.writable, array.base, index, type.rows};
}

Value Compiler::load(const Syntax& node, const Place& from) {
  if (from.type.kind == Kind::kArray) refuse_form(node.at, {"using a whole array as a value"});
  require_run_time(node);
  const Kind kind = from.type.kind;
  return code_.compute(
      node.at, from.type,
      {bytes_of(kind) == 4 ? Op::kLoad32 : Op::kLoad16, 0, code_.reg(node.at, from.index),
       address_register(node.at, from), from.count, static_cast<int>(kind)});
}

void Compiler::store(Position at, const Place& to, const Value& value) {
  code_.emit(at, {bytes_of(to.type.kind) == 4 ? Op::kStore32 : Op::kStore16, code_.reg(at, value),
                  code_.reg(at, to.index), address_register(at, to), to.count});
}

int16_t Compiler::address_register(Position at, const Place& place) {
  return place.base.known ? code_.constant(at, place.base.integer) : place.base.reg;
}

Value Compiler::address_of(const Syntax& node) {
  const Place target = place(node);
  const bool whole = target.type.kind == Kind::kArray;
  const Type type{Kind::kPointer, whole ? target.type.element : target.type.kind, target.type.rows,
                  target.type.columns, !target.writable};
  const int size = bytes_of(type.element);
  note({"address of ", whole                         ? "an array"
                       : node.kind == Syntax::kIndex ? "an element"
                                                     : "a scalar"});
  if (target.base.known && target.index.known)
    return {type, target.base.integer + target.index.integer * size};
  note({"run-time address"});
  return code_.compute(node.at, type,
                       {Op::kElement, 0, code_.reg(node.at, target.index),
                        address_register(node.at, target), target.count, size});
}

}  // namespace pyflame_vision::csl
