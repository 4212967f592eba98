#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <vector>

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/graph/image_spec.h"
#include "pyflame_vision/graph/mixing_ops.h"

namespace pyflame_vision::graph {

/// An output pixel is a sample at a computed position: rotate, affine, perspective, elastic.
///
/// Under torch's rules positions are floats on a grid from -1 to 1, and the image fades into
/// zeros. Under Pillow's they are doubles, and a pixel is either inside the image or all fill.
struct Warp {
  enum class Sampling : uint8_t { nearest, bilinear, bicubic };

  Size input;
  /// The whole output, and the part of it that is made.
  Size canvas;
  Rect window = Rect::covering(canvas);

  /// source = (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]) / (m[6] x + m[7] y + 1), where the
  /// centre of the first pixel is (0.5, 0.5).
  std::array<double, 8> to_source = {1, 0, 0, 0, 1, 0, 0, 0};
  bool projective = false;
  /// Used instead of the matrix: contiguous float32 [H, W, 2], added to the grid.
  std::optional<Tensor> displacement = {};

  /// Other than nearest, it needs uint8, float32 or float64.
  Sampling sampling = Sampling::nearest;
  Rule rule = Rule::v2;
  /// One value per channel. Under torch's rules, none differs from zeros along the edge.
  std::vector<double> fill = {};

  double fill_of(int channel) const { return fill.empty() ? 0 : fill[channel]; }
  /// Whether positions and values are float64 on the way.
  bool in_doubles(DType dtype) const {
    return dtype == DType::float64 || (rule == Rule::pillow && sampling != Sampling::nearest);
  }
  ImageSpec output(const ImageSpec& spec) const;
  Rect required(Rect /*output*/) const { return Rect::covering(input); }
  Warp narrowed(Rect output) const;
};

std::ostream& operator<<(std::ostream& out, const Warp& warp);

}  // namespace pyflame_vision::graph
