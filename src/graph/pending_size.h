#pragma once

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::graph {

/// For a step's result, of which a later crop may need only a part. The limits bound that part,
/// once it is known; until then the size need only be one that a graph can describe.
inline void check_pending_size(std::string_view op, int64_t height, int64_t width) {
  if (std::min(height, width) < 1 || std::max(height, width) > Limits::kLargestSide)
    check_image_size(op, height, width);
}

}  // namespace pyflame_vision::graph
