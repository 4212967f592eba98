#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/graph/image_spec.h"

namespace pyflame_vision::backends::cpu {

using graph::ImageSpec;

/// Up to four channels, which kernels handle together. Writers skip null entries.
using Quad = std::array<std::byte*, 4>;
using ConstQuad = std::array<const std::byte*, 4>;

/// Where the values of one row lie. Strides are in bytes.
struct Row {
  std::byte* data = nullptr;
  ptrdiff_t channel_stride = 0;
  ptrdiff_t pixel_stride = 0;
  /// Where the rows lie in main memory, the way to the next one. Such rows outlast a read.
  ptrdiff_t row_stride = 0;

  /// Of a [C, H, W] tensor.
  static Row first_of(const Tensor& image) {
    return {image.bytes(), image.byte_stride(0), image.byte_stride(-1), image.byte_stride(1)};
  }

  template <class T = std::byte>
  T* channel(int c) const {
    return reinterpret_cast<T*>(data + c * channel_stride);
  }
  Row from_column(int x) const {
    return {data + x * pixel_stride, channel_stride, pixel_stride, row_stride};
  }
  Row below(int rows) const {
    return {data + rows * row_stride, channel_stride, pixel_stride, row_stride};
  }

  /// Channels from `first` on: repeating the last to make four, or ending in nulls.
  ConstQuad four_from(int first, const ImageSpec& spec) const {
    ConstQuad planes;
    for (int c = 0; c < 4; ++c) planes[c] = channel(std::min(first + c, spec.channels - 1));
    return planes;
  }
  Quad up_to_four_from(int first, const ImageSpec& spec) const {
    Quad planes;
    for (int c = 0; c < 4; ++c)
      planes[c] = first + c < spec.channels ? channel(first + c) : nullptr;
    return planes;
  }

  /// Each channel is a dense run.
  bool is_planar(const ImageSpec& spec) const { return pixel_stride == size_of(spec.dtype); }
  /// The whole row is a dense run, a pixel at a time.
  bool is_interleaved(const ImageSpec& spec) const {
    return channel_stride == size_of(spec.dtype) && pixel_stride == channel_stride * spec.channels;
  }
  /// Pixels follow each other and hold up to four elements, as RGB, RGBX and BGR do.
  bool is_packed(const ImageSpec& spec) const;
  /// The lowest address of the first pixel.
  std::byte* lowest(const ImageSpec& spec) const {
    return channel_stride < 0 ? channel(spec.channels - 1) : data;
  }
};

/// Aligned working memory with graph::kRowSlack spare bytes at its end.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(size_t bytes);

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(aligned_);
  }
  explicit operator bool() const { return aligned_ != nullptr; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::byte* aligned_ = nullptr;
};

/// Some planar rows of an image.
class RowBuffer {
 public:
  explicit RowBuffer(const ImageSpec& spec, int rows = 1);

  Row operator[](int row) const {
    return {memory_.data() + row * row_bytes_, plane_bytes_, element_};
  }

 private:
  ptrdiff_t element_;
  ptrdiff_t plane_bytes_;
  ptrdiff_t row_bytes_;
  Scratch memory_;
};

/// Copies `spec.size.width` pixels between any two layouts. `from` has slack after it.
void copy_row(const Row& from, const Row& to, const ImageSpec& spec);

/// Gives rows in planar layout, converting those that are not.
class PlanarView {
 public:
  Row operator()(const Row& row, const ImageSpec& spec) {
    return row.is_planar(spec) ? row : converted(row, spec);
  }

 private:
  Row converted(const Row& row, const ImageSpec& spec);

  std::optional<RowBuffer> buffer_;
};

/// Calls `visit` with a value of an unsigned type as large as the dtype.
template <class Visit>
void with_element_type(DType dtype, Visit visit) {
  switch (size_of(dtype)) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

}  // namespace pyflame_vision::backends::cpu
