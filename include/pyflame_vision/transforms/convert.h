#pragma once

#include <optional>
#include <string>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// A picture, array or file as a [C, H, W] tensor; 8-bit values become floats in [0, 1].
struct ToTensor {
  static constexpr const char* kName = "ToTensor";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

/// A picture or file as a [C, H, W] tensor with the same values.
struct PILToTensor {
  static constexpr const char* kName = "PILToTensor";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

/// Any image as a [C, H, W] `Kind::image` with the same values.
struct ToImage {
  static constexpr const char* kName = "ToImage";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

struct ToPILImage {
  /// Chosen from the channels and the dtype if not given.
  std::optional<std::string> mode = {};

  static constexpr const char* kName = "ToPILImage";
  static constexpr auto fields() { return std::tuple{field("mode", &ToPILImage::mode)}; }
  void apply(Sample& sample, const Call& call) const;
};

struct ToDtype {
  /// For images and videos.
  std::optional<DType> dtype;
  /// Whether images and videos are brought to the new dtype's range.
  bool scale = false;
  /// Used instead where `dtype` is not given. An empty entry leaves that kind alone.
  std::map<Kind, std::optional<DType>> by_kind = {};

  static constexpr const char* kName = "ToDtype";
  static constexpr auto fields() {
    return std::tuple{field("dtype", &ToDtype::dtype), field("scale", &ToDtype::scale),
                      field("by_kind", &ToDtype::by_kind)};
  }
  void apply(Sample& sample, const Call& call) const;
};

/// Changes the dtype, and brings the values to its range.
void rescale(Image& image, DType dtype, Api api);

}  // namespace pyflame_vision::transforms
