#pragma once

#include "io/codec.h"

namespace pyflame_vision::io {

/// What a JPEG's markers tell without decoding, which takes a hundredth of the time.
struct JpegOutline {
  /// What libjpeg is to read. A file without its end loses its tail of zeros and a cut segment.
  ByteSpan data;
  /// The data of the last scan, from its last restart marker. Empty without the end marker.
  ByteSpan last_interval = {};
  bool has_end = false;
  bool has_empty_scan = false;
  /// Whether anything follows the first scan but its restart markers, in order, and the end.
  bool has_other_markers = false;
  int64_t restarts = 0;
  /// Of the first `kSmoothedCoefficients` AC coefficients of each component, how many get all
  /// their bits.
  int64_t finished_coefficients = 0;
};

/// libjpeg estimates these from the neighbouring blocks, where a progressive file omits their bits.
inline constexpr int kSmoothedCoefficients = 9;

JpegOutline outline_of_jpeg(ByteSpan file);

}  // namespace pyflame_vision::io
