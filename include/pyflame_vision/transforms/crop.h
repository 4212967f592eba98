#pragma once

#include <array>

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
  /// What `pad_if_needed` adds to an image that `padding` has already grown.
  Padding shortfall(Size padded) const;

  struct Draws {
    bool needs_crop = false;
    /// The crop, within the padded image.
    int top = 0;
    int left = 0;
    int height = 0;
    int width = 0;
    bool needs_pad = false;
    std::array<int, 4> padding = {};
    /// v1 pads twice and v2 once, which differs where the padding reflects.
    std::array<int, 4> shortfall = {};

    static constexpr auto fields() {
      return std::tuple{field("needs_crop", &Draws::needs_crop),
                        field("top", &Draws::top),
                        field("left", &Draws::left),
                        field("height", &Draws::height),
                        field("width", &Draws::width),
                        field("needs_pad", &Draws::needs_pad),
                        field("padding", &Draws::padding),
                        field("_shortfall", &Draws::shortfall)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  std::tuple<std::optional<Pad>, std::optional<Pad>, std::optional<Crop>> with(
      const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
