#include "pyflame_vision/transforms/crop.h"

#include <cmath>

#include "transforms/checks.h"

namespace pyflame_vision::transforms {
namespace {

int half_to_even(int length) { return static_cast<int>(std::nearbyint(length / 2.0)); }

// An image that is too small is padded evenly, with the odd pixel after it. Otherwise ties go to
// the even offset, as Python's round() sends them.
int centred_offset(int side, int crop) {
  return crop > side ? -((crop - side) / 2) : half_to_even(side - crop);
}

Size grown(Size size, const Padding& by) {
  return {size.height + by.top + by.bottom, size.width + by.left + by.right};
}

}  // namespace

void Crop::check() const {
  check_image_size("crop", rect.height, rect.width);
  check_offset("crop", "top", rect.top);
  check_offset("crop", "left", rect.left);
}

void Crop::apply_to(Image& image) const {
  const auto [height, width] = image.size();
  Pad{{-rect.left, -rect.top, rect.right() - width, rect.bottom() - height}}.apply_to(image);
}

void Crop::apply(Sample& sample, const Call& call) const {
  sample.move(WindowMotion{rect}, call);
  sample.for_each_target([&](Image& image) { apply_to(image); });
}

void CenterCrop::check() const { check_image_size(kName, size.height, size.width); }

Rect CenterCrop::locate(Size input) const {
  return {centred_offset(input.height, size.height), centred_offset(input.width, size.width),
          size.height, size.width};
}

void CenterCrop::apply(Sample& sample, const Call& call) const {
  // For coordinates, torchvision rounds to even also where the image is padded.
  const auto window = [&](Size canvas) {
    return WindowMotion{{half_to_even(canvas.height - size.height),
                         half_to_even(canvas.width - size.width), size.height, size.width}};
  };
  sample.move_by_size(window, call);
  sample.for_each_target([&](Image& image) { Crop{locate(image.size())}.apply_to(image); });
}

void FlooredCenterCrop::check() const { CenterCrop{size}.check(); }

Crop FlooredCenterCrop::within(Size input) const {
  return {
      {(input.height - size.height) / 2, (input.width - size.width) / 2, size.height, size.width}};
}

void FlooredCenterCrop::apply(Sample& sample, const Call& call) const {
  sample.move_by_size([&](Size canvas) { return WindowMotion{within(canvas).rect}; }, call);
  sample.for_each_target([&](Image& image) { within(image.size()).apply_to(image); });
}

void RandomCrop::check() const {
  check_image_size(kName, size.height, size.width);
  Pad{padding}.check();
}

Padding RandomCrop::shortfall(Size padded) const {
  if (!pad_if_needed) return {};
  const int across = std::max(size.width - padded.width, 0);
  const int down = std::max(size.height - padded.height, 0);
  return {across, down, across, down};
}

RandomCrop::Draws RandomCrop::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  const Padding extra = shortfall(grown(input, padding));
  const Size padded = grown(input, padding + extra);
  if (padded.height < size.height || padded.width < size.width)
    fail(kName, "the crop ", size, " is larger than the image ", padded,
         "; pad_if_needed would pad it");
  // v1 draws both offsets unless neither can vary. v2 draws only those that can.
  const auto offset = [&](int room) {
    const bool draws = call.api == Api::v1 ? padded != size : room > 0;
    return draws ? static_cast<int>(call.random.integer(0, room + 1)) : 0;
  };
  const int top = offset(padded.height - size.height);
  const int left = offset(padded.width - size.width);
  const Padding first = call.api == Api::v1 ? padding : padding + extra;
  return {.needs_crop = padded != size,
          .top = top,
          .left = left,
          .height = size.height,
          .width = size.width,
          .needs_pad = first != Padding{},
          .padding = first.sides(),
          .shortfall = (call.api == Api::v1 ? extra : Padding{}).sides()};
}

std::tuple<std::optional<Pad>, std::optional<Pad>, std::optional<Crop>> RandomCrop::with(
    const Draws& draws) const {
  const auto pad_if = [&](bool needed, const std::array<int, 4>& sides) {
    return needed ? std::optional(Pad{Padding::of(sides), fill, padding_mode}) : std::nullopt;
  };
  const Crop crop{{draws.top, draws.left, draws.height, draws.width}};
  return {pad_if(draws.needs_pad, draws.padding),
          pad_if(Padding::of(draws.shortfall) != Padding{}, draws.shortfall),
          draws.needs_crop ? std::optional(crop) : std::nullopt};
}

}  // namespace pyflame_vision::transforms
