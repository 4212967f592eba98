#pragma once

// How a geometric step moves coordinates. Pixel (0, 0) covers [0, 1) x [0, 1), and y points down.

#include <array>
#include <variant>

#include "pyflame_vision/transforms/annotations.h"

namespace pyflame_vision::transforms {

/// source = (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]) for the output point (x, y).
struct AffineMotion {
  std::array<double, 6> to_source;
  Size canvas;
  /// Whether `rotate` made it, and not `affine`.
  bool is_rotation = false;
};

/// source = (c[0] x + c[1] y + c[2], c[3] x + c[4] y + c[5]) / (c[6] x + c[7] y + 1).
struct PerspectiveMotion {
  std::array<double, 8> to_source;
};

/// Contiguous float32 [H, W, 2]: each output pixel's (x, y) offset to its source, where 2 is the
/// image's whole width or height.
struct ElasticMotion {
  Tensor displacement;
};

/// The canvas becomes `rect`, which may reach outside it.
struct WindowMotion {
  Rect rect;
  /// Whether `crop` made it, and not `pad`.
  bool is_crop = true;
};

struct FlipMotion {
  bool horizontal;
};

struct ResizeMotion {
  Size canvas;
};

using Motion = std::variant<AffineMotion, PerspectiveMotion, ElasticMotion, WindowMotion,
                            FlipMotion, ResizeMotion>;

Size canvas_after(const Motion& motion, Size before);

/// By torchvision's rules, rounding and clamping included.
void apply_motion(const Motion& motion, Boxes& boxes);
void apply_motion(const Motion& motion, KeyPoints& points);

}  // namespace pyflame_vision::transforms
