#include "fixtures.h"
#include "passes/plan.h"
#include "pyflame_vision/transforms/picture_steps.h"

namespace pyflame_vision::testing {
namespace {

using namespace transforms;

Image streamed(const Transform& chain) {
  const Tensor pixels = guarded({375, 500, 3}, DType::uint8);
  return chain({graph::Graph(std::make_shared<StreamedImage>(pixels)), Kind::file, "RGB"});
}

TEST(Passes, TheEvaluationChainIsOneStageOverTheNeededRegion) {
  const Image image =
      streamed(Compose{{Resize{{256}}, CenterCrop{{224, 224}}, HorizontalFlip{}, ToTensor{},
                        Normalize{{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}}});
  const passes::Plan plan = passes::make_plan(image.graph);
  EXPECT_EQ(plan.region, (Rect{23, 84, 329, 330}));
  ASSERT_EQ(plan.stages.size(), 1U);
  const passes::Stage& stage = plan.stages[0];
  EXPECT_FALSE(stage.read);
  EXPECT_EQ(stage.ring_rows, 3);
  ASSERT_EQ(stage.points.size(), 1U);
  EXPECT_EQ(std::get<graph::Lookup>(stage.points[0].op).table->forms.size(), 3U);
}

TEST(Passes, AVerticalFlipOfAStreamNeedsNoBuffer) {
  const Image image = streamed(Compose{{VerticalFlip{}, Resize{{100}}}});
  const passes::Plan plan = passes::make_plan(image.graph);
  EXPECT_EQ(plan.order, passes::RowOrder::up);
  EXPECT_FALSE(plan.stages.at(0).buffers_input);
}

TEST(Passes, ReflectingAStreamBuffersOnlyWhatIsReflected) {
  const Image image =
      streamed(Compose{{Resize{{10, 20}}, Pad{{2, 2, 2, 2}, {}, PaddingMode::reflect}}});
  const passes::Plan plan = passes::make_plan(image.graph);
  EXPECT_TRUE(plan.stages.at(1).buffers_input);
  EXPECT_EQ(plan.stages.at(1).input.size, (Size{10, 20}));
}

TEST(Passes, AStreamIsTurnedOnlyOnceItIsSmall) {
  for (int orientation = 5; orientation <= 8; ++orientation) {
    const Image image = streamed(Compose{{Upright{orientation}, Resize{{40, 30}}}});
    const passes::Plan plan = passes::make_plan(image.graph);
    ASSERT_EQ(plan.stages.size(), 2U);
    EXPECT_FALSE(plan.stages[0].read);
    EXPECT_EQ(plan.stages[1].input.size, (Size{30, 40}));
  }
}

TEST(Passes, RemapsThatCancelLeaveNothing) {
  const Image image = streamed(
      Compose{{HorizontalFlip{}, Pad{{4, 4, 4, 4}}, CenterCrop{{375, 500}}, HorizontalFlip{}}});
  EXPECT_TRUE(passes::make_plan(image.graph).stages.empty());
}

}  // namespace
}  // namespace pyflame_vision::testing
