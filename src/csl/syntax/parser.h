#pragma once

#include <vector>

#include "csl/message.h"

namespace pyflame_vision::csl {

/// A node of the syntax tree. Each kind's comment lists its text, then its children.
struct Syntax {
  enum Kind : uint8_t {
    kAbsent,  // Stands for an optional child.
    kInteger,
    kFloat,
    kString,
    kName,
    kBuiltin,          // name; arguments
    kCall,             // function, arguments
    kIndex,            // array, indices
    kField,            // name; owner
    kFollow,           // pointer
    kAddress,          // place
    kNegate,           // operand
    kNot,              // operand
    kBinary,           // operator; left, right
    kOr,               // left, right
    kChoice,           // condition, then, optional else
    kStruct,           // members
    kMember,           // name, empty in a tuple; value, or a parameter's type
    kAccess,           // variable; extent, element
    kArray,            // type, elements
    kArrayType,        // element, sizes
    kPointerType,      // target
    kManyPointerType,  // element
    kFunctionType,     // result, parameters
    kBlock,            // statements
    kConst,            // name; optional type, value
    kVar,              // name; optional type, optional value
    kParam,            // name; optional type, optional default
    kAssign,           // "=" or "+="; place, value
    kIf,               // condition, then, optional else
    kWhile,            // condition, optional step, body
    kFor,              // variable; range, body
    kReturn,           // optional value
    kFunction,         // name; block of members, result, body
    kTask,             // as a function
    kLayout,           // body
    kComptime,         // body
  };

  const Syntax& operator[](size_t index) const { return children[index]; }
  bool present() const { return kind != kAbsent; }

  Kind kind = kAbsent;
  Position at = {};
  std::string_view text = {};
  std::vector<Syntax> children = {};
  int height = 0;
};

/// A block of the file's declarations, which points into `file` and `text`.
Syntax parse(std::string_view file, std::string_view text);

}  // namespace pyflame_vision::csl
