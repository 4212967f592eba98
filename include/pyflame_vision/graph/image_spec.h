#pragma once

#include <ostream>

#include "pyflame_vision/core/dtype.h"
#include "pyflame_vision/core/geometry.h"

namespace pyflame_vision::graph {

/// What is known of an image before any pixel is computed.
struct ImageSpec {
  int channels = 0;
  Size size;
  DType dtype = DType::uint8;

  bool operator==(const ImageSpec&) const = default;
};

inline std::ostream& operator<<(std::ostream& out, const ImageSpec& spec) {
  return out << spec.channels << 'x' << spec.size << ' ' << spec.dtype;
}

}  // namespace pyflame_vision::graph
