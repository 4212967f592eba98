#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace pyflame_vision {

/// The base of every error this library throws.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// With line breaks and other control characters as escapes, since a file's name may hold any.
std::string printable(std::string_view text);

/// A bad value, shape or size.
struct ValidationError : Error {
  explicit ValidationError(std::string_view text) : Error(printable(text)) {}
};

/// An input of a kind or dtype that the operation does not take.
struct TypeError : Error {
  explicit TypeError(std::string_view text) : Error(printable(text)) {}
};

/// Bytes that are not a whole, readable image.
struct DecodeError : ValidationError {
  using ValidationError::ValidationError;
};

/// A file that the system would not open, read or write.
struct FileError : Error {
  FileError(int error_number, std::string file);
  int code;
  std::string path;
};

/// A broken invariant: the bug is ours.
struct InternalError : Error {
  using Error::Error;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return std::move(text).str();
}

/// Throws "[op] parts...". Name the value that was given and the rule it breaks.
template <class Kind = ValidationError, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view op, const Parts&... parts) {
  throw Kind(concat('[', op, "] ", parts...));
}

[[noreturn]] void fail_internally(const char* file, int line, const char* condition);

}  // namespace pyflame_vision

#define PYFLAME_VISION_ASSERT(condition) \
  ((condition) ? void() : ::pyflame_vision::fail_internally(__FILE__, __LINE__, #condition))
