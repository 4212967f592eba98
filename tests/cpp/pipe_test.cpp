#include "pyflame_vision/transforms/pipe.h"

#include "fixtures.h"
#include "pyflame_vision/ops/patches.h"
#include "pyflame_vision/transforms/json.h"
#include "transforms/json/base64.h"

namespace pyflame_vision::testing {
namespace {

using transforms::Pipe;

TEST(Pipe, EqualsItsStepsOnEachImage) {
  Generator random(1);
  const std::vector<Image> frames{Image(noise({20, 31, 3}, DType::uint8, random), Kind::array),
                                  Image(noise({45, 17, 3}, DType::uint8, random), Kind::array)};
  const Tensor out = guarded({2, 3, 8, 9}, DType::float32);
  Pipe(frames).resize({8, 9}).normalize({128}, {64}).to_planar().run(out);
  const transforms::Transform steps =
      transforms::Compose{{transforms::Resize{{8, 9}}, transforms::ToPlanar{},
                           transforms::Sub{{128}}, transforms::Div{{64}}}};
  for (int i = 0; i < 2; ++i)
    EXPECT_TRUE(same_bits(out.select(0, i), evaluate(steps(frames[i]), Backend::reference)));
  EXPECT_THROW(Pipe(frames).run(), ValidationError);
}

TEST(Patches, BothBackEndsStoreThemAndStayInBounds) {
  Generator random(2);
  for (const int side : {1, 3, 16}) {
    const Tensor images = noise({2, 3, 48, 96}, DType::float32, random);
    const Image image = transforms::Transform(transforms::Patchify{side})(Image(images));
    const Tensor patches = guarded(image.shape(), image.dtype());
    evaluate_into(image, patches);
    EXPECT_TRUE(same_bits(patches, evaluate(image, Backend::reference)));
    EXPECT_TRUE(same_bits(ops::patch2im(patches, {48, 96}, side), images));
  }
}

TEST(Json, EveryStepThatHasValidDefaultsComesBack) {
  int stored = 0;
  const auto round_trip = [&]<class T>(const T& step) {
    std::string text;
    try {
      text = transforms::to_json(step);
    } catch (const ValidationError&) {
      return;  // It has an argument with no default.
    }
    ++stored;
    const transforms::Transform loaded = transforms::from_json(text);
    EXPECT_NE(loaded.as<T>(), nullptr) << text;
    EXPECT_EQ(transforms::to_json(loaded), text);
  };
  std::apply([&](const auto&... steps) { (round_trip(steps), ...); }, transforms::AllSteps{});
  EXPECT_GE(stored, 10);
}

struct ForeignStep {
  static constexpr const char* kName = "ForeignStep";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(transforms::Sample& /*sample*/, const transforms::Call& /*call*/) const {}
};

TEST(Json, RefusesAStepThatItCouldNotLoad) {
  EXPECT_THROW(transforms::to_json(ForeignStep{}), TypeError);
}

TEST(Json, Base64) {
  using Case = std::pair<std::string, std::string>;
  for (const auto& [plain, coded] :
       {Case{"", ""}, Case{"f", "Zg=="}, Case{"fo", "Zm8="}, Case{"foo\xff", "Zm9v/w=="}}) {
    EXPECT_EQ(transforms::json::to_base64(std::as_bytes(std::span(plain))), coded);
    std::string decoded(plain.size(), ' ');
    EXPECT_TRUE(transforms::json::from_base64(coded, std::as_writable_bytes(std::span(decoded))));
    EXPECT_EQ(decoded, plain);
  }
  std::array<std::byte, 2> two{};
  for (const char* bad : {"Zg==", "Zm9v", "Zm8", "Z!8="})
    EXPECT_FALSE(transforms::json::from_base64(bad, two)) << bad;
}

}  // namespace
}  // namespace pyflame_vision::testing
