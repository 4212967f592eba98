#pragma once

#include <array>
#include <optional>

#include "pyflame_vision/core/image_tensor.h"
#include "pyflame_vision/transforms/arguments.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// Pillow 12.2 and 13 changed which axis is resized first, and so the pixels. Pictures follow 13
/// unless this names an older one. The Python package names the installed one.
void match_pillow_version(int major, int minor = 99);

struct Resize {
  /// {height, width}; the shorter edge; or {} to bring the longer edge to `max_size`.
  Lengths size;
  InterpolationMode interpolation = InterpolationMode::bilinear;
  std::optional<int> max_size = {};
  /// Pictures are always antialiased, as in Pillow.
  bool antialias = true;

  static constexpr const char* kName = "Resize";
  static constexpr auto fields() {
    return std::tuple{field("size", &Resize::size), field("interpolation", &Resize::interpolation),
                      field("max_size", &Resize::max_size), field("antialias", &Resize::antialias)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  Size output_size(Size input) const;
};

struct ResizedCrop {
  Rect rect;
  Lengths size;
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;

  static constexpr const char* kName = "ResizedCrop";
  static constexpr auto fields() {
    return std::tuple{field("rect", &ResizedCrop::rect), field("size", &ResizedCrop::size),
                      field("interpolation", &ResizedCrop::interpolation),
                      field("antialias", &ResizedCrop::antialias)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

struct RandomResizedCrop {
  Size size;
  /// Bounds on the crop's share of the area, and on its width over its height.
  std::array<double, 2> scale = {0.08, 1.0};
  std::array<double, 2> ratio = {3.0 / 4.0, 4.0 / 3.0};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;

  static constexpr const char* kName = "RandomResizedCrop";
  static constexpr auto fields() {
    using Self = RandomResizedCrop;
    return std::tuple{field("size", &Self::size), field("scale", &Self::scale),
                      field("ratio", &Self::ratio), field("interpolation", &Self::interpolation),
                      field("antialias", &Self::antialias)};
  }
  void check() const;

  struct Draws {
    int top = 0;
    int left = 0;
    int height = 0;
    int width = 0;

    static constexpr auto fields() {
      return std::tuple{field("top", &Draws::top), field("left", &Draws::left),
                        field("height", &Draws::height), field("width", &Draws::width)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  ResizedCrop with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
