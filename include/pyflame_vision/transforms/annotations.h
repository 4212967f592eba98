#pragma once

// Boxes and key points. They are few, so steps compute them at once, unlike pixels.

#include <string_view>
#include <vector>

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::transforms {

/// Numbers of a dtype: whatever is stored is rounded as that dtype rounds it.
struct Coordinates {
  /// Copies the tensor.
  explicit Coordinates(const Tensor& tensor);

  Tensor tensor() const;
  void cast(DType to);

  std::vector<double> values;
  Dims shape;
  DType dtype;
  /// Whether any step has written them.
  bool edited = false;
};

/// (x, y) is a corner, (cx, cy) the centre, and r the anticlockwise angle in degrees.
enum class BoxFormat : uint8_t { xyxy, xywh, cxcywh, xywhr, cxcywhr, xyxyxyxy };

/// How boxes are kept on the canvas. `soft` lets the corners of a rotated box stick out where that
/// keeps more of the object, and is otherwise the same as `hard`.
enum class Clamping : uint8_t { none, soft, hard };

std::string_view name_of(BoxFormat format);
std::string_view name_of(Clamping clamping);

constexpr bool is_rotated(BoxFormat format) { return format >= BoxFormat::xywhr; }

constexpr int columns_of(BoxFormat format) {
  if (format == BoxFormat::xyxyxyxy) return 8;
  return is_rotated(format) ? 5 : 4;
}

struct Boxes {
  /// `rows` is [..., columns_of(as)], on an image of size `on`.
  Boxes(const Tensor& rows, BoxFormat as, Size on, Clamping mode = Clamping::soft);

  int64_t count() const { return std::ssize(coordinates.values) / columns_of(format); }
  /// Rotated formats convert only to rotated ones.
  void convert(BoxFormat to);
  void clamp(Clamping mode);
  /// For each box, whether it lies on the canvas and is large enough.
  std::vector<bool> valid(double min_size, double min_area) const;

  Coordinates coordinates;
  BoxFormat format;
  Size canvas;
  /// What steps do after they move the boxes.
  Clamping clamping;
};

struct KeyPoints {
  /// `points` is [..., 2], each (x, y), on an image of size `on`.
  KeyPoints(const Tensor& points, Size on);

  void clamp();
  /// For each entry of the first axis, whether all its points lie on the canvas.
  std::vector<bool> valid() const;

  Coordinates coordinates;
  Size canvas;
};

}  // namespace pyflame_vision::transforms
