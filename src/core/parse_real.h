#pragma once

#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace pyflame_vision {

/// The number that `text` starts with, in any locale, if a double can hold it. `std::from_chars`
/// reads no floats before macOS 26.
inline std::optional<double> parse_real(const std::string& text) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  char* end = nullptr;
  errno = 0;
  const double value = strtod_l(text.c_str(), &end, plain);
  const bool is_out_of_range = errno == ERANGE && (value == 0 || std::isinf(value));
  if (end == text.c_str() || is_out_of_range) return std::nullopt;
  return value;
}

}  // namespace pyflame_vision
