#include "io/tiff/layout.h"

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::io {
namespace {

std::optional<DType> sample_dtype(uint16_t format, int bits) {
  if (bits < 1 || bits > 64 || (bits > 32 && bits < 64)) return std::nullopt;
  if (format == SAMPLEFORMAT_IEEEFP) {
    if (bits == 16) return DType::float16;
    if (bits == 24 || bits == 32) return DType::float32;
    return bits == 64 ? std::optional(DType::float64) : std::nullopt;
  }
  const bool is_signed = format == SAMPLEFORMAT_INT;
  if (bits <= 8) return is_signed ? DType::int8 : DType::uint8;
  if (bits <= 16) return is_signed ? DType::int16 : DType::uint16;
  return bits < 32 || (bits == 32 && is_signed) ? DType::int32 : DType::int64;
}

void read_sample_type(const TiffFile& file, TiffLayout& layout) {
  const auto format = file.field<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  const int bits = file.field<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  layout.sample_format = format == SAMPLEFORMAT_VOID ? SAMPLEFORMAT_UINT : format;
  layout.bits = bits;
  // libtiff puts only these complex types in the machine's byte order.
  if ((format == SAMPLEFORMAT_COMPLEXINT && bits == 32) ||
      (format == SAMPLEFORMAT_COMPLEXIEEEFP && (bits == 64 || bits == 128))) {
    layout.sample_format = bits == 32 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_IEEEFP;
    layout.bits /= 2;
    layout.bands *= 2;
  }
  const std::optional<DType> dtype = sample_dtype(layout.sample_format, layout.bits);
  if (!dtype || layout.sample_format > SAMPLEFORMAT_IEEEFP)
    fail_decoding(file.encoded(), "TIFF samples of ", bits, " bits in format ", format,
                  " cannot be read");
  layout.dtype = *dtype;
}

/// The most bytes of pixels that one stored byte can stand for, or 0 where there is no bound.
int64_t best_ratio(uint16_t compression) {
  switch (compression) {
    case COMPRESSION_NONE: return 1;
    case COMPRESSION_PACKBITS: return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE: return 1032;
    case COMPRESSION_JPEG: return 2048;
    case COMPRESSION_LZW: return 4096;
    case COMPRESSION_LZMA: return 1 << 13;
    case COMPRESSION_ZSTD: return 1 << 15;
    default: return 0;
  }
}

}  // namespace

TiffLayout layout_of(const TiffFile& file) {
  const EncodedBytes& encoded = file.encoded();
  const auto checked_size = [&](uint32_t height, uint32_t width) {
    check_header_size(encoded, height, width);
    return Size{static_cast<int>(height), static_cast<int>(width)};
  };
  const auto height = file.field<uint32_t>(TIFFTAG_IMAGELENGTH);
  const auto width = file.field<uint32_t>(TIFFTAG_IMAGEWIDTH);
  TiffLayout layout;
  layout.size = checked_size(height, width);
  layout.is_tiled = TIFFIsTiled(file.handle()) != 0;
  layout.piece =
      layout.is_tiled
          ? checked_size(file.field<uint32_t>(TIFFTAG_TILELENGTH),
                         file.field<uint32_t>(TIFFTAG_TILEWIDTH))
          : checked_size(std::min(file.field<uint32_t>(TIFFTAG_ROWSPERSTRIP, height), height),
                         width);
  layout.bands = file.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1);
  if (file.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE)
    layout.planes = layout.bands;
  read_sample_type(file, layout);
  layout.compression = file.field<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  layout.is_jpeg_in_ycbcr = layout.compression == COMPRESSION_JPEG &&
                            layout.bands_in_piece() == 3 &&
                            file.field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR;
  if (TIFFIsCODECConfigured(layout.compression) == 0)
    fail_decoding(encoded, "libtiff has no decoder for its compression, ", layout.compression);
  try {
    limits().max_image_channels.check("header", "the number of bands", layout.bands);
    Tensor::checked_bytes({height, width, layout.bands}, layout.dtype);
    Tensor::checked_bytes({layout.piece.height, layout.row_bytes()}, DType::uint8);
  } catch (const ValidationError& error) {
    fail_decoding(encoded, error.what());
  }
  return layout;
}

void for_each_piece(const TiffFile& file, const TiffLayout& layout,
                    const std::function<void(const TiffPiece&)>& visit) {
  TIFF* tiff = file.handle();
  const auto [height, width] = layout.size;
  for (int plane = 0; plane < layout.planes; ++plane) {
    const auto sample = static_cast<uint16_t>(plane);
    for (int top = 0; top < height; top += layout.piece.height) {
      for (int left = 0; left < width; left += layout.piece.width) {
        const uint32_t index = layout.is_tiled ? TIFFComputeTile(tiff, left, top, 0, sample)
                                               : TIFFComputeStrip(tiff, top, sample);
        const Rect place{top, left, std::min(layout.piece.height, height - top),
                         std::min(layout.piece.width, width - left)};
        visit({index, plane, place, layout.is_tiled ? layout.piece.height : place.height,
               TIFFGetStrileOffset(tiff, index), TIFFGetStrileByteCount(tiff, index)});
      }
    }
  }
}

bool is_sparse(const TiffFile& file, const TiffPiece& piece) {
  return piece.offset == 0 && piece.length == 0 && TIFFIsTiled(file.handle()) != 0 &&
         !file.lists_too_few_pieces();
}

void check_pieces(const TiffFile& file, const TiffLayout& layout) {
  // Old JPEG has offsets of its own, and its strips' are often wrong.
  if (layout.compression == COMPRESSION_OJPEG) return;
  TIFF* tiff = file.handle();
  const uint64_t file_size = file.encoded().bytes.numel();
  const uint64_t directory = TIFFCurrentDirOffset(tiff);
  const uint64_t ratio = best_ratio(layout.compression);
  const auto refuse = [&](const char* cause) {
    fail_decoding(file.encoded(), "it is truncated: its ", layout.is_tiled ? "tiles " : "strips ",
                  cause);
  };
  for_each_piece(file, layout, [&](const TiffPiece& piece) {
    if (is_sparse(file, piece)) return;
    if (piece.offset == 0 || piece.length == 0) refuse("do not cover the image");
    const uint64_t needed =
        layout.is_tiled ? TIFFVTileSize64(tiff, piece.rows) : TIFFVStripSize64(tiff, piece.rows);
    const uint64_t length = ratio == 1 ? std::min(piece.length, needed) : piece.length;
    if (piece.offset > file_size || length > file_size - piece.offset) refuse("reach past its end");
    // libtiff lengthens a plain strip that is too short, even over the directory.
    const bool meets_directory = piece.offset <= directory && directory < piece.offset + length;
    if ((ratio != 0 && length * ratio < needed) || (ratio == 1 && meets_directory))
      refuse("are too short for its pixels");
  });
}

}  // namespace pyflame_vision::io
