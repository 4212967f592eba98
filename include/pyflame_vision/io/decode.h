#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pyflame_vision/runtime/image.h"

namespace pyflame_vision::io {

/// Every mode but `unchanged` gives uint8. `unchanged` keeps 16 bits and palette indices.
/// `usual` is Python's default: `rgb`, but `unchanged` for `decode_image` and `read_image`.
enum class ImageReadMode : uint8_t { unchanged, gray, gray_alpha, rgb, rgb_alpha, usual };

/// An encoded file's contents, and what to call it in errors.
struct EncodedBytes {
  Tensor bytes;
  std::string name;
};

/// The lowest and the highest value.
using ValueRange = std::pair<double, double>;

struct ReadOptions {
  ImageReadMode mode = ImageReadMode::usual;
  bool apply_exif_orientation = false;
  /// Opens formats that have no native codec. Its `mode` is never `usual`. Python passes Pillow.
  std::function<Image(const EncodedBytes&, const ReadOptions&)> fallback = {};
  /// Gives what a truncated file holds, with the rest filled in, instead of an error.
  bool allow_truncated = false;
  /// If positive, a JPEG is decoded at 1/2, 1/4 or 1/8 of its size, as far as its shorter side
  /// stays at least this long. That is faster, but a later resize gives other pixels.
  int reduce_to = 0;
  /// If given, any other format is refused before a codec sees it. The names are Pillow's: "JPEG".
  std::optional<std::vector<std::string>> formats = {};
  /// The values that become 0 and 255 when samples that are not uint8 are reduced to 8 bits.
  std::optional<ValueRange> value_range = {};
};

/// "JPEG", "PNG", "WEBP", "TIFF", "BMP" or "PPM", by the first bytes. Empty for any other file.
std::string_view native_format(const EncodedBytes& encoded);

/// Reads the header and checks it against the limits. The pixels are decoded when the image is
/// evaluated, and only those that the result needs. The content decides the format. A TIFF is
/// decoded when it is opened.
Image open_image(const EncodedBytes& encoded, const ReadOptions& options = {});
/// It copies the bytes, so they need not outlive the call.
Image open_image(std::span<const std::byte> bytes, const ReadOptions& options = {});
Image open_image(const std::string& path, const ReadOptions& options = {});

/// The whole image as [C, H, W]. As in torchvision, its channels are interleaved in memory.
Tensor decode_image(Image opened);
Tensor decode_image(const EncodedBytes& encoded, const ReadOptions& options = {});
Tensor read_image(const std::string& path, const ReadOptions& options = {});

}  // namespace pyflame_vision::io
