// The example of docs/extending.md.

#include "fixtures.h"
#include "pyflame_vision/cerebras/cerebras.h"

namespace pyflame_vision::transforms {
namespace {

/// Multiplies each channel by its own random gain.
struct RandomGain {
  double spread;

  static constexpr const char* kName = "RandomGain";
  static constexpr auto fields() { return std::tuple{field("spread", &RandomGain::spread)}; }

  void check() const {
    if (!(spread >= 0 && spread <= 1)) fail(kName, "spread is ", spread, "; it must be in [0, 1]");
  }

  void apply(Sample& sample, const Call& call) const {
    // Drawn once, so that all the images of a sample change alike.
    std::vector<double> gains(3);
    for (double& gain : gains) gain = call.random.uniform(1 - spread, 1 + spread);
    sample.for_each_image([&](Image& image) {
      const DType dtype = image.dtype();
      image.graph.cast(DType::float32);
      image.graph.append_point(graph::Arithmetic{graph::Arithmetic::Operator::multiply, gains});
      image.graph.cast(dtype, /*saturate=*/true);
    });
  }
};

TEST(OwnStep, FusesAndRunsOnOtherBackEnds) {
  const Transform chain = Compose{{Resize{{8, 9}}, RandomGain{0.5}}};
  Generator pixels(0), first(1), second(1);
  const Image image(testing::noise({3, 20, 20}, DType::uint8, pixels));
  const Image drawn = chain(image, first);
  const Tensor got = evaluate(drawn);
  EXPECT_TRUE(testing::same_bits(got, evaluate(drawn, Backend::reference)));
  EXPECT_FALSE(testing::same_bits(got, evaluate(Transform(Resize{{8, 9}})(image))));
  const cerebras::RunOptions interpreted{.executor = cerebras::Executor::interpreter};
  EXPECT_TRUE(testing::same_bits(
      got, cerebras::compile(chain, image.shape()).run(image, second, interpreted).values));
  EXPECT_THROW(Transform(RandomGain{2}), ValidationError);
}

}  // namespace
}  // namespace pyflame_vision::transforms
