#pragma once

// The source of each kernel. Steps, their order and their values are records that a kernel follows,
// so a new draw needs no new source, and there are few sources in all.

#include <compare>
#include <string>
#include <vector>

#include "core/divided_up.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::backends::cuda {

#include "backends/cuda/device/band_records.inc"
#include "backends/cuda/device/records.inc"

/// What decides the image kernel's source.
struct Variant {
  /// Whether any value needs more than a float32.
  bool wide = false;
  /// Whether it needs more than remaps, filters, casts, tables and float32 arithmetic.
  bool full = false;

  Variant& operator|=(const Variant& other) {
    wide |= other.wide;
    full |= other.full;
    return *this;
  }
};

/// What decides the band kernel's.
struct BandVariant {
  /// 1 for planes, and 3 or 4 for interleaved channels.
  int pixel_bytes;
  bool has_wide_weights;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the comparison with 0.
  auto operator<=>(const BandVariant&) const = default;
};

// These live for good.
const std::string& band_kernel(BandVariant variant);
const std::string& image_kernel(Variant variant);
const std::string& reduce_kernel();
const std::string& pool_kernel(bool in_doubles);
const std::string& grid_kernel(bool in_doubles);

/// Of a [batch..., C, H, W] tensor that starts at `start` in `home`.
Planes planes_of(const Tensor& tensor, Home home, int64_t start);

}  // namespace pyflame_vision::backends::cuda
