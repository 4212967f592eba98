#include "csl/value.h"

#include <bit>
#include <cmath>

namespace pyflame_vision::csl {

const Value* find_member(const Value& owner, std::string_view name) {
  for (const Member& member : owner.contents->members)
    if (member.name == name) return &member.value;
  return nullptr;
}

uint32_t bits_of(const Value& value) {
  return is_float(value.kind()) ? std::bit_cast<uint32_t>(static_cast<float>(value.real))
                                : static_cast<uint32_t>(value.integer);
}

std::string_view class_of(Kind kind) {
  return is_integer(kind) ? "integer" : is_float(kind) ? "float" : name_of(kind);
}

Value coerce(Position at, Value value, const Type& type) {
  const Type& from = value.type;
  if (from == type) return value;
  if (from.kind == Kind::kAnyInteger && is_integer(type.kind)) {
    if (!holds(type.kind, value.integer))
      refuse(at, {value.integer, " does not fit ", name_of(type)});
  } else if (from.kind == Kind::kAnyFloat && type.kind == Kind::kF32) {
    value.real = static_cast<float>(value.real);
    if (!std::isfinite(value.real)) refuse(at, {"the number does not fit f32"});
  } else if (from.kind != Kind::kPointer || type.kind != Kind::kManyPointer || from.rows == 0 ||
             from.element != type.element || from.read_only) {
    refuse(at, {"expected ", name_of(type), ", not ", name_of(from)});
  }
  value.type = type;
  return value;
}

}  // namespace pyflame_vision::csl
