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

/// What values of a dtype are computed in, where their own arithmetic will not do.
constexpr DType working_dtype(DType dtype) {
  return dtype == DType::float64 ? dtype : DType::float32;
}

}  // namespace pyflame_vision::graph
