#include "pyflame_vision/transforms/color_space.h"

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/transforms/channels.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

void convert_hsv(Image& image, graph::ColorFormula::Function function) {
  using enum graph::Arithmetic::Operator;
  const DType dtype = image.dtype();
  image.graph.cast(graph::working_dtype(dtype));
  if (!is_floating(dtype))
    image.graph.append_point(graph::Arithmetic{divide, {white_level(dtype)}});
  image.graph.append_point(graph::ColorFormula{function});
  if (!is_floating(dtype))
    image.graph.append_point(graph::Arithmetic{multiply, {white_level(dtype)}});
  image.graph.cast(dtype, /*saturate=*/true);
}

}  // namespace

void ConvertColor::apply(Sample& sample, const Call& call) const {
  using enum graph::ColorFormula::Function;
  const bool via_rgb = from != to;
  sample.for_each_image([&](Image& image) {
    require_colours(kName, image);
    if (image.channels() != channel_count(from))
      fail(kName, "the source space has ", channel_count(from), " channels, but shape ",
           image.shape(), " has ", image.channels());
    if (!via_rgb) return;
    if (from == ColorSpace::bgr) select_channels(image, {2, 1, 0});
    if (from == ColorSpace::gray) expand_to_rgb(kName, image);
    if (from == ColorSpace::hsv) convert_hsv(image, hsv_to_rgb);
    if (to == ColorSpace::bgr) select_channels(image, {2, 1, 0});
    if (to == ColorSpace::hsv) convert_hsv(image, rgb_to_hsv);
    if (is_picture_or_file(image)) image.mode = to == ColorSpace::hsv ? "HSV" : "RGB";
  });
  if (via_rgb && to == ColorSpace::gray) Grayscale{}.apply(sample, call);
}

}  // namespace pyflame_vision::transforms
