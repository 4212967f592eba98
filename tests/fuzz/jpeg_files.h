#pragma once

// JPEG files made from a seed, and what libjpeg and our decoder each make of a file.

#include <optional>
#include <string>

#include "pyflame_vision/core/geometry.h"

namespace pyflame_vision::fuzz {

struct JpegRecipe {
  uint32_t seed;
  Size size;
  /// Two digits for each component: its blocks across and down.
  std::string sampling = "111111";
  int restart_interval = 0;
  enum class Scans : uint8_t { one, usual, random } scans = Scans::one;
};

inline constexpr const char* kJpegSamplings[] = {"11",     "22",     "111111", "211111", "221111",
                                                 "121111", "221212", "222111", "212121", "221221"};

/// The seed picks the quality, the tables, the picture and any random scans.
std::string made_jpeg(const JpegRecipe& recipe);

struct Decoded {
  Size size;
  int channels;
  /// Interleaved.
  std::string pixels;
  bool has_warnings;
  bool is_progressive;

  std::string part(Rect region) const;
};

/// As gray, RGB or RGBA. Nothing at an error.
std::optional<Decoded> by_libjpeg(const std::string& file, int channels, int reduction = 1);

/// Interleaved, whichever way it was written. Nothing if our decoder leaves the file to libjpeg.
std::optional<std::string> by_our_decoder(const std::string& file, int channels, int reduction,
                                          Rect region, bool as_planes);

}  // namespace pyflame_vision::fuzz
