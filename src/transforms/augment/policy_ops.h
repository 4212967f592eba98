#pragma once

#include "pyflame_vision/transforms/policies.h"

namespace pyflame_vision::transforms {

/// In the order in which RandAugment and TrivialAugment number them.
enum class PolicyOp : uint8_t {
  identity,
  shear_x,
  shear_y,
  translate_x,
  translate_y,
  rotate,
  brightness,
  color,
  contrast,
  sharpness,
  posterize,
  solarize,
  autocontrast,
  equalize,
  invert,
};

constexpr bool is_signed(PolicyOp op) {
  return op >= PolicyOp::shear_x && op <= PolicyOp::sharpness;
}
constexpr bool has_magnitude(PolicyOp op) {
  return op >= PolicyOp::shear_x && op <= PolicyOp::solarize;
}

/// How strong each op is in the last of a policy's bins.
struct PolicyStrengths {
  int bins;
  double shear = 0.3;
  /// In pixels, or as a share of the side.
  double translate_pixels = 0;
  double translate_share = 150.0 / 331.0;
  double degrees = 30;
  double enhance = 0.9;
  int most_bits = 8;
  int fewest_bits = 4;
};

/// Applies a policy's ops to the one image of a sample.
class PolicyRunner {
 public:
  PolicyRunner(const char* name, Sample& sample, const PolicyStrengths& strengths,
               InterpolationMode interpolation, const WarpFill& fill, const Call& call);

  Image& image() { return *image_; }
  void run(PolicyOp op, int bin, bool negative);
  /// Draws the sign, if the op has one, as RandAugment does.
  void run_with_drawn_sign(PolicyOp op, int bin);

 private:
  double magnitude_of(PolicyOp op, int bin) const;

  Sample& sample_;
  Image* image_ = nullptr;
  PolicyStrengths strengths_;
  InterpolationMode interpolation_;
  const WarpFill& fill_;
  const Call& call_;
};

}  // namespace pyflame_vision::transforms
