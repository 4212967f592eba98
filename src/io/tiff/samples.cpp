#include "io/tiff/samples.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "core/parse_real.h"
#include "pyflame_vision/core/threads.h"

namespace pyflame_vision::io {
namespace {

static_assert(std::endian::native == std::endian::little);

bool is_held_as_stored(const TiffLayout& layout) {
  return layout.bits == 8 * size_of(layout.dtype);
}

/// A sign, 7 bits of exponent and 16 of fraction.
float from_float24(uint64_t code) {
  const int exponent = static_cast<int>(code >> 16 & 0x7F);
  const auto fraction = static_cast<float>(code & 0xFFFF);
  const float size = exponent == 0x7F ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0  ? std::ldexp(fraction, -78)
                                      : std::ldexp(fraction + 65536, exponent - 79);
  return (code >> 23) != 0 ? -size : size;
}

template <class T>
void widen_row(const uint8_t* in, const TiffLayout& layout, int64_t count, std::byte* to) {
  T* out = reinterpret_cast<T*>(to);
  const int bits = layout.bits;
  const uint64_t sign = layout.sample_format == SAMPLEFORMAT_INT ? uint64_t{1} << (bits - 1) : 0;
  uint64_t waiting = 0;
  int held = 0;
  for (int64_t i = 0; i < count; ++i) {
    uint64_t code = 0;
    if (bits % 8 == 0) {  // libtiff has put whole bytes in the machine's order.
      for (int shift = 0; shift < bits; shift += 8) code |= uint64_t{*in++} << shift;
    } else {
      for (; held < bits; held += 8) waiting = waiting << 8 | *in++;
      held -= bits;
      code = waiting >> held & ((uint64_t{1} << bits) - 1);
    }
    if constexpr (std::is_floating_point_v<T>)
      out[i] = from_float24(code);
    else
      out[i] = static_cast<T>((code ^ sign) - sign);
  }
}

void copy_samples(const uint8_t* in, const TiffLayout& layout, int64_t count, std::byte* out) {
  if (is_held_as_stored(layout)) {
    std::memcpy(out, in, count * size_of(layout.dtype));
  } else if (layout.bits == 1) {
    for (int64_t i = 0; i < count; ++i) out[i] = std::byte(in[i / 8] >> (7 - i % 8) & 1);
  } else if (layout.dtype == DType::float32) {
    widen_row<float>(in, layout, count, out);
  } else {
    constexpr std::array kBySize{widen_row<uint8_t>, widen_row<uint16_t>, widen_row<uint32_t>,
                                 widen_row<uint64_t>};
    kBySize[std::countr_zero<unsigned>(size_of(layout.dtype))](in, layout, count, out);
  }
}

/// What GDAL puts where there is no data.
double no_data_value(const TiffFile& file) {
  const TIFFField* field = TIFFFindField(file.handle(), TIFFTAG_GDAL_NODATA, TIFF_ANY);
  if (field == nullptr || TIFFFieldDataType(field) != TIFF_ASCII) return 0;
  const char* text = nullptr;
  uint32_t length = 0;
  if (TIFFFieldPassCount(field) != 0)
    TIFFGetField(file.handle(), TIFFTAG_GDAL_NODATA, &length, &text);
  else if (TIFFGetField(file.handle(), TIFFTAG_GDAL_NODATA, &text) != 0)
    length = std::strlen(text);
  return text != nullptr ? parse_real({text, length}).value_or(0) : 0;
}

/// The samples where they lie, if the strips are plain and follow each other.
std::optional<Tensor> view_of_strips(const TiffFile& file, const TiffLayout& layout) {
  const int sample = size_of(layout.dtype);
  if (layout.compression != COMPRESSION_NONE || layout.is_tiled || layout.planes > 1 ||
      !is_held_as_stored(layout) || file.field<uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB ||
      (sample > 1 && TIFFIsByteSwapped(file.handle()) != 0))
    return std::nullopt;
  const Tensor& bytes = file.encoded().bytes;
  const uint64_t start = TIFFGetStrileOffset(file.handle(), 0);
  const uint64_t file_size = bytes.numel();
  const uint64_t row_bytes = layout.row_bytes();
  if (start > file_size || layout.size.height * row_bytes > file_size - start) return std::nullopt;
  bool is_whole = reinterpret_cast<uintptr_t>(bytes.bytes() + start) % sample == 0;
  for_each_piece(file, layout, [&](const TiffPiece& piece) {
    is_whole &= piece.offset == start + piece.place.top * row_bytes;
  });
  if (!is_whole) return std::nullopt;
  const Dims shape{layout.size.height, layout.size.width, layout.bands};
  return Tensor(bytes.bytes() + start, layout.dtype, shape, Tensor::contiguous_strides(shape),
                bytes.owner(), /*read_only=*/true);
}

/// Decodes the rows that come before a flaw, and clears the others that lie within the image.
void salvage(TiffFile& file, const TiffPiece& piece, int64_t row_bytes, uint8_t* out) {
  ByteSpan stored = bytes_of(file.encoded());
  stored = stored.subspan(std::min<uint64_t>(piece.offset, stored.size()));
  stored = stored.first(std::min<uint64_t>(piece.length, stored.size()));
  std::vector<uint8_t> copy(stored.begin(), stored.end());  // libtiff may reverse its bits.
  const auto decodes = [&](int rows) {
    return !copy.empty() && file.succeeds([&] {
      return TIFFReadFromUserBuffer(file.handle(), piece.index, copy.data(), std::ssize(copy), out,
                                    rows * row_bytes) != 0;
    });
  };
  // A read that fails leaves even its good rows undone, so the longest that succeeds is sought.
  int good = 0;
  for (int bad = piece.place.height + 1; bad - good > 1;) {
    const int rows = (good + bad) / 2;
    (decodes(rows) ? good : bad) = rows;
  }
  if (good > 0 && !decodes(good)) good = 0;
  std::memset(out + good * row_bytes, 0, (piece.place.height - good) * row_bytes);
}

void read_piece(TiffFile& file, const TiffLayout& layout, const TiffPiece& piece,
                bool allow_truncated, uint8_t* out) {
  const int64_t row_bytes = layout.row_bytes();
  const int64_t size = piece.rows * row_bytes;
  const uint16_t codec = layout.compression;
  // Other codecs, such as fax, may stop early and still report success.
  if (codec != COMPRESSION_NONE && codec != COMPRESSION_LZW && codec != COMPRESSION_ADOBE_DEFLATE)
    std::memset(out, 0, piece.place.height * row_bytes);
  const auto read = layout.is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  if (file.succeeds([&] { return read(file.handle(), piece.index, out, size) == size; })) return;
  if (!allow_truncated) file.refuse("its pixels are");
  salvage(file, piece, row_bytes, out);
}

/// How many threads are worth a handle of their own.
int64_t count_shares(const TiffLayout& layout, const Tensor& planes) {
  constexpr int64_t kFewestBytes = 1 << 16;
  if (layout.compression == COMPRESSION_NONE) return 1;
  return std::min({int64_t{available_threads()}, layout.planes * layout.down() * layout.across(),
                   1 + (planes.end() - planes.begin()) / kFewestBytes});
}

struct PieceShare {
  int64_t index, count;
};

/// Decodes every so many pieces into `planes`, which is [planes, H, W, bands in a piece].
void read_share(TiffFile& file, const TiffLayout& layout, PieceShare share, bool allow_truncated,
                const Tensor& planes) {
  if (layout.is_jpeg_in_ycbcr)
    TIFFSetField(file.handle(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  const int sample = size_of(layout.dtype);
  const bool is_direct = !layout.is_tiled && is_held_as_stored(layout);
  const Tensor scratch =
      Tensor::empty({is_direct ? 0 : layout.piece.height, layout.row_bytes()}, DType::uint8);
  int64_t seen = 0;
  for_each_piece(file, layout, [&](const TiffPiece& piece) {
    if (seen++ % share.count != share.index) return;
    std::byte* corner = planes.bytes() + piece.plane * planes.byte_stride(0) +
                        piece.place.top * planes.byte_stride(1) +
                        piece.place.left * planes.byte_stride(2);
    const int64_t count = int64_t{piece.place.width} * layout.bands_in_piece();
    if (is_sparse(file, piece)) {
      const double value = no_data_value(file);
      for (int64_t i = 0; i < count; ++i) store_value(value, layout.dtype, corner + i * sample);
      for (int y = 1; y < piece.place.height; ++y)
        std::memcpy(corner + y * planes.byte_stride(1), corner, count * sample);
      return;
    }
    auto* rows = reinterpret_cast<uint8_t*>(is_direct ? corner : scratch.bytes());
    read_piece(file, layout, piece, allow_truncated, rows);
    for (int y = 0; y < piece.place.height && !is_direct; ++y)
      copy_samples(rows + y * layout.row_bytes(), layout, count,
                   corner + y * planes.byte_stride(1));
  });
}

void check_fits_int64(const TiffFile& file, const Tensor& samples) {
  const int64_t* first = samples.data<int64_t>();
  if (std::any_of(first, first + samples.numel(), [](int64_t value) { return value < 0; }))
    fail_decoding(file.encoded(), "it has samples of 2**63 or more, which no dtype holds");
}

}  // namespace

Tensor read_samples(TiffFile& file, const TiffLayout& layout, bool allow_truncated) {
  const bool may_overflow = layout.bits == 64 && layout.sample_format == SAMPLEFORMAT_UINT;
  if (std::optional<Tensor> view = view_of_strips(file, layout); view && !may_overflow)
    return *std::move(view);

  const auto [height, width] = layout.size;
  const int bands = layout.bands_in_piece();
  const Tensor planes = Tensor::empty({layout.planes, height, width, bands}, layout.dtype);
  const int64_t shares = count_shares(layout, planes);
  parallel_for(shares, [&](int64_t share) {
    std::optional<TiffFile> own;  // A handle serves one thread.
    if (share > 0) own.emplace(file.encoded());
    read_share(own ? *own : file, layout, {share, shares}, allow_truncated, planes);
  });
  if (may_overflow) check_fits_int64(file, planes);
  if (layout.planes == 1) return planes.select(0, 0);
  if (bands == 1) return planes.select(3, 0).move_axis(0, 2);
  const Dims shape{height, width, layout.bands};
  return planes.move_axis(0, 2).clone().restrided(shape, Tensor::contiguous_strides(shape));
}

Tensor read_as_rgb(TiffFile& file, const TiffLayout& layout, bool allow_truncated) {
  const auto [height, width] = layout.size;
  const Tensor pixels = Tensor::empty({height, width, 4}, DType::uint8);
  std::memset(pixels.bytes(), 0, pixels.numel());
  // Asking for the file's own orientation leaves the rows as they are stored.
  const int as_stored = file.field<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  char cause[1024]{};
  if (TIFFRGBAImageOK(file.handle(), cause) == 0)
    fail_decoding(file.encoded(), "its colours cannot be read: ", cause);
  int is_read = 0;
  const bool is_whole = file.succeeds([&] {
    is_read = TIFFReadRGBAImageOriented(file.handle(), layout.size.width, layout.size.height,
                                        reinterpret_cast<uint32_t*>(pixels.bytes()), as_stored,
                                        allow_truncated ? 0 : 1);
    return is_read != 0;
  });
  if (allow_truncated ? is_read == 0 : !is_whole) file.refuse("its pixels are");
  return pixels.narrow(2, 0, 3);
}

}  // namespace pyflame_vision::io
