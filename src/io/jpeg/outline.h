#pragma once

#include "io/codec.h"
#include "io/jpeg/decoder/header.h"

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

  /// Where the end marker stands, in a file that has it.
  size_t end_of_codes() const { return last_interval.data() + last_interval.size() - data.data(); }
  /// Whether a file of one scan has just the markers that its header calls for.
  bool is_regular(int64_t units, int64_t restart_interval) const {
    return has_end && !has_other_markers && !has_empty_scan &&
           restarts == (restart_interval == 0 ? 0 : (units - 1) / restart_interval);
  }
  /// Whether a progressive file omits detail that libjpeg then estimates.
  bool omits_detail(int components) const {
    // Without the end, a scan that is counted may be cut short.
    return !has_end || finished_coefficients < jpeg::kSmoothedCoefficients * components;
  }
};

JpegOutline outline_of_jpeg(ByteSpan file);

}  // namespace pyflame_vision::io
