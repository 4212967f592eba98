#include "conformance_cases.h"

#include "fixtures.h"

namespace pyflame_vision::testing {
namespace {

using namespace transforms;

class CaseMaker {
 public:
  explicit CaseMaker(int number) : random_(1, 0, number) {}

  Image make() {
    Image image = source();
    for (int steps = below(7); steps > 0; --steps) extend(image);
    return image;
  }

 private:
  int below(int count) { return static_cast<int>(random_.integer(0, count)); }
  int between(int low, int high) { return low + below(high - low + 1); }

  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[below(static_cast<int>(options.size()))];
  }

  // Sides of 1, primes, and one either side of each vector width.
  int side() {
    return below(2) == 0 ? one_of({1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65})
                         : between(1, 80);
  }
  Size size() { return {side(), side()}; }

  Image source() {
    const auto [height, width] = size();
    const int channels = one_of({1, 2, 3, 3, 3, 4, 5, 17});
    const DType dtype = one_of({DType::uint8, DType::uint8, DType::uint8, DType::float32,
                                DType::float32, DType::uint16, DType::float16, DType::float64});
    const auto pixels = [&](const Dims& shape) { return noise(shape, dtype, random_); };
    switch (below(7)) {
      case 0: return Image(pixels({channels, height, width}));
      case 1: return Image(pixels({2, channels, height, width}));
      case 2: return Image(pixels({height, width, channels}), Kind::array);
      case 3:
        return Image(pixels({height, width, channels + 1}).narrow(2, 0, channels), Kind::array);
      case 4: {
        const int axis = below(3);  // Compilers evaluate a call's arguments in different orders.
        return Image(reversed(pixels({height, width, channels}), axis), Kind::array);
      }
      case 5: return Image(noise({height, width, 4}, DType::uint8, random_), Kind::picture, "RGBA");
      default:
        return {graph::Graph(std::make_shared<StreamedImage>(pixels({height, width, channels}))),
                Kind::file, "RGB"};
    }
  }

  static Tensor reversed(const Tensor& tensor, int axis) {
    Dims strides = tensor.strides();
    strides[axis] *= -1;
    return {tensor.select(axis, tensor.shape()[axis] - 1).bytes(), tensor.dtype(), tensor.shape(),
            strides, tensor.owner()};
  }

  Transform resize() {
    const auto mode = static_cast<InterpolationMode>(below(7));
    const bool may_be_plain =
        mode == InterpolationMode::bilinear || mode == InterpolationMode::bicubic;
    return {Resize{{side(), side()}, mode, {}, !may_be_plain || below(2) == 0},
            one_of({Api::v1, Api::v2, Api::v2})};
  }

  void extend(Image& image) {
    const auto [height, width] = image.size();
    const auto apply = [&](const Transform& step) { image = step(std::move(image), random_); };
    switch (below(17)) {
      case 0:
      case 1:
      case 2: return apply(resize());
      case 3: return apply(Crop{{between(-3, height), between(-3, width), side(), side()}});
      case 4: return apply(RandomCrop{{between(1, height), between(1, width)}});
      case 5: return below(2) == 0 ? apply(HorizontalFlip{}) : apply(VerticalFlip{});
      case 6:
        return apply(Pad{{below(9), below(9), below(9), below(9)},
                         {{1.0 * below(2)}},
                         static_cast<PaddingMode>(below(4))});
      case 7:
        return image.graph.append(
            graph::Remap{graph::AxisMap::identity(width), graph::AxisMap::mirror(height), true});
      case 8:
      case 9: return convert(image);
      case 10:
      case 11: return apply(warp(image.size()));
      default: return apply_if_it_fits(augmentation(image), image);
    }
  }

  Api api() { return one_of({Api::v1, Api::v2}); }

  Transform warp(Size size) {
    const auto mode = one_of(
        {InterpolationMode::nearest, InterpolationMode::bilinear, InterpolationMode::bicubic});
    const WarpFill fill = below(2) == 0 ? WarpFill{} : Fill{{1}};
    switch (below(5)) {
      case 0: return {RandomRotation{{-180, 180}, mode, below(2) == 0, {}, fill}, api()};
      case 1: return {Rotate{90.0 * below(4), mode, true}, api()};
      case 2:
        return {RandomAffine{{0, 9.0 * below(2)}, Pair{0.3, 0.3}, Pair{0.5, 2}, {}, mode, fill},
                api()};
      case 3: return {RandomPerspective{0.9, 1, mode, fill}, api()};
      default:
        return {ElasticTransform{{size.width * 0.2, size.height * 0.2}, {0, 0}, mode, fill}, api()};
    }
  }

  Transform augmentation(const Image& image) {
    const double factor = 2 * random_.unit();
    switch (below(18)) {
      case 0: return {Adjust{Quality::brightness, factor}, api()};
      case 1: return {Adjust{Quality::contrast, factor}, api()};
      case 2: return {Adjust{Quality::saturation, factor}, api()};
      case 3: return {Adjust{Quality::hue, factor / 2 - 0.5}, api()};
      case 4: return {Adjust{Quality::sharpness, factor}, api()};
      case 5: return {Grayscale{one_of({1, 3})}, api()};
      case 6:
        return Compose{{AdjustGamma{factor}, Posterize{between(1, 8)},
                        Solarize{0.5 * white_level(image.dtype())}}};
      case 7: return {Autocontrast{}, api()};
      case 8: return Equalize{};
      case 9: return GaussianBlur{{1 + 2 * below(4), 1 + 2 * below(4)}};
      case 10: return RandomErasing{.p = 1, .value = std::vector<double>(below(2), 1)};
      case 11: return GaussianNoise{};
      case 12: return AugMix{};
      case 13:
        return below(2) == 0 ? Transform(BlendWithPrevious{factor / 2})
                             : PasteFromPrevious::draw(image.size(), 0.5, random_);
      case 14:
        return Compose{{ConvertColor{ColorSpace::bgr, ColorSpace::hsv},
                        ConvertColor{ColorSpace::hsv, ColorSpace::rgb}}};
      case 15:
        return MixChannels{
            {std::vector(image.channels(), 0.4), std::vector(image.channels(), -0.2)}, {0.3}};
      case 16: return JPEG{{5, 95}};
      default:
        return WithOptions{
            {resize(), HorizontalFlip{}, VerticalFlip{}, resize()}, below(2) == 0, below(2) == 0};
    }
  }

  // Many steps take only some channel counts, sizes and dtypes.
  void apply_if_it_fits(const Transform& step, Image& image) {
    try {
      image = step(image, random_);
    } catch (const ValidationError&) {
    } catch (const TypeError&) {
    }
  }

  void convert(Image& image) {
    if (image.kind == Kind::picture) image.kind = Kind::array;
    if (is_floating(image.dtype()) && below(2) == 0) {
      image = Transform(Normalize{{random_.unit()}, {0.5 + random_.unit()}})(std::move(image));
      return;
    }
    const Api rules = api();
    rescale(image,
            one_of({DType::uint8, DType::float32, DType::float32, DType::bfloat16, DType::float16}),
            rules);
  }

  SampleStream random_;
};

}  // namespace

Image conformance_case(int number) { return CaseMaker(number).make(); }

}  // namespace pyflame_vision::testing
