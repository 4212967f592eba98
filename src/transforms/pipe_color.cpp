#include "pyflame_vision/core/error.h"
#include "pyflame_vision/transforms/pipe.h"

namespace pyflame_vision::transforms {
Pipe Pipe::cvt_color(std::string_view code) const { fail("cvt_color", code); }
}  // namespace pyflame_vision::transforms
