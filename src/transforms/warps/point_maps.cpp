#include "transforms/warps/point_maps.h"

#include "pyflame_vision/core/error.h"

namespace pyflame_vision::transforms {

Homography Homography::forward(const AffineMotion& motion, Size before) {
  const auto& m = motion.to_source;
  Homography map = Homography{{m[0], m[1], m[2], m[3], m[4], m[5], 0, 0, 1}}.inverse();
  if (!motion.is_rotation || motion.canvas == before) return map;
  // An expanded canvas is rounded up around the image. torchvision leaves that margin out, and
  // measures from where the image's corners land.
  for (const int row : {0, 3})
    map.entries[row + 2] = -std::min(map.entries[row] * before.width, 0.0) -
                           std::min(map.entries[row + 1] * before.height, 0.0);
  return map;
}

Homography Homography::forward(const PerspectiveMotion& motion) {
  const auto& c = motion.to_source;
  return Homography{{c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], 1}}.inverse();
}

Homography Homography::inverse() const {
  const auto at = [&](int row, int column) { return entries[row % 3 * 3 + column % 3]; };
  const auto cofactor = [&](int row, int column) {
    return at(row + 1, column + 1) * at(row + 2, column + 2) -
           at(row + 1, column + 2) * at(row + 2, column + 1);
  };
  const double determinant =
      at(0, 0) * cofactor(0, 0) + at(0, 1) * cofactor(0, 1) + at(0, 2) * cofactor(0, 2);
  if (!std::isnormal(determinant))
    fail("warp", "the matrix has determinant ", determinant,
         ", so boxes and key points cannot follow it");
  const double scale = std::isnormal(cofactor(2, 2)) ? cofactor(2, 2) : determinant;
  Homography result{};
  for (int i = 0; i < 9; ++i) result.entries[i] = cofactor(i % 3, i / 3) / scale;
  return result;
}

DisplacementField::DisplacementField(const ElasticMotion& motion, Size canvas)
    : offsets_(motion.displacement.data<float>()), canvas_(canvas) {
  const Tensor& field = motion.displacement;
  if (field.shape() != Dims{canvas.height, canvas.width, 2})
    fail("elastic", "the displacement has shape ", field.shape(), ", but the canvas is ", canvas);
  PYFLAME_VISION_ASSERT(field.dtype() == DType::float32 && field.is_contiguous());
}

std::array<int, 2> DisplacementField::pixel_at(double x, double y) const {
  const auto index = [](double position, int side) {
    return position > 0 ? static_cast<int>(std::min(position, side - 1.0)) : 0;
  };
  return {index(x, canvas_.width), index(y, canvas_.height)};
}

std::array<double, 2> DisplacementField::offset_at(std::array<int, 2> pixel) const {
  const float* offset = offsets_ + 2 * (int64_t{pixel[1]} * canvas_.width + pixel[0]);
  return {0.5 * canvas_.width * offset[0], 0.5 * canvas_.height * offset[1]};
}

}  // namespace pyflame_vision::transforms
