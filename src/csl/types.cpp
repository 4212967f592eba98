#include "csl/types.h"

#include "csl/message.h"

namespace pyflame_vision::csl {

std::optional<int64_t> exact_result(char op, int64_t a, int64_t b, Kind kind) {
  int64_t result = 0;
  if (op == '+' && __builtin_add_overflow(a, b, &result)) return std::nullopt;
  if (op == '-' && __builtin_sub_overflow(a, b, &result)) return std::nullopt;
  if (op == '*' && __builtin_mul_overflow(a, b, &result)) return std::nullopt;
  if (op == '/' || op == '%') {
    if (b == 0) return std::nullopt;
    result = op == '/' ? a / b : a % b;
  }
  if (!holds(kind, result)) return std::nullopt;
  return result;
}

std::string arithmetic_fault(char op, int64_t a, int64_t b, Kind kind) {
  const std::string sum = join({a, " ", std::string_view(&op, 1), " ", b});
  return b == 0 ? sum + " divides by zero" : join({sum, " overflows ", name_of(kind)});
}

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::kVoid: return "void";
    case Kind::kBool: return "bool";
    case Kind::kI16: return "i16";
    case Kind::kU16: return "u16";
    case Kind::kI32: return "i32";
    case Kind::kU32: return "u32";
    case Kind::kF32: return "f32";
    case Kind::kPointer: return "pointer";
    case Kind::kManyPointer: return "many-item pointer";
    case Kind::kMemoryDsd: return "mem1d_dsd";
    case Kind::kFabricIn: return "fabin_dsd";
    case Kind::kFabricOut: return "fabout_dsd";
    case Kind::kAnyInteger: return "comptime_int";
    case Kind::kAnyFloat: return "comptime_float";
    case Kind::kColor: return "color";
    case Kind::kInputQueue: return "input_queue";
    case Kind::kOutputQueue: return "output_queue";
    case Kind::kMicrothread: return "ut_id";
    case Kind::kLocalTaskId: return "local_task_id";
    case Kind::kDataTaskId: return "data_task_id";
    case Kind::kDirection: return "direction";
    case Kind::kMemcpyParams: return "memcpy parameters";
    case Kind::kString: return "string";
    case Kind::kStruct: return "struct";
    case Kind::kArray: return "array";
    case Kind::kType: return "type";
    case Kind::kFunction: return "function";
    case Kind::kTask: return "task";
    case Kind::kModule: return "module";
    case Kind::kLibrary: return "library";
    case Kind::kLibraryFunction: return "library function";
  }
  return {};
}

std::string name_of(const Type& type) {
  if (type.element == Kind::kVoid) return std::string(name_of(type.kind));
  std::string name = type.kind == Kind::kPointer ? "*" : type.kind == Kind::kArray ? "" : "[*]";
  if (type.read_only) name += "const ";
  if (type.columns != 0) {
    name += join({"[", type.rows, ", ", type.columns, "]"});
  } else if (type.rows != 0) {
    name += join({"[", type.rows, "]"});
  }
  return name.append(name_of(type.element));
}

}  // namespace pyflame_vision::csl
