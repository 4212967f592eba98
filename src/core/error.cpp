#include "pyflame_vision/core/error.h"

#include <system_error>

namespace pyflame_vision {

FileError::FileError(int error_number, std::string file)
    : Error(concat(file, ": ", std::generic_category().message(error_number))),
      code(error_number),
      path(std::move(file)) {}

void fail_internally(const char* file, int line, const char* condition) {
  throw InternalError(concat("internal error at ", file, ':', line, ": expected ", condition,
                             ". This is a bug in PyFlameVision; please report it."));
}

}  // namespace pyflame_vision
