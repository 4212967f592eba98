// The example of docs/extending.md.

#include "fixtures.h"
#include "pyflame_vision/cerebras/cerebras.h"

namespace pyflame_vision::transforms {
namespace {

/// Multiplies each channel by its gain.
struct Gain {
  std::vector<double> gains;

  void apply(Sample& sample, const Call& /*call*/) const {
    sample.for_each_image([&](Image& image) {
      const DType dtype = image.dtype();
      image.graph.cast(DType::float32);
      image.graph.append_point(graph::Arithmetic{graph::Arithmetic::Operator::multiply, gains});
      image.graph.cast(dtype, /*saturate=*/true);
    });
  }
};

/// The same, with each gain drawn from (1 - spread, 1 + spread).
struct RandomGain {
  double spread = 0;

  static constexpr const char* kName = "RandomGain";
  static constexpr auto fields() { return std::tuple{field("spread", &RandomGain::spread)}; }
  void check() const {
    if (!(spread >= 0 && spread <= 1)) fail(kName, "spread is ", spread, "; it must be in [0, 1]");
  }

  struct Draws {
    std::vector<double> gains;

    static constexpr auto fields() { return std::tuple{field("gains", &Draws::gains)}; }
  };
  Draws draw(Sample& sample, const Call& call) const {
    std::vector<double> gains(shared_channels(kName, sample));
    for (double& gain : gains) gain = call.random.uniform(1 - spread, 1 + spread);
    return {gains};
  }
  Gain with(const Draws& draws) const { return {draws.gains}; }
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
