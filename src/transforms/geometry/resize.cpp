#include "pyflame_vision/transforms/resize.h"

#include <cmath>

#include "graph/pending_size.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/transforms/crop.h"
#include "transforms/geometry/resample.h"

namespace pyflame_vision::transforms {
namespace {

// Truncates as torchvision does, but never down to an empty side.
int64_t scaled_side(int64_t side, int64_t numerator, int64_t denominator) {
  return std::max<int64_t>(side * numerator / denominator, 1);
}

RandomResizedCrop::Draws central_fallback(Size input, const std::array<double, 2>& ratio) {
  const double aspect = static_cast<double>(input.width) / input.height;
  const auto [narrowest, widest] = std::minmax(ratio[0], ratio[1]);
  const auto side = [](double length) {
    return std::max(static_cast<int>(std::nearbyint(length)), 1);
  };
  Size size = input;
  if (aspect < narrowest) size.height = side(input.width / narrowest);
  if (aspect > widest) size.width = side(input.height * widest);
  return {(input.height - size.height) / 2, (input.width - size.width) / 2, size.height,
          size.width};
}

void resize_sample(Sample& sample, const Resize& step, InterpolationMode for_masks,
                   const Call& call) {
  sample.move_by_size([&](Size canvas) { return ResizeMotion{step.output_size(canvas)}; }, call);
  sample.for_each_target([&](Image& image) {
    const InterpolationMode mode = image.kind == Kind::mask ? for_masks : step.interpolation;
    resample(image, step.output_size(image.size()), mode, step.antialias, call);
  });
}

}  // namespace

void Resize::check() const {
  if (size.size() > 2) fail(kName, "size has ", size.size(), " values; it takes one or two");
  for (const int side : size)
    if (side < 1) fail(kName, "size must be positive, got ", side);
  if (size.empty() && !max_size) fail(kName, "size is None, so max_size must be given");
  if (!max_size) return;
  if (size.size() == 2)
    fail(kName, "max_size goes with a single size, not with ", Size{size[0], size[1]});
  if (*max_size <= (size.empty() ? 0 : size[0]))
    fail(kName, "max_size = ", *max_size, " must be greater than ",
         size.empty() ? "" : "size = ", size.empty() ? 0 : size[0]);
}

Size Resize::output_size(Size input) const {
  if (size.size() == 2) return {size[0], size[1]};
  const auto [short_in, long_in] = std::minmax(input.height, input.width);
  int64_t shorter = size.empty() ? short_in : size[0];
  int64_t longer = size.empty() ? long_in : scaled_side(size[0], long_in, short_in);
  if (max_size && (size.empty() || longer > *max_size)) {
    shorter = scaled_side(*max_size, shorter, longer);
    longer = *max_size;
  }
  const auto [height, width] =
      input.width <= input.height ? std::pair{longer, shorter} : std::pair{shorter, longer};
  graph::check_pending_size("resize", height, width);
  return {static_cast<int>(height), static_cast<int>(width)};
}

void Resize::apply(Sample& sample, const Call& call) const {
  resize_sample(sample, *this, interpolation, call);
}

void ResizedCrop::check() const {
  Crop{rect}.check();
  Resize{size}.check();
}

void ResizedCrop::apply(Sample& sample, const Call& call) const {
  Crop{rect}.apply(sample, call);
  // Unlike its resize, torchvision's resized crop never gives masks the nearest-exact rule.
  resize_sample(sample, {size, interpolation, std::nullopt, antialias}, InterpolationMode::nearest,
                call);
}

void RandomResizedCrop::check() const {
  check_image_size(kName, size.height, size.width);
  if (!(scale[0] >= 0 && scale[0] <= scale[1] && std::isfinite(scale[1])))
    fail(kName, "scale is (", scale[0], ", ", scale[1], "); it needs 0 <= min <= max");
  if (!(ratio[0] > 0 && ratio[0] <= ratio[1] && std::isfinite(ratio[1])))
    fail(kName, "ratio is (", ratio[0], ", ", ratio[1], "); it needs 0 < min <= max");
}

RandomResizedCrop::Draws RandomResizedCrop::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  Random& random = call.random;
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = 1.0 * input.height * input.width * random.uniform(scale[0], scale[1]);
    const double aspect = random.log_uniform(ratio[0], ratio[1]);
    const double width = std::nearbyint(std::sqrt(area * aspect));
    const double height = std::nearbyint(std::sqrt(area / aspect));
    if (!(width > 0 && width <= input.width && height > 0 && height <= input.height)) continue;
    Draws rect{0, 0, static_cast<int>(height), static_cast<int>(width)};
    rect.top = static_cast<int>(random.integer(0, input.height - rect.height + 1));
    rect.left = static_cast<int>(random.integer(0, input.width - rect.width + 1));
    return rect;
  }
  return central_fallback(input, ratio);
}

ResizedCrop RandomResizedCrop::with(const Draws& draws) const {
  return {{draws.top, draws.left, draws.height, draws.width},
          {size.height, size.width},
          interpolation,
          antialias};
}

}  // namespace pyflame_vision::transforms
