#pragma once

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// H, S and V each span the dtype's range, so uint8 hue has 255 steps to the turn, as in Pillow.
struct ConvertColor {
  ColorSpace from;
  ColorSpace to;

  static constexpr const char* kName = "ConvertColor";
  static constexpr auto fields() {
    return std::tuple{field("source", &ConvertColor::from), field("target", &ConvertColor::to)};
  }
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
