#pragma once

// Between the interleaved 8-bit layouts: gray, gray and alpha, RGB, RGBA.

#include <array>
#include <cstdint>
#include <span>

namespace pyflame_vision::io {

/// Rounded as Pillow rounds it.
constexpr uint8_t luma(int red, int green, int blue) {
  return static_cast<uint8_t>((19595 * red + 38470 * green + 7471 * blue + 32768) >> 16);
}

/// Alpha is dropped, or added as opaque.
void convert_channels(const uint8_t* in, int from, uint8_t* out, int to, int64_t count);

/// A palette whose entries are converted to the channels that are wanted.
class Palette {
 public:
  /// Indices beyond `rgba` are opaque black.
  Palette(std::span<const uint8_t> rgba, int channels);

  /// It may write three bytes past the last pixel.
  void expand(const uint8_t* indices, uint8_t* out, int count) const;

 private:
  std::array<std::array<uint8_t, 4>, 256> entries_{};
  int channels_;
};

}  // namespace pyflame_vision::io
