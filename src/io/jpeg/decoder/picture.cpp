#include "io/jpeg/decoder/picture.h"

namespace pyflame_vision::io::jpeg {

Picture::Picture(const Frame& frame, int reduction, Rect region, bool is_gray)
    : frame_(frame), region_(region), count_(is_gray ? 1 : frame.count) {
  const Component& luma = frame.components[0];
  const int side = kBlockSide / reduction;
  const Size size = frame.size_of(luma, side);
  bool looks_across = false;
  for (int c = 0; c < count_; ++c) {
    const Component& component = frame.components[c];
    Plane& plane = planes_[c];
    plane.component = &component;
    plane.is_narrow = component.across < luma.across;
    plane.is_low = component.down < luma.down;
    plane.side = side;
    if (reduction > 1 && plane.is_narrow && plane.is_low) {  // It is reduced by less instead.
      plane.side *= 2;
      plane.is_narrow = plane.is_low = false;
    }
    plane.transform = transform_for(plane.side);
    plane.size = frame.size_of(component, plane.side);
    plane.is_smooth = side > 1 && (!plane.is_narrow || plane.size.width > 2);
    looks_across |= plane.is_narrow && plane.is_smooth;
    looks_down_ |= plane.is_low && plane.is_smooth;
  }

  height_ = size.height;
  unit_height_ = side * luma.down;
  const int unit_width = side * luma.across;
  const int across = looks_across ? 1 : 0, down = looks_down_ ? 1 : 0;
  next_row_ = window_.top = std::max(region.top - down, 0) / unit_height_;
  window_.left = std::max(region.left - across, 0) / unit_width;
  window_.height = parts_of(std::min(region.bottom() + down, height_), unit_height_) - window_.top;
  window_.width =
      parts_of(std::min(region.right() + across, size.width), unit_width) - window_.left;

  // An odd number of cache lines keeps a block's rows from sharing a set.
  const ptrdiff_t stride = (parts_of(window_.width * unit_width + 2 * kSlack, 64) | 1) * 64;
  const int ring_rows = unit_height_ * (1 + down);
  memory_ = Workspace(Workspace::Use::samples, count_ * (ring_rows + 1) * stride + kSlack);
  auto* next = memory_.data<uint8_t>() + kSlack;
  for (Plane& plane : std::span(planes_).first(count_)) {
    plane.left = window_.left * plane.component->across * plane.side;
    plane.stride = stride;
    plane.ring_mask = ring_rows / (plane.is_low ? 2 : 1) - 1;
    plane.ring = next;
    plane.full_row = next + ring_rows * stride;
    next = plane.full_row + stride;
  }
}

bool Picture::write(UnitSource& source, int y, const PixelRow& out) {
  y += region_.top;
  const int lowest = looks_down_ ? std::min(y + 1, height_ - 1) : y;
  while (next_row_ * unit_height_ <= lowest)
    if (!read_units(source)) return false;
  SampleRow samples{};
  for (int c = 0; c < count_; ++c) samples[c] = full_row(planes_[c], y);
  kernels_.colour(samples, out);
  return true;
}

bool Picture::read_units(UnitSource& source) {
  const int row = next_row_++;
  for (int done = 0; done < window_.width;) {
    const auto [blocks, units] = source.take(row, window_.left + done);
    if (units == 0) return false;
    for (const Plane& plane : std::span(planes_).first(count_)) {
      const Component& component = *plane.component;
      for (int i = 0; i < component.down; ++i) {
        const BlockRun run{blocks + component.first_block + i * component.across,
                           units * component.across, component.across, frame_.unit_blocks,
                           &frame_.quantisers[component.quantiser]};
        uint8_t* out = plane.row((row * component.down + i) * plane.side);
        if (!plane.transform(run, out + done * component.across * plane.side, plane.stride))
          return false;
      }
    }
    done += units;
  }
  // Beyond the picture's sides, interpolation meets the last sample again.
  for (const Plane& plane : std::span(planes_).first(count_)) {
    for (int y = 0; plane.is_narrow && y < plane.component->down * plane.side; ++y) {
      uint8_t* samples = plane.row(row * plane.component->down * plane.side + y);
      samples[-1] = samples[0];
      if (window_.right() == frame_.units_across)
        samples[plane.size.width - plane.left] = samples[plane.size.width - plane.left - 1];
    }
  }
  return source.end_row(row);
}

// A chroma sample lies between two pixels. Each gets three quarters of it, and one of the next.
const uint8_t* Picture::full_row(const Plane& plane, int y) const {
  const int first = (plane.is_narrow ? region_.left / 2 : region_.left) - plane.left;
  const uint8_t* near = plane.row(plane.is_low ? y / 2 : y) + first;
  const bool blends = plane.is_low && plane.is_smooth;
  if (!plane.is_narrow && !blends) return near;
  const uint8_t* far =
      blends ? plane.row(std::clamp(y / 2 + y % 2 * 2 - 1, 0, plane.size.height - 1)) + first
             : near;
  if (!plane.is_narrow) {
    kernels_.blend(near, far, 1 + y % 2, plane.full_row, region_.width);
    return plane.full_row;
  }
  const int count = parts_of(region_.left % 2 + region_.width, 2);
  if (plane.is_smooth)
    kernels_.widen(near, far, blends ? 8 : 4, blends ? 7 : 8, plane.full_row, count);
  else
    for (int x = 0; x < count; ++x) plane.full_row[2 * x] = plane.full_row[2 * x + 1] = near[x];
  return plane.full_row + region_.left % 2;
}

}  // namespace pyflame_vision::io::jpeg
