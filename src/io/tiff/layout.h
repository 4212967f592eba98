#pragma once

#include "io/tiff/file.h"

namespace pyflame_vision::io {

/// How a TIFF's samples lie in its pieces, which are strips or tiles.
struct TiffLayout {
  Size size;
  Size piece;
  bool is_tiled = false;
  /// A complex sample counts as two.
  int bands = 1;
  int planes = 1;
  int bits = 8;
  uint16_t sample_format = SAMPLEFORMAT_UINT;
  uint16_t compression = COMPRESSION_NONE;
  /// libjpeg then gives RGB.
  bool is_jpeg_in_ycbcr = false;
  /// The narrowest type that holds every sample.
  DType dtype = DType::uint8;

  int64_t across() const { return (int64_t{size.width} + piece.width - 1) / piece.width; }
  int64_t down() const { return (int64_t{size.height} + piece.height - 1) / piece.height; }
  int bands_in_piece() const { return bands / planes; }
  int64_t row_bytes() const { return (int64_t{piece.width} * bands_in_piece() * bits + 7) / 8; }
};

struct TiffPiece {
  uint32_t index;
  int plane;
  /// The part of the image that it covers.
  Rect place;
  /// As stored: a tile has all its rows even at the image's edge.
  int rows;
  uint64_t offset, length;
};

/// Refuses sizes over the limits, and samples or compressions that cannot be read.
TiffLayout layout_of(const TiffFile& file);

void for_each_piece(const TiffFile& file, const TiffLayout& layout,
                    const std::function<void(const TiffPiece&)>& visit);

/// A tile that the writer left out because it holds no data.
bool is_sparse(const TiffFile& file, const TiffPiece& piece);

/// Refuses a file that cannot hold all its pieces, before memory is taken for them.
void check_pieces(const TiffFile& file, const TiffLayout& layout);

}  // namespace pyflame_vision::io
