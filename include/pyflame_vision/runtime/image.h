#pragma once

#include <string>
#include <string_view>

#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision {

/// What a value was given as, and so what it comes back as. Transforms follow torchvision's rules
/// for that type; back ends never see it.
enum class Kind : uint8_t {
  /// [..., C, H, W]
  tensor,
  /// [..., H, W, C], as a bare NumPy array is.
  array,
  /// A PIL image: [H, W, C], under Pillow's rules.
  picture,
  /// An opened file: [C, H, W], under Pillow's rules in v1 and the tensor's in v2.
  file,
  /// The `tv_tensors` types: [..., C, H, W], and [..., H, W] for a mask.
  image,
  video,
  mask,
  /// No `Image` has these kinds. They are keys, for arguments that are given by type.
  boxes,
  points,
};

std::string_view name_of(Kind kind);

/// An image, or a batch of them, whose pixels are not computed yet. It is cheap to copy, and it
/// shares the memory of the tensor that it was made from.
struct Image {
  /// `pixels` is laid out as `as` says, or is [H, W].
  explicit Image(const Tensor& pixels, Kind as = Kind::tensor, std::string pillow_mode = {});
  Image(graph::Graph pending, Kind as, std::string pillow_mode);

  const graph::ImageSpec& spec() const { return graph.spec(); }
  Size size() const { return spec().size; }
  int channels() const { return spec().channels; }
  DType dtype() const { return spec().dtype; }
  bool channels_last() const { return kind == Kind::array || kind == Kind::picture; }
  /// The shape that evaluation gives.
  Dims shape() const;

  graph::Graph graph;
  Kind kind;
  /// Pillow's name for the channels of a picture or a file: "RGB", "L", "P".
  std::string mode;
  /// For mode "P": R, G and B of each index, if they are known.
  std::vector<uint8_t> palette;
  /// False for an [H, W] input and for a mask, whose leading axes are all a batch.
  bool has_channel_axis = true;
  /// If not 0, the pixels are stored as flattened squares of this side: [..., patches, C * P * P].
  int patch_size = 0;
};

}  // namespace pyflame_vision
