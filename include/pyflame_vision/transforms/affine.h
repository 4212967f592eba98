#pragma once

#include <array>

#include "pyflame_vision/transforms/sampling.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// (x, y), or (min, max).
using Pair = std::array<double, 2>;

/// Shears, scales and turns clockwise about `center`, then translates. Angles are in degrees.
struct Affine {
  double angle = 0;
  Pair translate = {0, 0};
  double scale = 1;
  Pair shear = {0, 0};
  InterpolationMode interpolation = InterpolationMode::nearest;
  WarpFill fill = {};
  /// From the top left corner; by default the image's centre.
  std::optional<Pair> center = {};

  static constexpr const char* kName = "Affine";
  static constexpr auto fields() {
    return std::tuple{field("angle", &Affine::angle),
                      field("translate", &Affine::translate),
                      field("scale", &Affine::scale),
                      field("shear", &Affine::shear),
                      field("interpolation", &Affine::interpolation),
                      field("fill", &Affine::fill),
                      field("center", &Affine::center)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  AffineMotion motion(Size input) const;
};

/// Turns counter-clockwise. `expand` grows the canvas to hold the whole image.
struct Rotate {
  double angle = 0;
  InterpolationMode interpolation = InterpolationMode::nearest;
  bool expand = false;
  std::optional<Pair> center = {};
  WarpFill fill = {};

  static constexpr const char* kName = "Rotate";
  static constexpr auto fields() {
    return std::tuple{field("angle", &Rotate::angle),
                      field("interpolation", &Rotate::interpolation),
                      field("expand", &Rotate::expand), field("center", &Rotate::center),
                      field("fill", &Rotate::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
  AffineMotion motion(Size input, bool as_pillow) const;
};

struct RandomRotation {
  Pair degrees;
  InterpolationMode interpolation = InterpolationMode::nearest;
  bool expand = false;
  std::optional<Pair> center = {};
  WarpFill fill = Fill{};

  static constexpr const char* kName = "RandomRotation";
  static constexpr auto fields() {
    using Self = RandomRotation;
    return std::tuple{field("degrees", &Self::degrees),
                      field("interpolation", &Self::interpolation), field("expand", &Self::expand),
                      field("center", &Self::center), field("fill", &Self::fill)};
  }
  void check() const;

  struct Draws {
    double angle = 0;

    static constexpr auto fields() { return std::tuple{field("angle", &Draws::angle)}; }
  };
  Draws draw(Sample& sample, const Call& call) const;
  Rotate with(const Draws& draws) const;
};

struct RandomAffine {
  Pair degrees;
  /// The largest shift, as shares of the width and the height.
  std::optional<Pair> translate = {};
  std::optional<Pair> scale = {};
  /// Bounds for none, x, or x and y.
  std::vector<double> shear = {};
  InterpolationMode interpolation = InterpolationMode::nearest;
  WarpFill fill = Fill{};
  std::optional<Pair> center = {};

  static constexpr const char* kName = "RandomAffine";
  static constexpr auto fields() {
    using Self = RandomAffine;
    return std::tuple{field("degrees", &Self::degrees),
                      field("translate", &Self::translate),
                      field("scale", &Self::scale),
                      field("shear", &Self::shear),
                      field("interpolation", &Self::interpolation),
                      field("fill", &Self::fill),
                      field("center", &Self::center)};
  }
  void check() const;

  /// Whole when it is drawn, but a caller may give any.
  using Shift = std::variant<int, double>;
  struct Draws {
    double angle = 0;
    std::pair<Shift, Shift> translate = {0, 0};
    double scale = 1;
    std::pair<double, double> shear = {0, 0};

    static constexpr auto fields() {
      return std::tuple{field("angle", &Draws::angle), field("translate", &Draws::translate),
                        field("scale", &Draws::scale), field("shear", &Draws::shear)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  Affine with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
