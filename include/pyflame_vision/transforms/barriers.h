#pragma once

// The transforms that fit no node kind. Each runs alone on a whole image, and `explain` shows it.

#include <optional>

#include "pyflame_vision/transforms/arguments.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// Encodes and decodes uint8 gray or RGB images, at a quality drawn from (min, max).
struct JPEG {
  OneOrTwo<int> quality;
  /// False applies `quality[0]` and draws nothing.
  bool random = true;

  static constexpr const char* kName = "JPEG";
  static constexpr auto fields() {
    return std::tuple{field("quality", &JPEG::quality), field("random", &JPEG::random)};
  }
  void check() const;

  struct AtQuality {
    int quality;

    void check() const;
    void apply(Sample& sample, const Call& call) const;
  };
  struct Draws {
    int quality = 0;

    static constexpr auto fields() { return std::tuple{field("quality", &Draws::quality)}; }
  };
  Draws draw(Sample& sample, const Call& call) const;
  AtQuality with(const Draws& draws) const;
};

/// (flattened image - mean) times a square matrix, as for whitening. Both are float32.
struct LinearTransformation {
  std::optional<Tensor> matrix;
  std::optional<Tensor> mean;

  static constexpr const char* kName = "LinearTransformation";
  static constexpr auto fields() {
    return std::tuple{field("matrix", &LinearTransformation::matrix),
                      field("mean", &LinearTransformation::mean)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
