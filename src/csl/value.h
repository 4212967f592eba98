#pragma once

#include <memory>
#include <vector>

#include "csl/syntax/parser.h"
#include "csl/types.h"

namespace pyflame_vision::csl {

struct Module;
struct Contents;

/// What an expression gives: something known at compile time, or the register that will hold it.
struct Value {
  Kind kind() const { return type.kind; }

  Type type = {};
  /// An integer, a bool, an address, or the number of a colour, queue, task or direction.
  int64_t integer = 0;
  double real = 0;
  bool known = true;
  /// Whether nothing else reads the register, so that its instruction may write elsewhere.
  bool temporary = false;
  /// Known DSDs have registers too.
  int16_t reg = 0;
  /// A string, or the name of a library or of one of its functions.
  std::string_view text = {};
  /// The type that a value of kind `kType` stands for.
  Type meaning = {};
  /// The declaration of a function or task.
  const Syntax* syntax = nullptr;
  Module* module = nullptr;
  std::shared_ptr<const Contents> contents = {};
};

struct Member {
  std::string_view name;
  Value value;
};

/// What a struct or an array holds.
struct Contents {
  std::vector<Member> members;
  /// An array's elements; one stands for all.
  std::vector<uint32_t> words;
  int depth = 0;
};

inline Value known(Kind kind, int64_t integer) { return {{kind}, integer}; }

inline Value in_register(Type type, int16_t reg, bool temporary = false) {
  return {.type = type, .known = false, .temporary = temporary, .reg = reg};
}

/// A member of a struct, or null.
const Value* find_member(const Value& owner, std::string_view name);
/// The word that holds a known scalar or pointer.
uint32_t bits_of(const Value& value);
/// "integer" or "float" for numbers, and otherwise the name of the kind.
std::string_view class_of(Kind kind);

/// Applies the implicit conversions: of a literal, and of a pointer to an array.
Value coerce(Position at, Value value, const Type& type);

}  // namespace pyflame_vision::csl
