#pragma once

#include <array>

#include "pyflame_vision/transforms/sampling.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// (x, y) of the top left, top right, bottom right and bottom left.
using Corners = std::array<std::array<double, 2>, 4>;

struct Perspective {
  /// From an output position to its source; see PerspectiveMotion.
  std::array<double, 8> coefficients;
  InterpolationMode interpolation = InterpolationMode::bilinear;
  WarpFill fill = {};

  /// The coefficients that move `start` to `end`.
  static std::array<double, 8> solve(const Corners& start, const Corners& end);

  static constexpr const char* kName = "Perspective";
  static constexpr auto fields() {
    return std::tuple{field("coefficients", &Perspective::coefficients),
                      field("interpolation", &Perspective::interpolation),
                      field("fill", &Perspective::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

struct RandomPerspective {
  double distortion_scale = 0.5;
  double p = 0.5;
  InterpolationMode interpolation = InterpolationMode::bilinear;
  WarpFill fill = Fill{};

  static constexpr const char* kName = "RandomPerspective";
  static constexpr auto fields() {
    using Self = RandomPerspective;
    return std::tuple{field("distortion_scale", &Self::distortion_scale), field("p", &Self::p),
                      field("interpolation", &Self::interpolation), field("fill", &Self::fill)};
  }
  void check() const;

  struct Draws {
    /// None if three corners fell on a line; that must not end a training run.
    std::optional<std::array<double, 8>> coefficients;
    /// The image's corners, and where they go.
    Corners startpoints = {};
    Corners endpoints = {};

    static constexpr auto fields() {
      return std::tuple{field("coefficients", &Draws::coefficients),
                        field("_startpoints", &Draws::startpoints),
                        field("_endpoints", &Draws::endpoints)};
    }
  };
  double chance() const { return p; }
  Draws draw(Sample& sample, const Call& call) const;
  std::optional<Perspective> with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
