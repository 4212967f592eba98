#include "pyflame_vision/io/pixels.h"

#include <optional>

#include "io/channels.h"
#include "io/codec.h"
#include "io/depth.h"
#include "io/exif.h"

namespace pyflame_vision::io {
namespace {

class ConvertedRows final : public graph::RowDecoder {
 public:
  ConvertedRows(const StoredPixels& stored, int channels, Rect region)
      : pixels_(stored.pixels.narrow(0, region.top, region.height)
                    .narrow(1, region.left, region.width)),
        channels_(channels),
        width_(region.width),
        levels_(size_t{4} * width_),
        row_(size_t{4} * width_ + graph::kRowSlack) {
    if (stored.mode == "P") palette_.emplace(stored.palette, channels);
  }

  const std::byte* row(int y) override {
    const uint8_t* levels = levels_of(pixels_.select(0, y));
    if (palette_)
      palette_->expand(levels, row_.data(), width_);
    else
      convert_channels(levels, static_cast<int>(pixels_.shape()[2]), row_.data(), channels_,
                       width_);
    return reinterpret_cast<const std::byte*>(row_.data());
  }

 private:
  const uint8_t* levels_of(const Tensor& row) {
    const uint8_t* in = row.data<uint8_t>();
    if (row.is_contiguous()) return in;
    const int64_t held = row.shape()[1];
    const int64_t step = row.strides()[0];
    for (int64_t c = 0; c < held; ++c, in += row.strides()[1])
      for (int64_t x = 0; x < width_; ++x) levels_[x * held + c] = in[x * step];
    return levels_.data();
  }

  Tensor pixels_;
  int channels_;
  int width_;
  std::optional<Palette> palette_;
  std::vector<uint8_t> levels_;
  std::vector<uint8_t> row_;
};

class ConvertedImage final : public graph::EncodedImage {
 public:
  ConvertedImage(StoredPixels stored, int channels)
      : stored_(std::move(stored)), channels_(channels) {}

  graph::ImageSpec spec() const override {
    const Dims& shape = stored_.pixels.shape();
    return {channels_, {static_cast<int>(shape[0]), static_cast<int>(shape[1])}, DType::uint8};
  }
  std::string describe() const override { return "pixels of mode " + stored_.mode; }
  std::unique_ptr<graph::RowDecoder> decode(Rect region) const override {
    return std::make_unique<ConvertedRows>(stored_, channels_, region);
  }

 private:
  StoredPixels stored_;
  int channels_;
};

void check_stored(const StoredPixels& stored, ImageReadMode mode) {
  const Tensor& pixels = stored.pixels;
  if (pixels.ndim() != 3 || pixels.shape()[2] < 1 ||
      (pixels.shape()[2] > 4 && mode != ImageReadMode::unchanged))
    fail("open_pixels", "it takes [H, W, C] with 1 to 4 channels, got shape ", pixels.shape());
  if (stored.bits < 8 || stored.bits > 64)
    fail("open_pixels", "bits must be between 8 and 64, got ", stored.bits);
  if (stored.orientation < 1 || stored.orientation > 8)
    fail("open_pixels", "the orientation must be between 1 and 8, got ", stored.orientation);
}

Image as_stored(const StoredPixels& stored) {
  Image image(stored.pixels.move_axis(2, 0), Kind::file, stored.mode);
  for (size_t i = 0; i < stored.palette.size(); ++i)
    if (i % 4 != 3) image.palette.push_back(stored.palette[i]);
  return image;
}

Image with_channels(StoredPixels stored, int channels) {
  const int64_t held = stored.pixels.shape()[2];
  const bool is_a_view =
      stored.mode != "P" && (held == channels || (held % 2 == 0 && held == channels + 1));
  if (is_a_view)
    return as_stored({stored.pixels.narrow(2, 0, channels), pillow_mode_for(channels)});
  return {graph::Graph(std::make_shared<const ConvertedImage>(std::move(stored), channels)),
          Kind::file, pillow_mode_for(channels)};
}

}  // namespace

Image open_pixels(StoredPixels stored, ImageReadMode mode,
                  const std::optional<ValueRange>& value_range) {
  if (mode == ImageReadMode::usual) mode = ImageReadMode::rgb;
  check_stored(stored, mode);
  if (mode != ImageReadMode::unchanged && stored.pixels.dtype() != DType::uint8)
    stored.pixels = to_eight_bits(stored.pixels, stored.pixels.shape()[2] < 3 ? 1 : 3, stored.bits,
                                  value_range);
  const int orientation = stored.orientation;
  Image image = mode == ImageReadMode::unchanged
                    ? as_stored(stored)
                    : with_channels(std::move(stored), channels_in(mode, 0));
  if (orientation != 1) image.graph.append(upright(orientation, image.size()));
  return image;
}

}  // namespace pyflame_vision::io
