#pragma once

#include <optional>

#include "pyflame_vision/transforms/crop.h"

namespace pyflame_vision::transforms {

/// Sets the boxes that are not kept to zeros, for a later step to remove with their labels.
struct ZeroBoxes {
  std::vector<int> kept;

  static constexpr const char* kName = "ZeroBoxes";
  static constexpr auto fields() { return std::tuple{field("kept", &ZeroBoxes::kept)}; }
  void apply(Sample& sample, const Call& call) const;
};

/// The crop of SSD (Liu et al., 2016): it holds the centre of some box, and overlaps one of those
/// by at least a drawn share. Boxes whose centres it misses become zeros.
struct RandomIoUCrop {
  double min_scale = 0.3;
  double max_scale = 1.0;
  double min_aspect_ratio = 0.5;
  double max_aspect_ratio = 2.0;
  /// The least overlaps to choose from. 1 or more leaves the sample as it is.
  std::vector<double> sampler_options = {0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0};
  int trials = 40;

  static constexpr const char* kName = "RandomIoUCrop";
  static constexpr auto fields() {
    using Self = RandomIoUCrop;
    return std::tuple{field("min_scale", &Self::min_scale),
                      field("max_scale", &Self::max_scale),
                      field("min_aspect_ratio", &Self::min_aspect_ratio),
                      field("max_aspect_ratio", &Self::max_aspect_ratio),
                      field("sampler_options", &Self::sampler_options),
                      field("trials", &Self::trials)};
  }
  void check() const;

  struct Draws {
    int top = 0;
    int left = 0;
    int height = 0;
    int width = 0;
    /// For each box, whether its centre is inside.
    std::vector<bool> is_within_crop_area;

    static constexpr auto fields() {
      return std::tuple{field("top", &Draws::top), field("left", &Draws::left),
                        field("height", &Draws::height), field("width", &Draws::width),
                        field("is_within_crop_area", &Draws::is_within_crop_area)};
    }
  };
  std::optional<Draws> draw(Sample& sample, const Call& call) const;
  std::pair<Crop, ZeroBoxes> with(const Draws& draws) const;
};

}  // namespace pyflame_vision::transforms
