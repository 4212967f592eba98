#include "pyflame_vision/transforms/motion.h"

#include "pyflame_vision/core/overloaded.h"
#include "transforms/annotations/coordinate_rows.h"
#include "transforms/warps/point_maps.h"

namespace pyflame_vision::transforms {
namespace {

// Integers are computed as float32, and truncated at the end.
template <class Compute>
void in_floats(Coordinates& coordinates, Compute compute) {
  const DType dtype = coordinates.dtype;
  if (dtype != DType::float64) coordinates.cast(DType::float32);
  compute();
  coordinates.cast(dtype);
}

// torch holds the ratios as float32, whatever they multiply.
auto scaling(Size from, Size to) {
  const auto across = static_cast<float>(static_cast<double>(to.width) / from.width);
  const auto down = static_cast<float>(static_cast<double>(to.height) / from.height);
  return [=](auto& x, auto& y) {
    x *= across;
    y *= down;
  };
}

auto shifting(Rect window) {
  return [=]<class Real>(Real& x, Real& y) {
    x -= static_cast<Real>(window.left);
    y -= static_cast<Real>(window.top);
  };
}

// The field tells where pixels come from. Its negative stands in for where they go.
template <class Real>
void displace(const DisplacementField& field, Real& x, Real& y) {
  const auto pixel = field.pixel_at(x, y);
  const auto offset = field.offset_at(pixel);
  x = static_cast<Real>(pixel[0] - offset[0]);
  y = static_cast<Real>(pixel[1] - offset[1]);
}

template <class Real>
void flip_box(Numbers<Real>& box, BoxFormat format, int axis, Real extent) {
  switch (format) {
    case BoxFormat::xyxy:
      std::swap(box[axis], box[axis + 2]);
      box[axis + 2] = extent - box[axis + 2];
      break;
    case BoxFormat::xywh: box[axis] += box[axis + 2]; break;
    case BoxFormat::cxcywh:
    case BoxFormat::cxcywhr: break;
    case BoxFormat::xywhr: {  // The second corner becomes the first.
      const auto [cosine, sine] = direction_of(box[4]);
      box[0] += box[2] * cosine;
      box[1] -= box[2] * sine;
      break;
    }
    case BoxFormat::xyxyxyxy:
      rewind(box);
      for (int i = axis + 2; i < 8; i += 2) box[i] = extent - box[i];
      break;
  }
  box[axis] = extent - box[axis];
  if (columns_of(format) == 5) box[4] = axis == 0 ? -box[4] : 180 - box[4];
}

// In all of these, `canvas` is already the new one.
struct MoveBoxes {
  Boxes& boxes;
  Size before;

  // The numbers that say where a box is, as against its size and angle.
  int position_columns() const {
    return boxes.format == corner_format(boxes.format) ? columns_of(boxes.format) : 2;
  }

  template <class Map>
  void warp(Map map, BoxFormat result) const {
    in_floats(boxes.coordinates, [&] {
      boxes.convert(corner_format(result));
      edit_rows(boxes, [&](auto& box) { map_corners(box, is_rotated(result), map); });
      boxes.clamp(boxes.clamping);
      boxes.convert(result);
    });
  }

  void operator()(const AffineMotion& motion) const {
    warp(Homography::forward(motion, before), boxes.format);
  }

  void operator()(const PerspectiveMotion& motion) const {
    const BoxFormat format = boxes.format;
    boxes.convert(corner_format(format));  // Here torchvision rounds integer corners first.
    warp(Homography::forward(motion), format);
  }

  // A rotated box only has its centre moved.
  void operator()(const ElasticMotion& motion) const {
    const DisplacementField field(motion, before);
    const auto map = [&](auto& x, auto& y) {
      x = std::ceil(x);
      y = std::ceil(y);
      displace(field, x, y);
    };
    const BoxFormat format = boxes.format;
    boxes.convert(is_rotated(format) ? BoxFormat::cxcywhr : BoxFormat::xyxy);
    edit_rows(boxes, [&](auto& box) {
      if (is_rotated(format)) return map(box[0], box[1]);
      map_corners(box, false, map);
    });
    boxes.clamp(boxes.clamping);
    boxes.convert(format);
  }

  void operator()(const WindowMotion& motion) const {
    edit_rows(boxes, [&](auto& box) {
      for (int i = 0; i < position_columns(); i += 2) shifting(motion.rect)(box[i], box[i + 1]);
      if (motion.is_crop && boxes.format == BoxFormat::xyxyxyxy) box = enclosing_rectangle(box);
    });
    boxes.clamp(boxes.clamping);
  }

  void operator()(const FlipMotion& motion) const {
    edit_rows(boxes, [&]<class Real>(Numbers<Real>& box) {
      flip_box(box, boxes.format, motion.horizontal ? 0 : 1,
               static_cast<Real>(motion.horizontal ? before.width : before.height));
    });
  }

  void operator()(const ResizeMotion& motion) const {
    if (motion.canvas == before) return;
    const auto scale = scaling(before, motion.canvas);
    if (is_rotated(boxes.format)) return warp(scale, boxes.format);
    in_floats(boxes.coordinates, [&] {
      edit_rows(boxes, [&](auto& box) {
        scale(box[0], box[1]);
        scale(box[2], box[3]);
      });
    });
  }
};

struct MovePoints {
  KeyPoints& points;
  Size before;

  template <class Map>
  void each(Map map) const {
    edit_rows(points, [&](auto& point) { map(point[0], point[1]); });
  }

  template <class Map>
  void warp(Map map) const {
    in_floats(points.coordinates, [&] { each(map); });
  }

  void operator()(const AffineMotion& motion) const { warp(Homography::forward(motion, before)); }
  void operator()(const PerspectiveMotion& motion) const { warp(Homography::forward(motion)); }
  void operator()(const WindowMotion& motion) const { each(shifting(motion.rect)); }

  void operator()(const ElasticMotion& motion) const {
    const DisplacementField field(motion, before);
    warp([&](auto& x, auto& y) { displace(field, x, y); });
  }

  // A key point names a pixel, where a box names the edges between pixels.
  void operator()(const FlipMotion& motion) const {
    each([&]<class Real>(Real& x, Real& y) {
      Real& flipped = motion.horizontal ? x : y;
      flipped = static_cast<Real>((motion.horizontal ? before.width : before.height) - 1) - flipped;
    });
  }

  void operator()(const ResizeMotion& motion) const {
    if (motion.canvas != before) warp(scaling(before, motion.canvas));
  }
};

}  // namespace

Size canvas_after(const Motion& motion, Size before) {
  return std::visit(Overloaded{[](const AffineMotion& affine) { return affine.canvas; },
                               [](const WindowMotion& window) { return window.rect.size(); },
                               [](const ResizeMotion& resize) { return resize.canvas; },
                               [&](const PerspectiveMotion&) { return before; },
                               [&](const ElasticMotion&) { return before; },
                               [&](const FlipMotion&) { return before; }},
                    motion);
}

void apply_motion(const Motion& motion, Boxes& boxes) {
  const Size before = boxes.canvas;
  boxes.canvas = canvas_after(motion, before);
  std::visit(MoveBoxes{boxes, before}, motion);
}

void apply_motion(const Motion& motion, KeyPoints& points) {
  const Size before = points.canvas;
  points.canvas = canvas_after(motion, before);
  std::visit(MovePoints{points, before}, motion);
}

}  // namespace pyflame_vision::transforms
