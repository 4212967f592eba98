#pragma once

// What the colour transforms share.

#include <functional>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

inline graph::Rule rule_for(const Image& image, const Call& call) {
  if (call.follows_pillow(image) && image.dtype() == DType::uint8) return graph::Rule::pillow;
  return call.follows_v1_tensors(image) ? graph::Rule::v1 : graph::Rule::v2;
}

inline bool is_picture_or_file(const Image& image) {
  return image.kind == Kind::picture || image.kind == Kind::file;
}

inline bool has_alpha(const Image& image) {
  return is_picture_or_file(image) && (image.mode == "RGBA" || image.mode == "LA");
}

inline bool is_cmyk(const Image& image) {
  return is_picture_or_file(image) && image.mode == "CMYK";
}

/// Refuses a picture whose values are not colours, such as palette indices.
void require_colours(std::string_view op, const Image& image);
/// The number of channels without alpha, which must be 1 or 3.
int gray_or_rgb(std::string_view op, const Image& image);

/// Ends work that was done in floats: clamps to the dtype's range and truncates to it.
void clamp_and_cast(graph::Graph& graph, DType dtype);
/// Gives a picture that has alpha its `original` alpha again.
void restore_alpha(Image& image, graph::Graph original);

void select_channels(Image& image, std::vector<int> sources);
/// Makes any picture RGB, as Pillow's `convert` does, and any one-channel image three.
void expand_to_rgb(std::string_view op, Image& image);
/// Runs `work` on the image. As Pillow does, a CMYK one becomes RGB for it, and then gets no black.
void through_rgb(std::string_view op, Image& image, const std::function<void()>& work);

}  // namespace pyflame_vision::transforms
