#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "pyflame_vision/runtime/image.h"
#include "pyflame_vision/transforms/motion.h"

namespace pyflame_vision::transforms {

struct Call;

/// The values that one call transforms together, with one set of draws.
struct Sample {
  std::vector<Image> images;

  /// Bare tensors and arrays may be labels. As in torchvision, the first of them is taken for the
  /// image, and only if the sample has no other.
  template <class Visit>
  void for_each_target(Visit&& visit) {
    bool image_found = std::any_of(images.begin(), images.end(), [](const Image& image) {
      return !is_bare(image.kind) && image.kind != Kind::mask;
    });
    for (Image& image : images) {
      if (is_bare(image.kind) && std::exchange(image_found, true)) continue;
      visit(image);
    }
  }

  /// The targets that hold colours: all but masks.
  template <class Visit>
  void for_each_image(Visit&& visit) {
    for_each_target([&](Image& image) {
      if (image.kind != Kind::mask) visit(image);
    });
  }

  /// The size that the targets share. Throws if they differ, or if there are none.
  Size size(std::string_view op);

  /// Moves the boxes and key points. A step calls it once, before it changes the images.
  void move(const Motion& motion, const Call& call);

  static bool is_bare(Kind kind) { return kind == Kind::tensor || kind == Kind::array; }
};

/// What uncovered pixels get: one value, or one per channel.
struct Fill {
  std::vector<double> values = {0};
  /// Overrides `values`, so that a mask can get its ignore label.
  std::map<Kind, std::vector<double>> by_kind = {};

  /// One value per channel of the image.
  std::vector<double> resolve(std::string_view op, const Image& image) const;
};

}  // namespace pyflame_vision::transforms
