#pragma once

#include "pyflame_vision/transforms/pad.h"

namespace pyflame_vision::transforms {

/// What lies outside the image is zero.
struct Crop {
  Rect rect;

  static constexpr const char* kName = "Crop";
  static constexpr auto fields() { return std::tuple{field("rect", &Crop::rect)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  void apply_to(Image& image) const;
};

struct CenterCrop {
  Size size;

  static constexpr const char* kName = "CenterCrop";
  static constexpr auto fields() { return std::tuple{field("size", &CenterCrop::size)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  Rect locate(Size input) const;
};

/// transformers' centre crop: the odd pixel, cut off or added, is always the one at the end.
struct FlooredCenterCrop {
  Size size;

  static constexpr const char* kName = "FlooredCenterCrop";
  static constexpr auto fields() { return std::tuple{field("size", &FlooredCenterCrop::size)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  Crop within(Size input) const;
};

struct RandomCrop {
  Size size;
  Padding padding = {};
  bool pad_if_needed = false;
  Fill fill = {};
  PaddingMode padding_mode = PaddingMode::constant;

  static constexpr const char* kName = "RandomCrop";
  static constexpr auto fields() {
    return std::tuple{field("size", &RandomCrop::size), field("padding", &RandomCrop::padding),
                      field("pad_if_needed", &RandomCrop::pad_if_needed),
                      field("fill", &RandomCrop::fill),
                      field("padding_mode", &RandomCrop::padding_mode)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;

  /// What `pad_if_needed` adds to an image that `padding` has already grown.
  Padding shortfall(Size padded) const;
  /// The crop, within the padded image.
  Rect draw(Size padded, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
