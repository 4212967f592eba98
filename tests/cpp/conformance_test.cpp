#include "conformance_cases.h"
#include "fixtures.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::testing {
namespace {

TEST(Conformance, EveryVectorTargetGivesTheReferencesBits) {
  ASSERT_FALSE(vector_targets().empty());
  for (int number = 0; number < kConformanceCases; ++number) {
    const Image image = conformance_case(number);
    const Tensor want = evaluate(image, Backend::reference);
    for (const std::string& target : vector_targets()) {
      use_vector_target(target);
      const Tensor got = guarded(image.shape(), image.dtype());
      evaluate_into(image, got);
      ASSERT_TRUE(same_bits(got, want)) << "case " << number << " on " << target << '\n'
                                        << explain(image);
    }
  }
  use_vector_target("");
}

TEST(Conformance, FlipsAndPadsAreRightAtEveryWidthAndPixelSize) {
  using namespace transforms;
  const std::vector<Transform> steps{
      HorizontalFlip{}, VerticalFlip{}, Pad{{3, 1, 40, 2}, {{9}}},
      Compose{{Pad{{2, 0, 1, 1}, {}, PaddingMode::edge}, HorizontalFlip{}}},
      Compose{{HorizontalFlip{}, Crop{{1, -2, 4, 50}}, VerticalFlip{}}}};
  Generator random(0);
  for (const std::string& target : vector_targets()) {
    use_vector_target(target);
    for (int width = 1; width <= 140; ++width)
      for (const DType dtype : {DType::uint8, DType::uint16, DType::float32, DType::float64})
        for (const Image& source : {Image(noise({2, 3, width}, dtype, random)),
                                    Image(noise({3, width, 2}, dtype, random), Kind::array),
                                    Image(noise({3, width, 3}, dtype, random), Kind::array)})
          for (const Transform& step : steps) {
            const Image image = step(source);
            const Tensor got = guarded(image.shape(), dtype);
            evaluate_into(image, got);
            ASSERT_TRUE(same_bits(got, evaluate(image, Backend::reference))) << target << '\n'
                                                                             << explain(image);
          }
  }
  use_vector_target("");
}

TEST(Conformance, TheThreadCountChangesNothing) {
  using namespace transforms;
  Generator random(0);
  const Transform chain =
      Compose{{Resize{{301, 777}, InterpolationMode::bicubic}, VerticalFlip{},
               Pad{{5, 5, 5, 5}, {}, PaddingMode::reflect}, ToDtype{DType::float32, true}}};
  const int threads = get_num_threads();
  for (const Dims& shape : {Dims{3, 900, 1100}, Dims{3, 3, 400, 500}}) {
    const Image image = chain(Image(noise(shape, DType::uint8, random)));
    const Tensor want = evaluate(image, Backend::reference);
    for (const int count : {1, 2, 3, 7}) {
      set_num_threads(count);
      EXPECT_TRUE(same_bits(evaluate(image), want)) << count << " threads";
    }
  }
  set_num_threads(threads);
}

}  // namespace
}  // namespace pyflame_vision::testing
