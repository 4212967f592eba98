#pragma once

// The ways in which detectors choose an image's size.

#include "pyflame_vision/transforms/pad.h"
#include "pyflame_vision/transforms/resize.h"

namespace pyflame_vision::transforms {

struct DrawnSize {
  /// (height, width)
  std::pair<int, int> size;

  static constexpr auto fields() { return std::tuple{field("size", &DrawnSize::size)}; }
};

/// Fits the image into `target_size`, times a random factor.
struct ScaleJitter {
  /// {width, height}, which is how torchvision reads it.
  OneOrTwo<int> target_size = {};
  std::array<double, 2> scale_range = {0.1, 2.0};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;

  static constexpr const char* kName = "ScaleJitter";
  static constexpr auto fields() {
    using Self = ScaleJitter;
    return std::tuple{
        field("target_size", &Self::target_size), field("scale_range", &Self::scale_range),
        field("interpolation", &Self::interpolation), field("antialias", &Self::antialias)};
  }
  void check() const;

  using Draws = DrawnSize;
  Draws draw(Sample& sample, const Call& call) const;
  Resize with(const Draws& draws) const;
};

/// Brings the shorter edge to one of `min_size`, unless the longer would then pass `max_size`.
struct RandomShortestSize {
  Lengths min_size;
  std::optional<int> max_size = {};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;

  static constexpr const char* kName = "RandomShortestSize";
  static constexpr auto fields() {
    using Self = RandomShortestSize;
    return std::tuple{field("min_size", &Self::min_size), field("max_size", &Self::max_size),
                      field("interpolation", &Self::interpolation),
                      field("antialias", &Self::antialias)};
  }
  void check() const;

  using Draws = DrawnSize;
  Draws draw(Sample& sample, const Call& call) const;
  Resize with(const Draws& draws) const;
};

/// Brings the shorter edge to a length in [min_size, max_size).
struct RandomResize {
  int min_size = 0;
  int max_size = 0;
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;

  static constexpr const char* kName = "RandomResize";
  static constexpr auto fields() {
    using Self = RandomResize;
    return std::tuple{field("min_size", &Self::min_size), field("max_size", &Self::max_size),
                      field("interpolation", &Self::interpolation),
                      field("antialias", &Self::antialias)};
  }
  void check() const;

  struct Draws {
    /// The shorter edge.
    std::vector<int> size;

    static constexpr auto fields() { return std::tuple{field("size", &Draws::size)}; }
  };
  Draws draw(Sample& sample, const Call& call) const;
  Resize with(const Draws& draws) const;
};

/// Puts the image at a random place on a canvas whose sides are `side_range` times its own.
struct RandomZoomOut {
  Fill fill = {};
  std::array<double, 2> side_range = {1.0, 4.0};
  double p = 0.5;

  static constexpr const char* kName = "RandomZoomOut";
  static constexpr auto fields() {
    using Self = RandomZoomOut;
    return std::tuple{field("fill", &Self::fill), field("side_range", &Self::side_range),
                      field("p", &Self::p)};
  }
  void check() const;

  struct Draws {
    std::array<int, 4> padding = {};

    static constexpr auto fields() { return std::tuple{field("padding", &Draws::padding)}; }
  };
  double chance() const { return p; }
  Draws draw(Sample& sample, const Call& call) const;
  Pad with(const Draws& draws) const;
};

/// Resizes to fit inside `size`, keeping the aspect ratio, and pads the rest.
struct Letterbox {
  Size size;
  /// Masks get 0, unless `by_kind` names them.
  Fill fill = {{114}};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;
  /// Whether an image that already fits is enlarged.
  bool scale_up = true;
  /// If not, all padding goes right and below.
  bool center = true;

  static constexpr const char* kName = "Letterbox";
  static constexpr auto fields() {
    using Self = Letterbox;
    return std::tuple{field("size", &Self::size),
                      field("fill", &Self::fill),
                      field("interpolation", &Self::interpolation),
                      field("antialias", &Self::antialias),
                      field("scale_up", &Self::scale_up),
                      field("center", &Self::center)};
  }
  void check() const;
  /// Where the image lands.
  Rect locate(Size input) const;

  /// They follow from the size alone.
  struct Draws {
    std::pair<int, int> size;
    std::array<int, 4> padding = {};

    static constexpr auto fields() {
      return std::tuple{field("size", &Draws::size), field("padding", &Draws::padding)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  std::pair<Resize, Pad> with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
