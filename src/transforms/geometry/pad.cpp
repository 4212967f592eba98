#include "pyflame_vision/transforms/pad.h"

#include "graph/pending_size.h"
#include "transforms/checks.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {
namespace {

using graph::AxisMap;

int wrap(int position, int period) { return (position % period + period) % period; }

int source_of(int position, int size, PaddingMode mode) {
  if (position >= 0 && position < size) return position;
  switch (mode) {
    case PaddingMode::constant: break;
    case PaddingMode::edge: return std::clamp(position, 0, size - 1);
    case PaddingMode::reflect: {
      const int period = std::max(2 * size - 2, 1);
      return std::min(wrap(position, period), period - wrap(position, period));
    }
    case PaddingMode::symmetric:
      return std::min(wrap(position, 2 * size), 2 * size - 1 - wrap(position, 2 * size));
  }
  return AxisMap::kFill;
}

AxisMap padded_axis(int size, int before, int after, PaddingMode mode) {
  const int length = before + size + after;
  if (before <= 0 && after <= 0) return AxisMap::range(-before, length);
  std::vector<int> positions(length);
  for (int i = 0; i < length; ++i) positions[i] = source_of(i - before, size, mode);
  return AxisMap(std::move(positions));
}

}  // namespace

void Pad::check() const {
  for (const int side : {padding.left, padding.top, padding.right, padding.bottom})
    check_offset(kName, "the padding", side);
}

void Pad::apply_to(Image& image) const {
  const auto [height, width] = image.size();
  graph::check_pending_size("pad", height + padding.top + padding.bottom,
                            width + padding.left + padding.right);
  graph::Remap remap{padded_axis(height, padding.top, padding.bottom, padding_mode),
                     padded_axis(width, padding.left, padding.right, padding_mode)};
  if (remap.has_fill()) remap.fill = fill.resolve("pad", image);
  image.graph.append(std::move(remap));
}

void Pad::apply(Sample& sample, const Call& call) const {
  if (padding_mode != PaddingMode::constant && sample.has_annotations())
    fail("pad",
         "boxes and key points need padding_mode 'constant'; the other modes repeat objects");
  const auto window = [&](Size canvas) {
    const Rect rect{-padding.top, -padding.left, canvas.height + padding.top + padding.bottom,
                    canvas.width + padding.left + padding.right};
    graph::check_pending_size("pad", rect.height, rect.width);
    return WindowMotion{rect, /*is_crop=*/false};
  };
  sample.move_by_size(window, call);
  sample.for_each_target([&](Image& image) {
    if (padding == Padding{})
      image.graph.append_point(graph::Cast{image.dtype()});  // Still a copy.
    // With mixed signs, torchvision crops first for PIL images and for symmetric padding.
    const bool crops_first = padding_mode != PaddingMode::constant &&
                             (padding_mode == PaddingMode::symmetric || call.follows_pillow(image));
    if (!crops_first)
      return Pad{padding, fill_for(image, fill, call), padding_mode}.apply_to(image);
    const auto [left, top, right, bottom] = padding;
    Pad{{std::min(left, 0), std::min(top, 0), std::min(right, 0), std::min(bottom, 0)}}.apply_to(
        image);
    Pad{{std::max(left, 0), std::max(top, 0), std::max(right, 0), std::max(bottom, 0)},
        fill,
        padding_mode}
        .apply_to(image);
  });
}

}  // namespace pyflame_vision::transforms
