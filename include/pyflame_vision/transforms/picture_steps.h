#pragma once

// Two of Pillow's own operations. They move no boxes, and have no JSON form.

#include <array>

#include "pyflame_vision/transforms/sampling.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// The turn or mirror that makes an image with this EXIF orientation, 1 to 8, upright.
struct Upright {
  int orientation = 1;

  static constexpr const char* kName = "Upright";
  static constexpr auto fields() { return std::tuple{field("orientation", &Upright::orientation)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// The pixel at (x, y) is sampled at (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]).
struct AffineMap {
  Size canvas;
  std::array<double, 6> to_source;
  InterpolationMode interpolation = InterpolationMode::nearest;
  WarpFill fill = {};

  static constexpr const char* kName = "AffineMap";
  static constexpr auto fields() {
    using Self = AffineMap;
    return std::tuple{field("canvas", &Self::canvas), field("to_source", &Self::to_source),
                      field("interpolation", &Self::interpolation), field("fill", &Self::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

using PictureSteps = std::tuple<AffineMap, Upright>;

}  // namespace pyflame_vision::transforms
