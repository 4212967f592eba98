#include "pyflame_vision/transforms/tone.h"

#include <cmath>

#include "pyflame_vision/transforms/convert.h"
#include "transforms/checks.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

using graph::Curve;
using graph::Reduce;

void scale_by(Image& image, graph::Arithmetic::Operator op, double constant) {
  image.graph.append_point(graph::Arithmetic{op, {constant}});
}

void look_up_in_statistic(Image& image, Reduce::Statistic statistic) {
  image.graph.share();
  graph::Graph table = image.graph;
  table.append(Reduce{statistic, image.size()});
  image.graph.append_point(graph::LookupInOperand{}, std::move(table));
}

void raise_to_gamma(Image& image, const AdjustGamma& step, const Call& call) {
  const auto [gamma, gain] = step;
  require_colours("adjust_gamma", image);
  if (has_alpha(image)) image.graph.share();
  const graph::Graph original = image.graph;
  const graph::Rule rule = rule_for(image, call);
  const Api api = rule == graph::Rule::v2 ? Api::v2 : Api::v1;
  const DType dtype = image.dtype();
  if (!is_floating(dtype))
    rescale(image, rule == graph::Rule::pillow ? DType::float64 : DType::float32, api);
  image.graph.append_point(Curve{Curve::Function::power, gamma});
  if (gain != 1) scale_by(image, graph::Arithmetic::Operator::multiply, gain);
  if (gain != 1 || api == Api::v1) clamp_and_cast(image.graph, image.dtype());
  rescale(image, dtype, api);
  restore_alpha(image, original);
}

}  // namespace

void AdjustGamma::check() const {
  check_at_least("adjust_gamma", "gamma", gamma, 0);
  check_finite("adjust_gamma", "gain", gain);
}

void AdjustGamma::apply(Sample& sample, const Call& call) const {
  sample.for_each_image([&](Image& image) {
    through_rgb("adjust_gamma", image, [&] { raise_to_gamma(image, *this, call); });
  });
}

void Invert::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([](Image& image) {
    if (image.mode != "1") require_colours("invert", image);
    image.graph.append_point(
        Curve{Curve::Function::invert_from, -INFINITY, white_level(image.dtype())});
  });
}

void Solarize::check() const { check_finite("solarize", "the threshold", threshold); }

void Solarize::apply(Sample& sample, const Call& call) const {
  sample.for_each_image([&](Image& image) {
    require_colours("solarize", image);
    const double white = white_level(image.dtype());
    if (threshold > white && !call.follows_pillow(image))
      fail<TypeError>("solarize", "the threshold ", threshold, " is above ", white,
                      ", the largest ", image.dtype(), " level");
    // torch compares in float32, which can bring a threshold down onto a whole level.
    const double from = call.follows_pillow(image) ? threshold : static_cast<float>(threshold);
    image.graph.append_point(Curve{Curve::Function::invert_from, from, white});
  });
}

void Posterize::check() const {
  if (bits < 0 || bits > 8) fail("posterize", "bits is ", bits, "; it must be between 0 and 8");
}

void Posterize::apply(Sample& sample, const Call& /*call*/) const {
  using enum graph::Arithmetic::Operator;
  sample.for_each_image([&](Image& image) {
    require_colours("posterize", image);
    const double levels = std::ldexp(1.0, bits);
    if (is_floating(image.dtype())) {
      scale_by(image, multiply, levels);
      image.graph.append_point(Curve{Curve::Function::floor});
      image.graph.append_point(Curve{Curve::Function::clamp, 0, levels - 1});
      return scale_by(image, multiply, 1 / levels);
    }
    const double step = (white_level(image.dtype()) + 1) / levels;
    if (step <= 1) return;
    scale_by(image, divide, step);
    scale_by(image, multiply, step);
  });
}

void Autocontrast::apply(Sample& sample, const Call& call) const {
  sample.for_each_image([&](Image& image) {
    require_colours("autocontrast", image);
    const graph::Rule rule = rule_for(image, call);
    if (rule == graph::Rule::pillow)
      return look_up_in_statistic(image, Reduce::Statistic::stretching_table);
    const DType dtype = image.dtype();
    image.graph.share();
    graph::Graph range = image.graph;
    if (dtype != DType::uint8) range.cast(graph::working_dtype(dtype));
    range.append(Reduce{Reduce::Statistic::range, image.size()});
    image.graph.cast(graph::working_dtype(dtype));
    image.graph.append_point(
        graph::Combine{graph::Combine::Function::stretch, rule, white_level(dtype)},
        std::move(range));
    clamp_and_cast(image.graph, dtype);
  });
}

void Equalize::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([](Image& image) {
    if (image.kind == Kind::picture && image.mode == "P") expand_to_rgb("equalize", image);
    require_colours("equalize", image);
    const DType dtype = image.dtype();
    rescale(image, DType::uint8, Api::v2);
    look_up_in_statistic(image, Reduce::Statistic::equalizing_table);
    rescale(image, dtype, Api::v2);
  });
}

void ToneCurve::check() const {
  if (levels.empty() || levels.size() % 256 != 0)
    fail(kName, "it needs 256 levels per channel, got ", levels.size());
  for (const int level : levels)
    if (level < 0 || level > 255) fail(kName, "the level ", level, " is outside 0..255");
}

void ToneCurve::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    require_colours(kName, image);
    const auto curves = static_cast<int>(levels.size() / 256);
    if (image.dtype() != DType::uint8)
      fail<TypeError>(kName, "it takes uint8 images, got ", image.dtype());
    if (curves != 1 && curves != image.channels())
      fail(kName, curves, " curves do not fit ", image.channels(), " channels");
    graph::LookupTable table{DType::uint8, {}, {}, [] { return "tone curve"; }};
    for (int c = 0; c < image.channels(); ++c)
      std::copy_n(levels.begin() + 256 * (c % curves), 256, table.channels.emplace_back().begin());
    image.graph.append_point(
        graph::Lookup{std::make_shared<const graph::LookupTable>(std::move(table))});
  });
}

}  // namespace pyflame_vision::transforms
