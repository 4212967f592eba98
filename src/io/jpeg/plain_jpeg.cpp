#include "io/jpeg/plain_jpeg.h"

#include "io/jpeg/decoder/decoder.h"
#include "io/jpeg/decoder/threaded.h"
#include "io/jpeg/libjpeg_rows.h"

namespace pyflame_vision::io {
namespace {

class PlainJpeg final : public DirectImage {
 public:
  PlainJpeg(EncodedBytes encoded, jpeg::Header header, DecodeSettings settings,
            std::optional<JpegOutline> outline)
      : encoded_(std::move(encoded)),
        header_(std::move(header)),
        settings_(settings),
        outline_(outline),
        spec_{channels_in(settings.mode, header_.frame().count),
              header_.frame().size_of(header_.frame().components[0],
                                      jpeg::kBlockSide / settings.reduction),
              DType::uint8} {}

  graph::ImageSpec spec() const override { return spec_; }
  std::string describe() const override { return describe_file("JPEG", encoded_, settings_); }

  std::unique_ptr<graph::RowDecoder> decode(Rect region) const override {
    return std::make_unique<Rows>(*this, region);
  }

  std::optional<Tensor> decode_whole() const override {
    const auto [height, width] = spec_.size;
    Tensor pixels = Tensor::empty({height, width, spec_.channels}, DType::uint8);
    const ptrdiff_t stride = pixels.byte_stride(0);
    const jpeg::PixelRow first{pixels.data<uint8_t>(), spec_.channels, 0, width};
    if (settings_.reduction == 1 && jpeg::decode_on_threads(header_, first, stride)) return pixels;
    Rows rows(*this, Rect::covering(spec_.size));
    for (int y = 0; y < height; ++y) rows.write(y, pixels.bytes() + y * stride, 0);
    return pixels;
  }

 private:
  class Rows final : public graph::RowDecoder {
   public:
    Rows(const PlainJpeg& image, Rect region)
        : image_(image),
          region_(region),
          channels_(image.spec_.channels),
          own_(image.header_,
               {region, image.settings_.reduction, channels_ < 3, !image.settings_.allow_truncated},
               image.outline_ ? &*image.outline_ : nullptr) {
      if (!own_.has_no_fault()) libjpeg();
    }

    const std::byte* row(int y) override {
      row_.resize(size_t{1} * channels_ * region_.width + graph::kRowSlack);
      write(y, row_.data(), 0);
      return row_.data();
    }

    bool has_planes() const override { return true; }
    void write_planes(int y, std::byte* out, ptrdiff_t channel_stride) override {
      write(y, out, channel_stride);
    }

    /// Interleaved if `plane_stride` is 0.
    void write(int y, std::byte* out, ptrdiff_t plane_stride) {
      if (own_.write(y, {reinterpret_cast<uint8_t*>(out), channels_, plane_stride, region_.width}))
        return;
      const std::byte* in = libjpeg().row(y);
      if (plane_stride == 0) {
        std::memcpy(out, in, size_t{1} * channels_ * region_.width);
        return;
      }
      for (int c = 0; c < channels_; ++c)
        for (int x = 0; x < region_.width; ++x) out[c * plane_stride + x] = in[x * channels_ + c];
    }

   private:
    LibjpegRows& libjpeg() {
      if (!libjpeg_)
        libjpeg_ = std::make_unique<LibjpegRows>(image_.encoded_, image_.settings_, region_);
      return *libjpeg_;
    }

    const PlainJpeg& image_;
    Rect region_;
    int channels_;
    jpeg::Decoder own_;
    std::unique_ptr<LibjpegRows> libjpeg_;
    std::vector<std::byte> row_;
  };

  EncodedBytes encoded_;
  jpeg::Header header_;
  DecodeSettings settings_;
  std::optional<JpegOutline> outline_;
  graph::ImageSpec spec_;
};

}  // namespace

std::optional<jpeg::Header> plain_header(const EncodedBytes& encoded) {
  if (!jpeg::Decoder::is_available()) return std::nullopt;
  std::optional<jpeg::Header> header = jpeg::Header::of(bytes_of(encoded));
  if (header) check_header_size(encoded, header->frame().size.height, header->frame().size.width);
  return header;
}

std::shared_ptr<const DirectImage> plain_jpeg(EncodedBytes encoded, jpeg::Header header,
                                              DecodeSettings settings,
                                              std::optional<JpegOutline> outline) {
  return std::make_shared<PlainJpeg>(std::move(encoded), std::move(header), settings, outline);
}

}  // namespace pyflame_vision::io
