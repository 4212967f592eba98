#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pyflame_vision::csl {

enum class Kind : uint8_t {
  kVoid,
  // What a register or memory holds.
  kBool,
  kI16,
  kU16,
  kI32,
  kU32,
  kF32,
  // What only registers hold.
  kPointer,
  kManyPointer,
  kMemoryDsd,
  kFabricIn,
  kFabricOut,
  // What only the compiler holds.
  kAnyInteger,
  kAnyFloat,
  kColor,
  kInputQueue,
  kOutputQueue,
  kMicrothread,
  kLocalTaskId,
  kDataTaskId,
  kDirection,
  kMemcpyParams,
  kString,
  kStruct,
  kArray,
  kType,
  kFunction,
  kTask,
  kModule,
  kLibrary,
  kLibraryFunction,
};

struct Type {
  Kind kind = Kind::kVoid;
  /// For an array or a pointer: the scalar type, and the sizes, with 0 for those that are absent.
  Kind element = Kind::kVoid;
  int rows = 0;
  int columns = 0;
  /// Whether a pointer leads to a constant.
  bool read_only = false;

  int count() const { return (rows == 0 ? 1 : rows) * (columns == 0 ? 1 : columns); }
  bool operator==(const Type&) const = default;
};

constexpr bool is_scalar(Kind kind) { return kind >= Kind::kBool && kind <= Kind::kF32; }
constexpr bool is_dsd(Kind kind) { return kind >= Kind::kMemoryDsd && kind <= Kind::kFabricOut; }
constexpr bool fits_registers(Kind kind) { return kind >= Kind::kBool && kind <= Kind::kFabricOut; }
constexpr bool is_literal(Kind kind) {
  return kind == Kind::kAnyInteger || kind == Kind::kAnyFloat;
}
constexpr bool is_float(Kind kind) { return kind == Kind::kF32 || kind == Kind::kAnyFloat; }
constexpr bool is_unsigned(Kind kind) { return kind == Kind::kU16 || kind == Kind::kU32; }
constexpr bool is_integer(Kind kind) {
  return (kind >= Kind::kI16 && kind <= Kind::kU32) || kind == Kind::kAnyInteger;
}
constexpr bool is_number(Kind kind) { return is_integer(kind) || is_float(kind); }
constexpr int bytes_of(Kind scalar) { return scalar <= Kind::kU16 ? 2 : 4; }

constexpr int64_t lowest(Kind kind) {
  if (is_unsigned(kind)) return 0;
  return kind == Kind::kI16 ? INT16_MIN : kind == Kind::kI32 ? INT32_MIN : -INT64_MAX;
}
constexpr int64_t highest(Kind kind) {
  if (is_unsigned(kind)) return kind == Kind::kU16 ? UINT16_MAX : UINT32_MAX;
  return kind == Kind::kI16 ? INT16_MAX : kind == Kind::kI32 ? INT32_MAX : INT64_MAX;
}
constexpr bool holds(Kind kind, int64_t value) {
  return value >= lowest(kind) && value <= highest(kind);
}
/// Whether `value`, cut toward zero, is an integer of at most 32 bits of that kind. No NaN is.
constexpr bool holds_cut(Kind kind, double value) {
  return value > static_cast<double>(lowest(kind) - 1) &&
         value < static_cast<double>(highest(kind) + 1);
}

/// The integer of that kind in the low bits of a word.
constexpr int64_t integer_in(uint32_t bits, Kind kind) {
  if (kind == Kind::kI16) return static_cast<int16_t>(bits);
  if (kind == Kind::kU16) return static_cast<uint16_t>(bits);
  return kind == Kind::kI32 ? int64_t{static_cast<int32_t>(bits)} : int64_t{bits};
}

/// `a op b` for one of + - * / %, or nothing if it divides by zero or does not fit `kind`.
std::optional<int64_t> exact_result(char op, int64_t a, int64_t b, Kind kind);
/// Why there is no exact result.
std::string arithmetic_fault(char op, int64_t a, int64_t b, Kind kind);

std::string_view name_of(Kind kind);
std::string name_of(const Type& type);

}  // namespace pyflame_vision::csl
