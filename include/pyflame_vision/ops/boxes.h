#pragma once

// Boxes are [..., 4] of any numeric dtype, as (x1, y1, x2, y2) unless a format is given.

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/transforms/annotations.h"

namespace pyflame_vision::ops {

using transforms::BoxFormat;

/// Integers become float32 where a centre or an angle is involved.
Tensor box_convert(const Tensor& boxes, BoxFormat from, BoxFormat to);
Tensor box_area(const Tensor& boxes, BoxFormat format = BoxFormat::xyxy);
Tensor clip_boxes_to_image(const Tensor& boxes, double height, double width);
/// The int64 indices of the [N, 4] boxes whose sides are both at least `min_size`.
Tensor remove_small_boxes(const Tensor& boxes, double min_size);
/// The first and last nonzero columns and rows of [N, H, W] masks, as float32 [N, 4]. An empty mask
/// gives zeros.
Tensor masks_to_boxes(const Tensor& masks);

// Each of [..., N, K] against each of [..., M, K], as [..., N, M]. The leading axes broadcast. A
// ratio of two zero areas is 0.

/// Takes the rotated formats too.
Tensor box_iou(const Tensor& first, const Tensor& second, BoxFormat format = BoxFormat::xyxy);
Tensor generalized_box_iou(const Tensor& first, const Tensor& second);
Tensor distance_box_iou(const Tensor& first, const Tensor& second, double eps = 1e-7);
Tensor complete_box_iou(const Tensor& first, const Tensor& second, double eps = 1e-7);

}  // namespace pyflame_vision::ops
