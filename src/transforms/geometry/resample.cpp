#include "transforms/geometry/resample.h"

#include <atomic>
#include <cmath>

#include "graph/pending_size.h"
#include "pyflame_vision/transforms/resize.h"
#include "transforms/color/color_support.h"
#include "transforms/geometry/resize_taps.h"

namespace pyflame_vision::transforms {
namespace {

using graph::Axis;
using graph::AxisMap;

enum class NearestRule : uint8_t {
  legacy,
  legacy_in_doubles,
  exact,
  exact_in_doubles,
  exact_for_small_outputs,
  pillow
};

// Each rule rounds differently, and an integer formula misses some indices of each.
AxisMap nearest_axis(int input, int output, NearestRule rule) {
  if (input == output) return AxisMap::identity(input);
  const float scale = static_cast<float>(input) / static_cast<float>(output);
  const double step = static_cast<double>(input) / output;
  double pillow_position = step / 2;
  std::vector<int> positions(output);
  for (int i = 0; i < output; ++i, pillow_position += step) {
    const auto index = static_cast<float>(i);
    double position = pillow_position;
    if (rule == NearestRule::legacy) position = index * scale;
    if (rule == NearestRule::exact_for_small_outputs) position = (index + 0.5F) * scale;
    if (rule == NearestRule::exact)
      position = std::max(std::fma(scale, index + 0.5F, -0.5F), 0.0F) + 0.5F;
    if (rule == NearestRule::legacy_in_doubles) position = static_cast<float>(i * step);
    if (rule == NearestRule::exact_in_doubles) position = static_cast<float>((i + 0.5) * step);
    positions[i] = std::min(static_cast<int>(position), input - 1);
  }
  return AxisMap(std::move(positions));
}

NearestRule nearest_rule(InterpolationMode mode, Size size, DType dtype, bool pillow) {
  if (pillow) return NearestRule::pillow;
  const bool is_exact = mode == InterpolationMode::nearest_exact;
  if (size.height + size.width <= 128)
    return is_exact ? NearestRule::exact_for_small_outputs : NearestRule::legacy;
  if (dtype == DType::float64)
    return is_exact ? NearestRule::exact_in_doubles : NearestRule::legacy_in_doubles;
  return is_exact ? NearestRule::exact : NearestRule::legacy;
}

std::atomic<int> pillow_version = 1300;  // 100 * major + minor

// The order matters, because the image is rounded and clamped between the passes.
bool pillow_resizes_rows_first(Size input, Size output) {
  const int rows_lost = input.height - output.height;
  if (pillow_version >= 1300) return rows_lost > 0 && rows_lost > 2 * (input.width - output.width);
  return pillow_version >= 1202 && rows_lost > 0 && input.height > int64_t{100} * input.width;
}

// Pillow sums a deep image in doubles, and stores it after each pass.
void filter_deep_picture(Image& image, const graph::Filter& filter) {
  const DType dtype = image.dtype();
  image.graph.cast(DType::float64);
  image.graph.append(filter);
  if (!is_floating(dtype)) {
    image.graph.append_point(graph::Arithmetic{graph::Arithmetic::Operator::add, {0.5}});
    image.graph.append_point(graph::Curve{graph::Curve::Function::floor});
  }
  image.graph.cast(dtype, /*saturate=*/true);
}

void append_filters(Image& image, Size size, AxisResize how, TapFormat format, bool rows_first) {
  for (const Axis axis : {rows_first ? Axis::y : Axis::x, rows_first ? Axis::x : Axis::y}) {
    how.input = axis == Axis::x ? image.size().width : image.size().height;
    how.output = axis == Axis::x ? size.width : size.height;
    if (how.input == how.output) continue;
    graph::Filter filter(axis, resize_taps(how, format));
    if (filter.table->dtype() == image.dtype())
      image.graph.append(std::move(filter));
    else
      filter_deep_picture(image, filter);
  }
}

}  // namespace

void match_pillow_version(int major, int minor) { pillow_version = 100 * major + minor; }

void resample(Image& image, Size size, InterpolationMode mode, bool antialias, const Call& call) {
  graph::check_pending_size("resize", size.height, size.width);
  const Size input = image.size();
  if (input == size) return;

  const bool pillow =
      call.follows_pillow(image) || (call.options.pillow_exact && image.kind != Kind::mask);
  const bool holds_labels =
      image.kind == Kind::mask || (pillow && (image.mode == "P" || image.mode == "1"));
  if (holds_labels || mode == InterpolationMode::nearest ||
      mode == InterpolationMode::nearest_exact) {
    const NearestRule rule = nearest_rule(mode, size, image.dtype(), pillow);
    return image.graph.append(graph::Remap{nearest_axis(input.height, size.height, rule),
                                           nearest_axis(input.width, size.width, rule)});
  }

  antialias = antialias || pillow;
  if (!antialias && mode != InterpolationMode::bilinear && mode != InterpolationMode::bicubic)
    fail("resize", "interpolation '", name_of(mode), "' needs antialias=True");

  const DType dtype = image.dtype();
  const bool in_doubles =
      dtype == DType::float64 || (dtype != DType::uint8 && call.follows_pillow(image));
  const bool in_float =
      !in_doubles && (dtype != DType::uint8 || (call.follows_v1_tensors(image) && !pillow));
  const bool weighs_by_alpha = pillow && dtype == DType::uint8 && has_alpha(image);
  const bool rows_first = pillow && pillow_resizes_rows_first(input, size);
  if (weighs_by_alpha) image.graph.append_point(graph::Premultiply{});
  if (in_float) image.graph.cast(DType::float32);
  const TapFormat fixed = pillow ? TapFormat::pillow_fixed : TapFormat::torch_fixed;
  append_filters(image, size, {0, 0, mode, antialias, call.options.kernel, pillow},
                 in_doubles ? TapFormat::doubles
                 : in_float ? TapFormat::floats
                            : fixed,
                 rows_first);
  if (in_float) image.graph.cast(dtype, /*saturate=*/true);
  if (weighs_by_alpha) image.graph.append_point(graph::Premultiply{.undo = true});
}

}  // namespace pyflame_vision::transforms
