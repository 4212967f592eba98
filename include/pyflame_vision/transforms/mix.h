#pragma once

// Each image of a batch meets the one before it along the first axis; the first meets the last.

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

/// share * image + (1 - share) * the one before: MixUp, and the labels of MixUp and CutMix.
struct BlendWithPrevious {
  double share;

  static constexpr const char* kName = "BlendWithPrevious";
  static constexpr auto fields() { return std::tuple{field("share", &BlendWithPrevious::share)}; }
  void apply(Sample& sample, const Call& call) const;
};

/// `rect` comes from the image before: CutMix.
struct PasteFromPrevious {
  Rect rect;

  static constexpr const char* kName = "PasteFromPrevious";
  static constexpr auto fields() { return std::tuple{field("rect", &PasteFromPrevious::rect)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;

  /// CutMix's rectangle, which leaves about `share` of the image.
  static PasteFromPrevious draw(Size input, double share, Random& random);
};

/// The images' half of MixUp, with a share drawn from Beta(alpha, alpha).
struct MixUp {
  double alpha = 1;

  static constexpr const char* kName = "MixUp";
  static constexpr auto fields() { return std::tuple{field("alpha", &MixUp::alpha)}; }
  void check() const;

  struct Draws {
    double lam = 1;

    static constexpr auto fields() { return std::tuple{field("lam", &Draws::lam)}; }
  };
  Draws draw(Sample& sample, const Call& call) const;
  BlendWithPrevious with(const Draws& draws) const;
};

/// The images' half of CutMix.
struct CutMix {
  double alpha = 1;

  static constexpr const char* kName = "CutMix";
  static constexpr auto fields() { return std::tuple{field("alpha", &CutMix::alpha)}; }
  void check() const;

  struct Draws {
    /// (left, top, right, bottom)
    std::tuple<int, int, int, int> box;
    /// The share of the image outside it.
    double lam_adjusted = 1;

    static constexpr auto fields() {
      return std::tuple{field("box", &Draws::box), field("lam_adjusted", &Draws::lam_adjusted)};
    }
  };
  Draws draw(Sample& sample, const Call& call) const;
  PasteFromPrevious with(const Draws& draws) const;
};

/// From Beta(alpha, alpha).
double draw_mix_share(double alpha, Random& random);

}  // namespace pyflame_vision::transforms
