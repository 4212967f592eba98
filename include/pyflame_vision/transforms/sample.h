#pragma once

#include <algorithm>
#include <functional>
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
  std::vector<Boxes> boxes = {};
  std::vector<KeyPoints> points = {};
  /// Set by `ToPureTensor`: the boxes and points are plain numbers now, which steps leave alone.
  bool untyped = false;

  bool has_annotations() const { return !untyped && !(boxes.empty() && points.empty()); }

  template <class Visit>
  void for_each_boxes(Visit&& visit) {
    if (!untyped) std::for_each(boxes.begin(), boxes.end(), visit);
  }

  template <class Visit>
  void for_each_points(Visit&& visit) {
    if (!untyped) std::for_each(points.begin(), points.end(), visit);
  }

  /// All the images but the bare tensors and arrays that are not the `bare_target`.
  template <class Visit>
  void for_each_target(Visit&& visit) {
    const Image* chosen = bare_target();
    for (Image& image : images)
      if (!is_bare(image.kind) || &image == chosen) visit(image);
  }
  const Image* bare_target() const;

  /// Bare tensors and arrays may be labels. As in torchvision, one is taken for the image only if
  /// the sample has no other: the first tensor with channels, or else the first of them all.
  template <class Value>
  static const Value* bare_target_among(const std::vector<Value>& values) {
    const auto is_preferred = [](const Value& value) {
      return value.kind == Kind::tensor && value.has_channel_axis;
    };
    const Value* chosen = nullptr;
    for (const Value& value : values) {
      if (value.kind == Kind::mask) continue;
      if (!is_bare(value.kind)) return nullptr;
      if (chosen == nullptr || (is_preferred(value) && !is_preferred(*chosen))) chosen = &value;
    }
    return chosen;
  }

  /// The targets that hold colours: all but masks.
  template <class Visit>
  void for_each_image(Visit&& visit) {
    for_each_target([&](Image& image) {
      if (image.kind != Kind::mask) visit(image);
    });
  }

  /// The size that the targets, boxes and points share. Throws if they differ, or if there are
  /// none.
  Size size(std::string_view op);

  /// Moves the boxes and key points. A step calls it once, before it changes the images.
  void move(const Motion& motion, const Call& call);
  /// The same, for a step whose motion depends on each value's own size.
  void move_by_size(const std::function<Motion(Size)>& motion_for, const Call& call);

  static bool is_bare(Kind kind) { return kind == Kind::tensor || kind == Kind::array; }
};

/// What uncovered pixels get: one value, or one per channel.
struct Fill {
  std::vector<double> values = {0};
  /// Overrides `values`, so that a mask can get its ignore label.
  std::map<Kind, std::vector<double>> by_kind = {};

  /// One value per channel of the image.
  std::vector<double> resolve(std::string_view op, const Image& image) const;
  /// Where there is a value for each mask of a stack, makes those masks the image's channels.
  void spread_over_masks(Image& image) const;
};

}  // namespace pyflame_vision::transforms
