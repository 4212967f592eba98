#pragma once

// Augmentation policies. Each takes a sample with one image or video, and no masks or boxes.

#include "pyflame_vision/transforms/sampling.h"
#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

enum class AutoAugmentPolicy : uint8_t { imagenet, cifar10, svhn };

/// Cubuk et al. (2019).
struct AutoAugment {
  AutoAugmentPolicy policy = AutoAugmentPolicy::imagenet;
  InterpolationMode interpolation = InterpolationMode::nearest;
  WarpFill fill = {};

  static constexpr const char* kName = "AutoAugment";
  static constexpr auto fields() {
    return std::tuple{field("policy", &AutoAugment::policy),
                      field("interpolation", &AutoAugment::interpolation),
                      field("fill", &AutoAugment::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// One of a policy's pairs of ops, with its draws given. An op applies if its chance is no more
/// than its probability.
struct AutoAugmentPair {
  static constexpr int kCount = 25;

  AutoAugmentPolicy policy = AutoAugmentPolicy::imagenet;
  int index = 0;
  std::array<double, 2> chances = {};
  std::array<bool, 2> negative = {};
  InterpolationMode interpolation = InterpolationMode::nearest;
  WarpFill fill = {};

  static constexpr const char* kName = "AutoAugmentPair";
  static constexpr auto fields() {
    using Self = AutoAugmentPair;
    return std::tuple{field("policy", &Self::policy),
                      field("index", &Self::index),
                      field("chances", &Self::chances),
                      field("negative", &Self::negative),
                      field("interpolation", &Self::interpolation),
                      field("fill", &Self::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Cubuk et al. (2020).
struct RandAugment {
  int num_ops = 2;
  int magnitude = 9;
  int num_magnitude_bins = 31;
  InterpolationMode interpolation = InterpolationMode::nearest;
  WarpFill fill = {};

  static constexpr const char* kName = "RandAugment";
  static constexpr auto fields() {
    using Self = RandAugment;
    return std::tuple{field("num_ops", &Self::num_ops), field("magnitude", &Self::magnitude),
                      field("num_magnitude_bins", &Self::num_magnitude_bins),
                      field("interpolation", &Self::interpolation), field("fill", &Self::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Müller and Hutter (2021).
struct TrivialAugmentWide {
  int num_magnitude_bins = 31;
  InterpolationMode interpolation = InterpolationMode::nearest;
  WarpFill fill = {};

  static constexpr const char* kName = "TrivialAugmentWide";
  static constexpr auto fields() {
    using Self = TrivialAugmentWide;
    return std::tuple{field("num_magnitude_bins", &Self::num_magnitude_bins),
                      field("interpolation", &Self::interpolation), field("fill", &Self::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Hendrycks et al. (2020).
struct AugMix {
  int severity = 3;
  int mixture_width = 3;
  /// Below 1, each chain's depth is drawn from 1 to 3.
  int chain_depth = -1;
  double alpha = 1;
  bool all_ops = true;
  InterpolationMode interpolation = InterpolationMode::bilinear;
  WarpFill fill = {};

  static constexpr const char* kName = "AugMix";
  static constexpr auto fields() {
    return std::tuple{field("severity", &AugMix::severity),
                      field("mixture_width", &AugMix::mixture_width),
                      field("chain_depth", &AugMix::chain_depth),
                      field("alpha", &AugMix::alpha),
                      field("all_ops", &AugMix::all_ops),
                      field("interpolation", &AugMix::interpolation),
                      field("fill", &AugMix::fill)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

}  // namespace pyflame_vision::transforms
