#include "transforms/warps/warp_image.h"

#include "graph/pending_size.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

// Without rotation or shear, Pillow adds up a step along each axis.
graph::AxisMap stepped_axis(double step, double offset, int input, int output) {
  std::vector<int> positions(output);
  double position = offset + step * 0.5;
  for (int i = 0; i < output; ++i, position += step)
    positions[i] =
        position >= 0 && position < input ? static_cast<int>(position) : graph::AxisMap::kFill;
  return graph::AxisMap(std::move(positions));
}

}  // namespace

void check_warp_mode(std::string_view op, InterpolationMode mode) {
  if (mode > InterpolationMode::bicubic)
    fail(op, "interpolation '", name_of(mode),
         "' is for resizing; use nearest, bilinear or bicubic");
}

Fill fill_for(const Image& image, Fill fill, const Call& call) {
  if (!call.is_picture(image) || image.dtype() != DType::uint8) return fill;
  const auto clip = [](std::vector<double>& values) {
    for (double& value : values) value = std::clamp(std::trunc(value), 0.0, 255.0);
  };
  clip(fill.values);
  for (auto& [kind, values] : fill.by_kind) clip(values);
  return fill;
}

void warp_image(std::string_view op, Image& image, graph::Warp warp, InterpolationMode mode,
                const WarpFill& fill, const Call& call) {
  using Sampling = graph::Warp::Sampling;
  graph::check_pending_size(op, warp.canvas.height, warp.canvas.width);
  const bool picture = call.follows_pillow(image);
  const bool pillow = picture && !warp.displacement;
  const bool holds_labels =
      image.kind == Kind::mask || (picture && (image.mode == "P" || image.mode == "1"));
  if (!holds_labels && mode == InterpolationMode::bilinear) warp.sampling = Sampling::bilinear;
  if (!holds_labels && mode == InterpolationMode::bicubic) warp.sampling = Sampling::bicubic;
  const bool as_v1 = call.follows_v1_tensors(image) || (picture && call.api == Api::v1);
  warp.rule = pillow ? graph::Rule::pillow : as_v1 ? graph::Rule::v1 : graph::Rule::v2;
  if (fill) fill->spread_over_masks(image);
  if (fill || pillow) warp.fill = fill_for(image, fill.value_or(Fill{}), call).resolve(op, image);

  if (warp.sampling == Sampling::nearest) {
    const auto& m = warp.to_source;
    if (!pillow || warp.projective || m[1] != 0 || m[3] != 0 || call.options.merge_resamples)
      return image.graph.append(std::move(warp));
    return image.graph.append(graph::Remap{
        stepped_axis(m[4], m[5], warp.input.height, warp.canvas.height),
        stepped_axis(m[0], m[2], warp.input.width, warp.canvas.width), false, warp.fill});
  }
  const DType dtype = image.dtype();
  const bool weighs_by_alpha = pillow && dtype == DType::uint8 && has_alpha(image);
  if (weighs_by_alpha) image.graph.append_point(graph::Premultiply{});
  if (dtype != DType::uint8) image.graph.cast(graph::working_dtype(dtype));
  image.graph.append(std::move(warp));
  image.graph.cast(dtype, /*saturate=*/true);
  if (weighs_by_alpha) image.graph.append_point(graph::Premultiply{.undo = true});
}

}  // namespace pyflame_vision::transforms
