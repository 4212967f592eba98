#include "csl/message.h"

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::csl {

std::string join(Message message) {
  std::string text;
  for (const Piece& piece : message) {
    if (piece.is_number) text += std::to_string(piece.number);
    text += piece.text;
  }
  return text;
}

void refuse(Message message) { fail("csl", join(message)); }

void refuse(Position at, Message message) { refuse({at.file, ":", at.line, ": ", join(message)}); }

void refuse_form(Position at, Message form) {
  refuse(at, {join(form), " is outside the interpreter's subset of CSL"});
}

}  // namespace pyflame_vision::csl
