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

/// From Beta(alpha, alpha).
double draw_mix_share(double alpha, Random& random);

}  // namespace pyflame_vision::transforms
