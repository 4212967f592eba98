#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace pyflame_vision::csl {

struct Position {
  std::string_view file;
  int line = 0;
};

/// Text or a number. Lists of these keep the hundreds of messages cheap to compile.
struct Piece {
  Piece(const char* words) : text(words) {}
  Piece(std::string_view words) : text(words) {}
  Piece(const std::string& words) : text(words) {}
  Piece(int64_t value) : number(value), is_number(true) {}

  std::string_view text;
  int64_t number = 0;
  bool is_number = false;
};
using Message = std::initializer_list<Piece>;

std::string join(Message message);
[[noreturn, gnu::cold]] void refuse(Message message);
[[noreturn, gnu::cold]] void refuse(Position at, Message message);
/// For what may well be CSL, but is not in the subset.
[[noreturn, gnu::cold]] void refuse_form(Position at, Message form);

}  // namespace pyflame_vision::csl
