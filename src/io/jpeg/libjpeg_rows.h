#pragma once

#include <vector>

#include "io/jpeg/outline.h"
#include "io/jpeg/session.h"

namespace pyflame_vision::io {

inline bool is_ink(J_COLOR_SPACE space) { return space == JCS_CMYK || space == JCS_YCCK; }

/// A region as libjpeg decodes it, for the files that our decoder does not take or gives up on.
class LibjpegRows final : public graph::RowDecoder {
 public:
  LibjpegRows(const EncodedBytes& encoded, DecodeSettings settings, Rect region);

  const std::byte* row(int y) override;
  /// For three or four channels, and a region that covers the picture.
  Tensor whole();

 private:
  // Misaligned on purpose: libjpeg-turbo writes aligned rows past the cache, and we read them next.
  uint8_t* line() { return row_.data() + 4; }

  JpegOutline outline_;
  JpegSession session_;
  int channels_;
  bool converts_ink_;
  Rect region_;
  int margin_;
  std::vector<uint8_t> row_;
};

}  // namespace pyflame_vision::io
