#include "pyflame_vision/transforms/annotation_steps.h"

namespace pyflame_vision::transforms {

void ClampBoundingBoxes::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_boxes(
      [&](Boxes& boxes) { boxes.clamp(automatic ? boxes.clamping : clamping_mode); });
}

void ClampKeyPoints::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_points([](KeyPoints& points) { points.clamp(); });
}

void ConvertBoundingBoxFormat::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_boxes([&](Boxes& boxes) { boxes.convert(format); });
}

void SetClampingMode::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_boxes([&](Boxes& boxes) {
    boxes.clamping = clamping_mode;
    boxes.coordinates.edited = true;
  });
}

void ToPureTensor::apply(Sample& sample, const Call& /*call*/) const {
  for (Image& image : sample.images)
    if (image.kind >= Kind::image) image.kind = Kind::tensor;
  sample.untyped = true;
}

}  // namespace pyflame_vision::transforms
