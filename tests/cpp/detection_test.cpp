#include <gtest/gtest.h>

#include <algorithm>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/transforms.h"

namespace pyflame_vision::transforms {
namespace {

Sample sample_with_box(const std::array<float, 4>& box) {
  const Tensor row = Tensor::empty({1, 4}, DType::float32);
  std::copy(box.begin(), box.end(), row.data<float>());
  return {{Image(Tensor::empty({3, 50, 100}, DType::uint8))},
          {Boxes(row, BoxFormat::xyxy, {50, 100})}};
}

TEST(Detection, BoxesFollowALetterboxAndComeBack) {
  Sample sample = sample_with_box({10, 5, 30, 25});
  Record record;
  Recorder recorder(record, default_generator());
  Transform(Compose{{HorizontalFlip{}, Letterbox{{200, 200}}}}).apply(sample, recorder);
  EXPECT_EQ(sample.size("test"), (Size{200, 200}));
  EXPECT_EQ(sample.boxes[0].coordinates.values, (std::vector<double>{140, 60, 180, 100}));

  const Boxes source = record.to_source(sample.boxes[0]);
  EXPECT_EQ(source.canvas, (Size{50, 100}));
  EXPECT_EQ(source.coordinates.values, (std::vector<double>{10, 5, 30, 25}));
}

TEST(Detection, AStepWithItsOwnGeneratorIsReplayed) {
  Transform zoom = RandomZoomOut{.p = 1};
  zoom.set_generator(std::make_shared<Generator>(1));
  const Transform steps = Compose{{zoom, RandomResize{20, 90}}};
  Sample first = sample_with_box({10, 5, 30, 25});
  Sample second = first;

  Record record;
  Generator generator(2);
  Recorder recorder(record, generator);
  steps.apply(first, recorder);
  Replayer replayer(record);
  steps.apply(second, replayer);
  replayer.finish();
  EXPECT_EQ(record.words.size(), 5U);
  EXPECT_EQ(second.boxes[0].coordinates.values, first.boxes[0].coordinates.values);
  EXPECT_THROW(steps.apply(second, replayer), ValidationError);
}

}  // namespace
}  // namespace pyflame_vision::transforms
