#include <gtest/gtest.h>

#include <algorithm>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/ops/grid_sample.h"
#include "pyflame_vision/ops/nms.h"
#include "pyflame_vision/ops/roi.h"

namespace pyflame_vision::ops {
namespace {

Tensor counting(const Dims& shape) {
  Tensor tensor = Tensor::empty(shape, DType::float32);
  for (int64_t i = 0; i < tensor.numel(); ++i) tensor.data<float>()[i] = static_cast<float>(i);
  return tensor;
}

TEST(Ops, SuppressDetectionBoxes) {
  const std::vector<DetectionBox> found{{0, 0, 4, 2, 0.5F, 1}, {1, 0, 4, 2, 0.75F, 2}};
  EXPECT_EQ(found[0].iou(found[1]), 0.75F);
  EXPECT_EQ(NMS{0.5}(found).shape(), Dims{1});
  EXPECT_EQ(NMS{0.5}(found).at({0}), 1);
  EXPECT_EQ(BatchedNMS{0.5}(found).shape(), Dims{2});
  EXPECT_EQ(SoftNMS{.method = SoftNMS::Method::linear}(found).second.at({1}), 0.125);
}

TEST(Ops, PoolRegions) {
  const Tensor features = counting({2, 1, 4, 4});
  const Tensor rois = rois_from(std::vector<ROI>{{1, 0, 0, 2, 2}});
  EXPECT_EQ((ROIAlign{.output_size = {1, 1}, .aligned = true}(features, rois).at({0, 0, 0, 0})),
            18.5);
  EXPECT_EQ((ROIPool{{1, 1}}(features, rois).at({0, 0, 0, 0})), 26);
  EXPECT_THROW((ROIPool{{1, 1}}(features.narrow(0, 0, 1), rois)), ValidationError);
}

TEST(Ops, TheIdentityGridGivesTheImage) {
  const Tensor image = counting({1, 2, 4, 16});
  const Tensor theta = counting({1, 2, 3});
  const std::array identity{1.0F, 0.0F, 0.0F, 0.0F, 1.0F, 0.0F};
  std::copy(identity.begin(), identity.end(), theta.data<float>());
  const Tensor sampled = GridSample{}(image, affine_grid(theta, image.shape()));
  EXPECT_TRUE(std::equal(image.begin(), image.end(), sampled.begin(), sampled.end()));
}

}  // namespace
}  // namespace pyflame_vision::ops
