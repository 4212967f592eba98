// What is left out of a call in C++ means what it does in Python.

#include "fixtures.h"
#include "pyflame_vision/data/reader.h"
#include "pyflame_vision/io/encode.h"
#include "pyflame_vision/io/pixels.h"
#include "pyflame_vision/io/sound_jpeg.h"
#include "pyflame_vision/models/weights.h"
#include "pyflame_vision/nn/layers.h"
#include "pyflame_vision/ops/roi.h"
#include "pyflame_vision/transforms/json.h"
#include "pyflame_vision/transforms/pipe.h"

namespace pyflame_vision::testing {
namespace {

Tensor photo(int channels, int height = 40, int width = 60, DType dtype = DType::uint8) {
  Generator random(0);
  return noise({channels, height, width}, dtype, random);
}

Size size_after(const transforms::Transform& step) { return step(Image(photo(3))).size(); }

void expect_same_step(const transforms::Transform& brief, const transforms::Transform& full) {
  EXPECT_EQ(to_json(brief), to_json(full));
}

// Clang suggests the braces that users leave out.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"

TEST(Arguments, OneNumberForASizeIsASquare) {
  using namespace transforms;
  const Size square{24, 24};
  EXPECT_EQ(size_after(CenterCrop{24}), square);
  EXPECT_EQ(size_after(CenterCrop{{24}}), square);
  EXPECT_EQ(size_after(FlooredCenterCrop{24}), square);
  EXPECT_EQ(size_after(RandomCrop{24}), square);
  EXPECT_EQ(size_after(RandomCrop{.size = {24}, .padding = 4}), square);
  EXPECT_EQ(size_after(RandomResizedCrop{24}), square);
  EXPECT_EQ(size_after(Letterbox{24}), square);
  EXPECT_EQ(size_after(models::Preset{.resize_size = 32, .crop_size = {24}}.transform()), square);
  EXPECT_EQ(ops::ROIAlign{7}.get_output_shape({1, 3, 20, 20}, {2, 5}), (Dims{2, 3, 7, 7}));
  EXPECT_EQ(ops::ROIPool{7}.get_output_shape({1, 3, 20, 20}, {2, 5}), (Dims{2, 3, 7, 7}));
  const nn::Value input = nn::Value::input({1, 3, 32, 32});
  EXPECT_EQ(nn::Conv2d(3, 8, {7}, {.stride = {2}, .padding = {3}})->forward(input).shape(),
            (Dims{1, 8, 16, 16}));
  EXPECT_EQ(nn::AdaptiveAvgPool2d({2})->forward(input).shape(), (Dims{1, 3, 2, 2}));
}

TEST(Arguments, TwoNumbersAreHeightAndWidthHoweverTheyAreWritten) {
  using namespace transforms;
  const Size wide{20, 30};
  EXPECT_EQ(size_after(CenterCrop{20, 30}), wide);
  EXPECT_EQ(size_after(CenterCrop{{.height = 20, .width = 30}}), wide);
  EXPECT_EQ(size_after(RandomCrop{20, 30}), wide);
  EXPECT_EQ(size_after(RandomResizedCrop{{20, 30}}), wide);
  EXPECT_EQ(size_after(Resize{{20, 30}}), wide);
  EXPECT_THROW(size_after(CenterCrop{{20, 0}}), ValidationError);
}

TEST(Arguments, OneNumberForAResizeIsTheShorterEdge) {
  using namespace transforms;
  EXPECT_EQ(size_after(Resize{20}), (Size{20, 30}));
  EXPECT_EQ(size_after(Resize{{20}}), (Size{20, 30}));
  EXPECT_EQ(size_after(Resize{std::vector{20}}), (Size{20, 30}));
  EXPECT_EQ(size_after(RandomShortestSize{20}), (Size{20, 30}));
  EXPECT_EQ(size_after(ResizedCrop{{0, 0, 10, 40}, 5}), (Size{5, 20}));
  EXPECT_EQ(Pipe(Image(photo(3))).resize(20).shape(), (Dims{20, 30, 3}));
}

TEST(Arguments, OneNumberStandsForEverySideAndForBothOfAPair) {
  using namespace transforms;
  EXPECT_EQ(size_after(Pad{4}), (Size{48, 68}));
  expect_same_step(Pad{{4, 2}}, Pad{{4, 2, 4, 2}});
  expect_same_step(Blur{{5}, {1.5}}, Blur{{5, 5}, {1.5, 1.5}});
  expect_same_step(GaussianBlur{5}, GaussianBlur{{5, 5}, {0.1, 2.0}});
  expect_same_step(ElasticTransform{{30}, {4}}, ElasticTransform{{30, 30}, {4, 4}});
  expect_same_step(ScaleJitter{64}, ScaleJitter{{64, 64}});
  expect_same_step(JPEG{75}, JPEG{{75, 75}});
}

TEST(Arguments, OneBoundOfAnAngleIsRefused) {
  EXPECT_THROW(size_after(transforms::RandomRotation{30}), ValidationError);
  EXPECT_THROW(size_after(transforms::RandomAffine{30}), ValidationError);
}

#pragma GCC diagnostic pop

TEST(Defaults, AChoiceHasEqualWeights) {
  using namespace transforms;
  expect_same_step(RandomChoice{{Invert{}, Equalize{}}},
                   RandomChoice{{Invert{}, Equalize{}}, {0.5, 0.5}});
}

TEST(Defaults, APoolStepsByItsKernelAndAConvolutionByOne) {
  const nn::Value x = nn::Value::input({1, 3, 12, 12});
  EXPECT_EQ(nn::MaxPool2d({2})->forward(x).shape(), (Dims{1, 3, 6, 6}));
  EXPECT_EQ(nn::AvgPool2d({3}, {.padding = {1}})->forward(x).shape(), (Dims{1, 3, 4, 4}));
  EXPECT_EQ(nn::max_pool2d(x, {2, 3}).shape(), (Dims{1, 3, 6, 4}));
  EXPECT_EQ(nn::avg_pool2d(x, {2}, {.stride = {1}}).shape(), (Dims{1, 3, 11, 11}));
  const nn::ModulePtr conv = nn::Conv2d(3, 2, {3});
  EXPECT_EQ(conv->forward(x).shape(), (Dims{1, 2, 10, 10}));
  EXPECT_EQ(nn::conv2d(x, conv->parameter("weight")).shape(), (Dims{1, 2, 10, 10}));
  EXPECT_THROW(nn::max_pool2d(x, {2}, {.stride = {0}}), ValidationError);
}

TEST(Defaults, OpeningGivesRgbAndDecodingKeepsTheFilesChannels) {
  for (const int channels : {1, 2, 4}) {
    const Tensor image = photo(channels);
    const io::EncodedBytes file{io::encode_png(image), "file"};
    const Tensor rgb = io::decode_image(file, {.mode = io::ImageReadMode::rgb});
    EXPECT_TRUE(same_bits(evaluate(io::open_image(file)), rgb));
    EXPECT_TRUE(same_bits(evaluate(io::open_image(file, {.allow_truncated = true})), rgb));
    EXPECT_EQ(data::Reader{.options = {.allow_truncated = true}}.open(file).channels(), 3);
    EXPECT_EQ(io::open_image(file, {.mode = io::ImageReadMode::unchanged}).channels(), channels);
    EXPECT_TRUE(same_bits(io::decode_image(file), image));
    EXPECT_TRUE(same_bits(io::decode_image(file, {.allow_truncated = true}), image));
  }
}

TEST(Defaults, EveryWayOfOpeningSettlesTheUsualMode) {
  const Tensor gray = photo(1);
  const auto fallback = [&](const io::EncodedBytes& /*file*/, const io::ReadOptions& options) {
    EXPECT_NE(options.mode, io::ImageReadMode::usual);
    return io::open_pixels({gray.move_axis(0, 2), "L"}, options.mode);
  };
  const io::EncodedBytes unknown{gray.select(0, 0).select(0, 0), "file"};
  EXPECT_EQ(io::open_image(unknown, {.fallback = fallback}).channels(), 3);
  EXPECT_TRUE(same_bits(io::decode_image(unknown, {.fallback = fallback}), gray));
  const auto usual = io::ImageReadMode::usual;
  EXPECT_EQ(io::open_pixels({gray.move_axis(0, 2), "L"}, usual).channels(), 3);
  EXPECT_EQ(io::open_sound_jpeg({io::encode_jpeg(gray), "file"}, usual).value().channels(), 3);
}

template <class T>
void expect_only(std::initializer_list<DType> allowed) {
  for (int index = 0; index <= static_cast<int>(DType::float64); ++index) {
    const Tensor tensor = Tensor::empty({2}, static_cast<DType>(index));
    if (std::ranges::count(allowed, tensor.dtype()) == 1)
      EXPECT_EQ(static_cast<const void*>(tensor.data<T>()), tensor.bytes());
    else
      EXPECT_THROW(tensor.data<T>(), TypeError) << tensor.dtype();
  }
}

TEST(ElementTypes, ANumberReadsOnlyItsOwnDtype) {
  expect_only<bool>({DType::boolean});
  expect_only<uint8_t>({DType::uint8});
  expect_only<int8_t>({DType::int8});
  expect_only<uint16_t>({DType::uint16});
  expect_only<int16_t>({DType::int16});
  expect_only<int32_t>({DType::int32});
  expect_only<int64_t>({DType::int64});
  expect_only<long long>({DType::int64});
  expect_only<const float>({DType::float32});
  expect_only<double>({DType::float64});
  expect_only<uint32_t>({});
}

TEST(ElementTypes, BytesViewAnythingAndAStructViewsWholeElements) {
  const Tensor floats = photo(3, 2, 2, DType::float32);
  EXPECT_EQ(static_cast<const void*>(floats.data<const char>()), floats.data<std::byte>());
  using Pixel = std::array<uint8_t, 3>;
  expect_only<Pixel>({DType::boolean, DType::uint8, DType::int8});
}

TEST(ElementTypes, TheErrorNamesWhatTheTensorHolds) {
  try {
    photo(3).data<float>();
    FAIL();
  } catch (const TypeError& error) {
    EXPECT_NE(std::string_view(error.what()).find("holds uint8"), std::string_view::npos);
  }
}

}  // namespace
}  // namespace pyflame_vision::testing
