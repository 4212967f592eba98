#pragma once

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

struct ClampBoundingBoxes {
  /// Whether each set of boxes uses its own mode, and not the one below.
  bool automatic = true;
  Clamping clamping_mode = Clamping::soft;

  static constexpr const char* kName = "ClampBoundingBoxes";
  static constexpr auto fields() {
    return std::tuple{field("automatic", &ClampBoundingBoxes::automatic),
                      field("clamping_mode", &ClampBoundingBoxes::clamping_mode)};
  }
  void apply(Sample& sample, const Call& call) const;
};

struct ClampKeyPoints {
  static constexpr const char* kName = "ClampKeyPoints";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

struct ConvertBoundingBoxFormat {
  BoxFormat format = BoxFormat::xyxy;

  static constexpr const char* kName = "ConvertBoundingBoxFormat";
  static constexpr auto fields() {
    return std::tuple{field("format", &ConvertBoundingBoxFormat::format)};
  }
  void apply(Sample& sample, const Call& call) const;
};

struct SetClampingMode {
  Clamping clamping_mode = Clamping::soft;

  static constexpr const char* kName = "SetClampingMode";
  static constexpr auto fields() {
    return std::tuple{field("clamping_mode", &SetClampingMode::clamping_mode)};
  }
  void apply(Sample& sample, const Call& call) const;
};

/// Makes plain tensors of images, videos, masks, boxes and points.
struct ToPureTensor {
  static constexpr const char* kName = "ToPureTensor";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
