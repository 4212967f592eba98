#include <webp/decode.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "io/channels.h"
#include "io/codec.h"
#include "io/exif.h"

namespace pyflame_vision::io {
namespace {

/// An encoder may end its stream with this many bytes that the decoder does not need.
constexpr size_t kSpareBytes = 8;

/// What a WebP's chunks say. libwebp's own reader of them refuses a file that is cut short.
struct WebpFile {
  Size canvas;
  /// The first frame: its place on the canvas, and its chunks.
  Rect frame;
  ByteSpan bitstream;
  ByteSpan exif;
  ByteSpan xmp;
  /// How much of `bitstream` lies in a tail of zeros that runs to the file's end.
  size_t zero_tail = 0;
  bool has_alpha = false;
};

[[noreturn]] void fail_webp(const EncodedBytes& encoded, VP8StatusCode status) {
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  const bool is_cut = status == VP8_STATUS_NOT_ENOUGH_DATA || status == VP8_STATUS_SUSPENDED;
  fail_decoding(encoded,
                "bad WebP: ", is_cut ? "it is truncated" : "its data is damaged or truncated");
}

WebpFile read_webp_chunks(ByteSpan file) {
  constexpr size_t kChunkHeader = 8;
  constexpr size_t kCanvasHeader = 10;
  constexpr size_t kFrameHeader = 16;
  constexpr int kAlphaFlag = 0x10;
  WebpFile webp;
  for (size_t at = 12; at + kChunkHeader <= file.size();) {
    const size_t length = little_endian(file, at + 4, 4);
    const ByteSpan rest = file.subspan(at + kChunkHeader);
    const ByteSpan body = rest.first(std::min(length, rest.size()));
    const auto field = [&](size_t from) { return static_cast<int>(little_endian(body, from, 3)); };
    const auto is = [&](std::string_view tag) { return has_tag(file, at, tag); };
    if (is("VP8X") && body.size() >= kCanvasHeader) {
      webp.has_alpha = (body[0] & kAlphaFlag) != 0;
      webp.canvas = {field(7) + 1, field(4) + 1};
    } else if (is("EXIF")) {
      if (webp.exif.empty()) webp.exif = body;
    } else if (is("XMP ")) {
      if (webp.xmp.empty()) webp.xmp = body;
    } else if (webp.bitstream.empty() && is("ANMF") && body.size() > kFrameHeader) {
      webp.frame.left = 2 * field(0);
      webp.frame.top = 2 * field(3);
      webp.bitstream = body.subspan(kFrameHeader);
    } else if (webp.bitstream.empty() && (is("ALPH") || is("VP8 ") || is("VP8L"))) {
      webp.bitstream = file.subspan(at);
    }
    // libwebp would take the chunks that follow for pixels that the last one lacks.
    if ((is("VP8 ") || is("VP8L")) &&
        webp.bitstream.data() + webp.bitstream.size() == file.data() + file.size())
      webp.bitstream = {webp.bitstream.data(),
                        body.data() + std::min(length + length % 2, rest.size())};
    at += kChunkHeader + length + length % 2;
  }
  if (webp.bitstream.empty()) return webp;
  const size_t written = without_zero_tail(file).size();
  const size_t end = webp.bitstream.data() - file.data() + webp.bitstream.size();
  if (written < end) webp.zero_tail = std::min(end - written, webp.bitstream.size());
  return webp;
}

WebpFile read_webp_header(const EncodedBytes& encoded, bool allow_truncated) {
  const ByteSpan file = bytes_of(encoded);
  const size_t declared = size_t{8} + little_endian(file, 4, 4);
  if (file.size() < declared && !allow_truncated)
    fail_decoding(encoded, "bad WebP: it is truncated: it has ", file.size(), " of its ", declared,
                  " bytes");
  WebpFile webp = read_webp_chunks(file.first(std::min(declared, file.size())));
  if (webp.bitstream.empty()) fail_decoding(encoded, "bad WebP: it holds no image");
  WebPBitstreamFeatures features;
  const VP8StatusCode status =
      WebPGetFeatures(webp.bitstream.data(), webp.bitstream.size(), &features);
  if (status != VP8_STATUS_OK) fail_webp(encoded, status);
  webp.frame.height = features.height;
  webp.frame.width = features.width;
  webp.has_alpha = webp.has_alpha || features.has_alpha != 0;
  if (webp.canvas.height == 0) webp.canvas = webp.frame.size();
  check_header_size(encoded, webp.canvas.height, webp.canvas.width);
  if (webp.frame.bottom() > webp.canvas.height || webp.frame.right() > webp.canvas.width)
    fail_decoding(encoded, "bad WebP: its frame of ", webp.frame.size(), " leaves its canvas of ",
                  webp.canvas);
  return webp;
}

/// libwebp gives no rows one by one, so the region is decoded at once.
class WebpRows final : public graph::RowDecoder {
 public:
  WebpRows(const EncodedBytes& encoded, DecodeSettings settings, Rect region)
      : webp_(read_webp_header(encoded, settings.allow_truncated)),
        channels_(channels_in(settings.mode, webp_.has_alpha ? 4 : 3)),
        decoded_channels_(channels_ % 2 == 0 ? 4 : 3),
        region_(region),
        window_(frame_fills_canvas() && !has_zero_tail()
                    ? widened(region)
                    : Rect{0, 0, webp_.canvas.height, webp_.canvas.width}),
        row_bytes_(ptrdiff_t{window_.width} * decoded_channels_),
        pixels_(Tensor::empty({row_bytes_ * window_.height + ptrdiff_t{graph::kRowSlack}},
                              DType::uint8)) {
    if (channels_ != decoded_channels_) row_.resize(size_t{4} * region.width + graph::kRowSlack);
    const VP8StatusCode status = decode(has_zero_tail() ? Extent::doubtful_zeros : Extent::whole);
    if (status == VP8_STATUS_OK) return;
    if (!settings.allow_truncated) fail_webp(encoded, status);
    decode(Extent::written_part);
  }

  const std::byte* row(int y) override {
    const uint8_t* decoded = at(region_.top + y, region_.left);
    if (row_.empty()) return reinterpret_cast<const std::byte*>(decoded);
    convert_channels(decoded, decoded_channels_, row_.data(), channels_, region_.width);
    return reinterpret_cast<const std::byte*>(row_.data());
  }

  Tensor whole() const {
    const Dims shape{window_.height, window_.width, decoded_channels_};
    return {pixels_.bytes(), DType::uint8, shape, Tensor::contiguous_strides(shape),
            pixels_.owner()};
  }

 private:
  enum class Extent : uint8_t { whole, doubtful_zeros, written_part };

  bool has_zero_tail() const { return webp_.zero_tail > kSpareBytes; }
  bool frame_fills_canvas() const { return webp_.frame.size() == webp_.canvas; }

  uint8_t* at(int y, int x) const {
    return pixels_.data<uint8_t>() + (y - window_.top) * row_bytes_ +
           ptrdiff_t{x - window_.left} * decoded_channels_;
  }

  // libwebp starts a crop on a chroma sample, and treats its edges as the image's when it
  // interpolates them. A spare sample on each side keeps a full decode's pixels.
  Rect widened(Rect region) const {
    const int top = std::max(region.top - 2, 0) & ~1;
    const int left = std::max(region.left - 2, 0) & ~1;
    return {top, left, std::min(region.bottom() + 2, webp_.canvas.height) - top,
            std::min(region.right() + 2, webp_.canvas.width) - left};
  }

  VP8StatusCode decode(Extent extent) {
    WebPDecoderConfig config;
    PYFLAME_VISION_ASSERT(WebPInitDecoderConfig(&config));
    if (frame_fills_canvas() && window_.size() != webp_.canvas) {
      config.options.use_cropping = 1;
      config.options.crop_top = window_.top;
      config.options.crop_left = window_.left;
      config.options.crop_height = window_.height;
      config.options.crop_width = window_.width;
    }
    if (!frame_fills_canvas() || extent == Extent::written_part)
      std::memset(pixels_.bytes(), 0, pixels_.numel());
    uint8_t* first =
        frame_fills_canvas() ? pixels_.data<uint8_t>() : at(webp_.frame.top, webp_.frame.left);
    config.output.colorspace = decoded_channels_ == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {first, static_cast<int>(row_bytes_),
                            static_cast<size_t>(at(window_.bottom(), window_.left) - first)};
    errno = 0;
    const VP8StatusCode status =
        extent == Extent::whole
            ? WebPDecode(webp_.bitstream.data(), webp_.bitstream.size(), &config)
            : decode_in_steps(config, extent);
    // libwebp reports some failed allocations as errors in the stream.
    if (status == VP8_STATUS_OUT_OF_MEMORY || (status != VP8_STATUS_OK && errno == ENOMEM))
      throw std::bad_alloc();
    return status;
  }

  // A flat area can code as zeros, but then the image ends where they do. Zeros that stand for lost
  // data decode as noise, which ends anywhere else.
  VP8StatusCode decode_in_steps(WebPDecoderConfig& config, Extent extent) const {
    const std::unique_ptr<WebPIDecoder, void (*)(WebPIDecoder*)> decoder(
        WebPIDecode(nullptr, 0, &config), WebPIDelete);
    if (!decoder) return VP8_STATUS_OUT_OF_MEMORY;
    const auto all_but = [&](size_t bytes) {
      return WebPIUpdate(decoder.get(), webp_.bitstream.data(), webp_.bitstream.size() - bytes);
    };
    if (extent == Extent::written_part) return all_but(has_zero_tail() ? webp_.zero_tail : 0);
    // The zeros may also be padding that no pixel needs.
    VP8StatusCode status = all_but(webp_.zero_tail - kSpareBytes / 2);
    if (status == VP8_STATUS_SUSPENDED && webp_.zero_tail - kSpareBytes / 2 > kSpareBytes) {
      status = all_but(kSpareBytes);
      if (status == VP8_STATUS_OK) return VP8_STATUS_NOT_ENOUGH_DATA;
    }
    return status == VP8_STATUS_SUSPENDED ? all_but(0) : status;
  }

  WebpFile webp_;
  int channels_;
  int decoded_channels_;
  Rect region_;
  /// The part of the canvas that `pixels_` holds.
  Rect window_;
  ptrdiff_t row_bytes_;
  Tensor pixels_;
  std::vector<uint8_t> row_;
};

}  // namespace

OpenedImage open_webp(const EncodedBytes& encoded, const ReadOptions& options) {
  const WebpFile webp = read_webp_header(encoded, options.allow_truncated);
  const int channels = channels_in(options.mode, webp.has_alpha ? 4 : 3);
  return {std::make_shared<CodecImage<WebpRows>>(
              "WebP", encoded, options, graph::ImageSpec{channels, webp.canvas, DType::uint8}),
          pillow_mode_for(channels),
          options.apply_exif_orientation ? orientation_in(webp.exif, webp.xmp) : 1};
}

}  // namespace pyflame_vision::io
