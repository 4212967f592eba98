// The names that CSL defines.

#include <algorithm>

#include "csl/compiler/compiler.h"

namespace pyflame_vision::csl {

const Symbol* find_predefined(std::string_view name) {
  static const auto symbols = [] {
    std::map<std::string_view, Symbol> all;
    const auto define = [&](std::string_view word, const Value& value) {
      all.emplace(word, Symbol{Symbol::kValue, value});
    };
    for (const Kind kind :
         {Kind::kVoid, Kind::kBool, Kind::kI16, Kind::kU16, Kind::kI32, Kind::kU32, Kind::kF32,
          Kind::kMemoryDsd, Kind::kFabricIn, Kind::kFabricOut, Kind::kColor, Kind::kInputQueue,
          Kind::kOutputQueue, Kind::kLocalTaskId, Kind::kDataTaskId})
      define(name_of(kind), {.type = {Kind::kType}, .meaning = {kind}});
    for (int direction = kWest; direction <= kRamp; ++direction)
      define(kDirectionNames[direction], known(Kind::kDirection, direction));
    define("false", known(Kind::kBool, 0));
    define("true", known(Kind::kBool, 1));
    return all;
  }();
  const auto found = symbols.find(name);
  return found == symbols.end() ? nullptr : &found->second;
}

bool is_reserved_name(std::string_view name) {
  constexpr std::string_view kOtherNames[] = {"bf16",
                                              "cb16",
                                              "comptime_float",
                                              "comptime_int",
                                              "comptime_string",
                                              "control_task_id",
                                              "direction",
                                              "f16",
                                              "f64",
                                              "mem4d_dsd",
                                              "type",
                                              "ut_id"};
  const bool integer_type = name.size() > 1 && (name[0] == 'i' || name[0] == 'u') &&
                            name.find_first_not_of("0123456789", 1) == std::string_view::npos;
  return integer_type || find_predefined(name) != nullptr ||
         std::ranges::find(kOtherNames, name) != std::end(kOtherNames);
}

}  // namespace pyflame_vision::csl
