#include "pyflame_vision/core/error.h"

#include <system_error>

namespace pyflame_vision {

std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef", kNamed = "\t\n\r", kNames = "tnr";
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    // U+0080 to U+009F are controls too.
    const bool is_wide = text[i] == '\xC2' && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    if (is_wide) ++i;
    const auto code = static_cast<unsigned char>(text[i]);
    if (const size_t named = kNamed.find(text[i]); named != std::string_view::npos)
      shown += {'\\', kNames[named]};
    else if (is_wide || code < 0x20 || code == 0x7F)
      shown += {'\\', 'x', kDigits[code / 16], kDigits[code % 16]};
    else
      shown += text[i];
  }
  return shown;
}

FileError::FileError(int error_number, std::string file)
    : Error(concat(printable(file), ": ", std::generic_category().message(error_number))),
      code(error_number),
      path(std::move(file)) {}

void fail_internally(const char* file, int line, const char* condition) {
  throw InternalError(concat("internal error at ", file, ':', line, ": expected ", condition,
                             ". This is a bug in PyFlameVision; please report it."));
}

}  // namespace pyflame_vision
