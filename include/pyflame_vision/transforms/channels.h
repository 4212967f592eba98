#pragma once

#include <array>

#include "pyflame_vision/transforms/transform.h"

namespace pyflame_vision::transforms {

struct Grayscale {
  /// 1, 3, or 0 for as many as the input has.
  int num_output_channels = 1;

  static constexpr const char* kName = "Grayscale";
  static constexpr auto fields() {
    return std::tuple{field("num_output_channels", &Grayscale::num_output_channels)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// Gray images, and pictures of any mode, as three channels.
struct ToRgb {
  static constexpr const char* kName = "ToRgb";
  static constexpr auto fields() { return std::tuple{}; }
  void apply(Sample& sample, const Call& call) const;
};

/// The same, but a picture or file with alpha is laid on a colour, as Pillow's `alpha_composite`
/// lays it. One with a palette is refused, since its transparency is not known here.
struct OnBackground {
  std::array<int, 3> colour = {255, 255, 255};

  static constexpr const char* kName = "OnBackground";
  static constexpr auto fields() { return std::tuple{field("colour", &OnBackground::colour)}; }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

struct PermuteChannels {
  std::vector<int> permutation;

  static constexpr const char* kName = "PermuteChannels";
  static constexpr auto fields() {
    return std::tuple{field("permutation", &PermuteChannels::permutation)};
  }
  void apply(Sample& sample, const Call& call) const;
};

struct RandomChannelPermutation {
  static constexpr const char* kName = "RandomChannelPermutation";
  static constexpr auto fields() { return std::tuple{}; }

  struct Draws {
    std::vector<int64_t> permutation;

    static constexpr auto fields() { return std::tuple{field("permutation", &Draws::permutation)}; }
  };
  Draws draw(Sample& sample, const Call& call) const;
  PermuteChannels with(const Draws& draws) const;
};

/// A mix of channels of your own: one row of weights per output channel. Offsets are shares of
/// white. Integer results are rounded and clamped; floats are left as they are.
struct MixChannels {
  std::vector<std::vector<double>> matrix;
  std::vector<double> offset = {0};

  static constexpr const char* kName = "MixChannels";
  static constexpr auto fields() {
    return std::tuple{field("matrix", &MixChannels::matrix), field("offset", &MixChannels::offset)};
  }
  void check() const;
  void apply(Sample& sample, const Call& call) const;
};

/// The channel count that a sample's images share.
int shared_channels(std::string_view op, Sample& sample);

}  // namespace pyflame_vision::transforms
