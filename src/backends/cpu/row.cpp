#include "backends/cpu/row.h"

#include <cstdlib>
#include <cstring>

#include "backends/cpu/kernels/kernels.h"
#include "pyflame_vision/graph/source.h"

namespace pyflame_vision::backends::cpu {
namespace {

constexpr ptrdiff_t kCacheLine = 64;

void copy_by_element(const Row& from, const Row& to, const ImageSpec& spec) {
  with_element_type(spec.dtype, [=]<class T>(T) {
    for (int c = 0; c < spec.channels; ++c)
      for (int x = 0; x < spec.size.width; ++x)
        std::memcpy(to.channel(c) + x * to.pixel_stride, from.channel(c) + x * from.pixel_stride,
                    sizeof(T));
  });
}

void repeat_pixel(const Row& from, const Row& to, const ImageSpec& spec) {
  with_element_type(spec.dtype, [=]<class T>(T value) {
    for (int c = 0; c < spec.channels; ++c) {
      std::memcpy(&value, from.channel(c), sizeof(T));
      std::fill_n(to.channel<T>(c), spec.size.width, value);
    }
  });
}

}  // namespace

bool Row::is_packed(const ImageSpec& spec) const {
  const ptrdiff_t element = size_of(spec.dtype);
  return element <= 4 && pixel_stride >= element && pixel_stride <= 4 * element &&
         (spec.channels == 1 ||
          (channel_stride != 0 && (spec.channels - 1) * std::abs(channel_stride) < pixel_stride));
}

Scratch::Scratch(size_t bytes) {
  size_t space = bytes + graph::kRowSlack + kCacheLine;
  memory_ = std::make_unique_for_overwrite<std::byte[]>(space);
  void* start = memory_.get();
  aligned_ = static_cast<std::byte*>(std::align(kCacheLine, bytes, start, space));
}

RowBuffer::RowBuffer(const ImageSpec& spec, int rows)
    : element_(size_of(spec.dtype)),
      plane_bytes_((element_ * spec.size.width + kCacheLine - 1) / kCacheLine * kCacheLine),
      row_bytes_(plane_bytes_ * spec.channels),
      memory_(row_bytes_ * rows) {}

void copy_row(const Row& from, const Row& to, const ImageSpec& spec) {
  const int element = size_of(spec.dtype);
  const int width = spec.size.width;
  if (from.is_planar(spec) && to.is_planar(spec)) {
    for (int c = 0; c < spec.channels; ++c)
      std::memmove(to.channel(c), from.channel(c), size_t{1} * width * element);
  } else if (from.is_interleaved(spec) && to.is_interleaved(spec)) {
    std::memmove(to.data, from.data, width * to.pixel_stride);
  } else if (from.is_packed(spec) && to.is_planar(spec)) {
    const std::byte* lowest = from.lowest(spec);
    Quad planes{};
    for (int c = 0; c < spec.channels; ++c)
      planes[(from.channel(c) - lowest) / element] = to.channel(c);
    layout_kernels()->split(lowest, element, static_cast<int>(from.pixel_stride / element), planes,
                            width);
  } else if (from.is_planar(spec) && to.is_interleaved(spec) && to.is_packed(spec)) {
    ConstQuad planes{};
    for (int c = 0; c < spec.channels; ++c) planes[c] = from.channel(c);
    layout_kernels()->join(planes, element, spec.channels, to.data, width);
  } else if (from.pixel_stride == 0 && to.is_planar(spec)) {
    repeat_pixel(from, to, spec);
  } else {
    copy_by_element(from, to, spec);
  }
}

Row PlanarView::converted(const Row& row, const ImageSpec& spec) {
  if (!buffer_) buffer_.emplace(spec);
  copy_row(row, (*buffer_)[0], spec);
  return (*buffer_)[0];
}

}  // namespace pyflame_vision::backends::cpu
