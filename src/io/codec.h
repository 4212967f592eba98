#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/io/decode.h"

namespace pyflame_vision::io {

using ByteSpan = std::span<const uint8_t>;

inline ByteSpan bytes_of(const EncodedBytes& encoded) {
  return {encoded.bytes.data<const uint8_t>(), static_cast<size_t>(encoded.bytes.numel())};
}

/// Whether `tag` stands at `at`, which may lie beyond the end.
inline bool has_tag(ByteSpan bytes, size_t at, std::string_view tag) {
  return at + tag.size() <= bytes.size() &&
         std::string_view(reinterpret_cast<const char*>(&bytes[at]), tag.size()) == tag;
}

inline uint32_t little_endian(ByteSpan bytes, size_t at, int count) {
  uint32_t value = 0;
  for (int i = 0; i < count; ++i) value |= uint32_t{bytes[at + i]} << (8 * i);
  return value;
}

/// A download that was given its full size beforehand, and then broke off, ends in zeros.
inline ByteSpan without_zero_tail(ByteSpan bytes) {
  size_t size = bytes.size();
  while (size > 0 && bytes[size - 1] == 0) --size;
  return bytes.first(size);
}

/// The options that outlive the header.
struct DecodeSettings {
  ImageReadMode mode;
  bool allow_truncated;
  /// Each side is decoded at 1 / `reduction` of its length. Only JPEG can.
  int reduction = 1;
};

inline std::string describe_file(const char* format, const EncodedBytes& encoded,
                                 const DecodeSettings& settings) {
  return concat(format, ' ', encoded.name,
                settings.reduction > 1 ? concat(" at 1/", settings.reduction) : "");
}

/// What a codec learns from a header.
struct OpenedImage {
  std::shared_ptr<const graph::EncodedImage> pixels;
  /// Pillow's name for the channels.
  std::string mode;
  /// The EXIF value, 1 to 8. Looked for only on request.
  int orientation = 1;
};

/// An image whose codec may write all its pixels straight to their place, which spares a copy.
class DirectImage : public graph::EncodedImage {
 public:
  /// Contiguous [H, W, C], or nothing where it has to be read by rows.
  virtual std::optional<Tensor> decode_whole() const = 0;
};

/// A file that `Decoder` reads, from the start for each region that is asked for.
template <class Decoder>
class CodecImage final : public DirectImage {
 public:
  CodecImage(const char* format, EncodedBytes encoded, const ReadOptions& options,
             const graph::ImageSpec& spec, int reduction = 1)
      : format_(format),
        encoded_(std::move(encoded)),
        settings_{options.mode, options.allow_truncated, reduction},
        spec_(spec) {}

  graph::ImageSpec spec() const override { return spec_; }
  std::string describe() const override { return describe_file(format_, encoded_, settings_); }
  std::unique_ptr<graph::RowDecoder> decode(Rect region) const override {
    return std::make_unique<Decoder>(encoded_, settings_, region);
  }
  std::optional<Tensor> decode_whole() const override {
    if constexpr (requires(Decoder decoder) { decoder.whole(); }) {
      // Gray takes a further step, by rows, in some files.
      if (spec_.channels >= 3)
        return Decoder(encoded_, settings_, Rect::covering(spec_.size)).whole();
    }
    return std::nullopt;
  }

 private:
  const char* format_;
  EncodedBytes encoded_;
  DecodeSettings settings_;
  graph::ImageSpec spec_;
};

OpenedImage open_jpeg(const EncodedBytes& encoded, const ReadOptions& options);
OpenedImage open_png(const EncodedBytes& encoded, const ReadOptions& options);
OpenedImage open_webp(const EncodedBytes& encoded, const ReadOptions& options);

template <class... Parts>
[[noreturn]] void fail_decoding(const EncodedBytes& encoded, const Parts&... cause) {
  fail<DecodeError>("decode_image", encoded.name, ": ", cause...);
}

/// What an opener throws for a sound file of a kind that its codec lacks: the fallback may read it.
class UnsupportedVariant : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

/// Refuses a header whose size is over the limits, naming the file.
void check_header_size(const EncodedBytes& encoded, int64_t height, int64_t width);

/// Refuses a file that is shorter than its pixels could be packed, before memory is taken for them.
void check_length(const EncodedBytes& encoded, Size size, int64_t fewest_bytes);

/// The channels that a mode gives for a file that holds `stored`.
int channels_in(ImageReadMode mode, int stored);
/// "L", "LA", "RGB" or "RGBA".
const char* pillow_mode_for(int channels);

}  // namespace pyflame_vision::io
