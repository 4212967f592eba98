#pragma once

#include <vector>

#include "csl/message.h"

namespace pyflame_vision::csl {

struct Token {
  /// A mark is a keyword, an operator or punctuation.
  enum Kind : uint8_t { kMark, kName, kBuiltin, kInteger, kFloat, kString, kEnd };
  Kind kind;
  std::string_view text;
  Position at;
};

/// The tokens point into `file` and `text`. The last is `kEnd`.
std::vector<Token> tokenize(std::string_view file, std::string_view text);

}  // namespace pyflame_vision::csl
