#include "pyflame_vision/transforms/color.h"
#include "pyflame_vision/transforms/convert.h"
#include "transforms/checks.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

using graph::ColorFormula;
using graph::Combine;
using graph::Graph;
using graph::Rule;

constexpr const char* kAdjustNames[] = {"adjust_brightness", "adjust_contrast", "adjust_saturation",
                                        "adjust_hue", "adjust_sharpness"};

void adjust_brightness(Image& image, double factor) {
  require_colours("adjust_brightness", image);
  const DType dtype = image.dtype();
  std::vector<double> factors(has_alpha(image) ? image.channels() : 1, factor);
  if (has_alpha(image)) factors.back() = 1;
  if (!is_floating(dtype)) image.graph.cast(DType::float32);
  image.graph.append_point(
      graph::Arithmetic{graph::Arithmetic::Operator::multiply, std::move(factors)});
  clamp_and_cast(image.graph, dtype);
}

// Pillow's gray is black ink alone there: that of each pixel, or of their mean.
void blend_cmyk_with_gray(const char* op, Image& image, double factor, bool with_mean) {
  image.graph.share();
  Image gray = image;
  expand_to_rgb(op, gray);
  gray.graph.cast(DType::float32);
  gray.graph.append_point(ColorFormula{ColorFormula::Function::gray, Rule::pillow});
  if (with_mean) {
    gray.graph.append(graph::Reduce{graph::Reduce::Statistic::rounded_mean, image.size()});
  }
  gray.graph.append_point(graph::ColorMatrix{{0, 0, 0, -1}, {0, 0, 0, 255}});
  image.graph.cast(DType::float32);
  image.graph.append_point(Combine{Combine::Function::blend, Rule::pillow, factor},
                           std::move(gray.graph));
  clamp_and_cast(image.graph, DType::uint8);
}

void adjust_contrast(Image& image, double factor, Rule rule) {
  if (is_cmyk(image)) return blend_cmyk_with_gray("adjust_contrast", image, factor, true);
  const int colours = gray_or_rgb("adjust_contrast", image);
  const DType dtype = image.dtype();
  image.graph.share();
  const Graph original = image.graph;
  image.graph.cast(graph::working_dtype(dtype));
  Graph mean = image.graph;
  if (colours == 3)
    mean.append_point(ColorFormula{ColorFormula::Function::gray, rule, 0, !is_floating(dtype)});
  if (mean.spec().channels > 1) mean.append_point(graph::SelectChannels{{0}});
  using Statistic = graph::Reduce::Statistic;
  mean.append(graph::Reduce{rule == Rule::pillow ? Statistic::rounded_mean : Statistic::mean,
                            image.size()});
  image.graph.append_point(Combine{Combine::Function::blend, rule, factor}, std::move(mean));
  clamp_and_cast(image.graph, dtype);
  restore_alpha(image, original);
}

void adjust_saturation(Image& image, double factor, Rule rule) {
  if (is_cmyk(image)) return blend_cmyk_with_gray("adjust_saturation", image, factor, false);
  if (gray_or_rgb("adjust_saturation", image) == 1) return;
  const DType dtype = image.dtype();
  image.graph.cast(graph::working_dtype(dtype));
  image.graph.append_point(
      ColorFormula{ColorFormula::Function::saturation, rule, factor, !is_floating(dtype)});
  clamp_and_cast(image.graph, dtype);
}

void adjust_hue(Image& image, double shift, Rule rule) {
  if (gray_or_rgb("adjust_hue", image) == 1) return;
  const DType dtype = image.dtype();
  const auto convert = [&](DType to) {
    rule == Rule::pillow ? image.graph.cast(to)
                         : rescale(image, to, rule == Rule::v1 ? Api::v1 : Api::v2);
  };
  convert(DType::float32);  // As torchvision does, even for float64.
  image.graph.append_point(ColorFormula{ColorFormula::Function::hue, rule, shift});
  convert(dtype);
}

// The outermost pixels lack neighbours, and stay as they are.
void adjust_sharpness(Image& image, double factor, Rule rule) {
  require_colours("adjust_sharpness", image);
  const auto [height, width] = image.size();
  if (height <= 2 || width <= 2) return;
  const Rect interior{1, 1, height - 2, width - 2};
  const DType dtype = image.dtype();
  image.graph.share();
  const Graph original = image.graph;
  Graph sharp = original;
  sharp.cast(graph::working_dtype(dtype));
  Graph centre = sharp;
  centre.append(graph::Remap::crop(interior));
  sharp.append(graph::Filter(
      graph::Axis::x, graph::TapTable::convolution("box", {1, 1, 1}, interior.width, dtype)));
  sharp.append(graph::Filter(
      graph::Axis::y, graph::TapTable::convolution("box", {1, 1, 1}, interior.height, dtype)));
  sharp.append_point(Combine{Combine::Function::sharpen, rule, factor, !is_floating(dtype)},
                     std::move(centre));
  clamp_and_cast(sharp, dtype);
  if (rule == Rule::v1 && !is_floating(dtype)) {
    // v1 blends the border with itself, and truncating that can cost a level.
    image.graph.cast(graph::working_dtype(dtype));
    Graph same = image.graph;
    image.graph.append_point(Combine{Combine::Function::blend, rule, factor}, std::move(same));
    clamp_and_cast(image.graph, dtype);
  }
  image.graph.append_point(graph::Paste{interior}, std::move(sharp));
  if (is_floating(dtype)) clamp_and_cast(image.graph, dtype);
  restore_alpha(image, original);
}

}  // namespace

void Adjust::check() const {
  const char* op = kAdjustNames[static_cast<int>(quality)];
  if (quality != Quality::hue) return check_at_least(op, "the factor", factor, 0);
  if (!(factor >= -0.5 && factor <= 0.5))
    fail(op, "the hue factor is ", factor, "; it must be between -0.5 and 0.5");
}

void Adjust::apply(Sample& sample, const Call& call) const {
  sample.for_each_image([&](Image& image) {
    const Rule rule = rule_for(image, call);
    switch (quality) {
      case Quality::brightness: return adjust_brightness(image, factor);
      case Quality::contrast: return adjust_contrast(image, factor, rule);
      case Quality::saturation: return adjust_saturation(image, factor, rule);
      case Quality::hue:
        return through_rgb("adjust_hue", image, [&] { adjust_hue(image, factor, rule); });
      case Quality::sharpness: return adjust_sharpness(image, factor, rule);
    }
  });
}

}  // namespace pyflame_vision::transforms
