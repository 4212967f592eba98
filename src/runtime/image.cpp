#include "pyflame_vision/runtime/image.h"

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision {
namespace {

Tensor channels_first(const Tensor& pixels, Kind kind) {
  // Instance masks may number zero, which a batch may be and channels may not.
  if (kind == Kind::mask && pixels.ndim() > 2) return pixels.unsqueeze(-3);
  const bool channels_last = kind == Kind::array || kind == Kind::picture;
  return channels_last && pixels.ndim() >= 3 ? pixels.move_axis(-1, -3) : pixels;
}

}  // namespace

std::string_view name_of(Kind kind) {
  constexpr std::string_view kNames[] = {"tensor",      "NumPy array",   "PIL image",
                                         "opened file", "Image",         "Video",
                                         "Mask",        "BoundingBoxes", "KeyPoints"};
  return kNames[static_cast<int>(kind)];
}

Image::Image(const Tensor& pixels, Kind as, std::string pillow_mode)
    : Image(graph::Graph(channels_first(pixels, as)), as, std::move(pillow_mode)) {
  has_channel_axis = pixels.ndim() > 2 && as != Kind::mask;
}

Image::Image(graph::Graph pending, Kind as, std::string pillow_mode)
    : graph(std::move(pending)), kind(as), mode(std::move(pillow_mode)) {}

Dims Image::shape() const {
  const auto [height, width] = size();
  check_image_size("result", height, width);  // Whoever makes room for it asks here first.
  if (patch_size != 0) {
    const int64_t area = int64_t{patch_size} * patch_size;
    return graph.batch_shape() + Dims{int64_t{height} * width / area, channels() * area};
  }
  if (!has_channel_axis && channels() == 1) return graph.batch_shape() + Dims{height, width};
  return channels_last() ? graph.batch_shape() + Dims{height, width, channels()} : graph.shape();
}

}  // namespace pyflame_vision
