#include <webp/encode.h>

#include "io/channels.h"
#include "io/encoder.h"

namespace pyflame_vision::io {
namespace {

// WebP has no gray.
Tensor in_colour(const Tensor& pixels) {
  const auto channels = static_cast<int>(pixels.shape()[2]);
  if (channels >= 3) return pixels;
  Tensor colour = Tensor::empty(pixels.shape().slice(0, 2) + Dims{channels + 2}, DType::uint8);
  convert_channels(pixels.data<uint8_t>(), channels, colour.data<uint8_t>(), channels + 2,
                   pixels.numel() / channels);
  return colour;
}

}  // namespace

Tensor encode_webp(const Tensor& image, int quality) {
  check_quality("encode_webp", quality);
  const Tensor pixels = in_colour(interleaved_for("encode_webp", image));
  const auto height = static_cast<int>(pixels.shape()[0]);
  const auto width = static_cast<int>(pixels.shape()[1]);
  const auto channels = static_cast<int>(pixels.shape()[2]);
  if (std::max(height, width) > WEBP_MAX_DIMENSION)
    fail("encode_webp", "a side of a WebP is at most ", WEBP_MAX_DIMENSION, ", got ", height, 'x',
         width);

  WebPConfig config;
  WebPPicture picture;
  PYFLAME_VISION_ASSERT(WebPConfigInit(&config) && WebPPictureInit(&picture));
  config.lossless = config.exact = picture.use_argb = quality == 100 ? 1 : 0;
  if (config.lossless == 0) config.quality = static_cast<float>(quality);
  WebPMemoryWriter written;
  WebPMemoryWriterInit(&written);
  picture.height = height;
  picture.width = width;
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &written;
  const auto import_pixels = channels == 4 ? WebPPictureImportRGBA : WebPPictureImportRGB;
  const bool done = import_pixels(&picture, pixels.data<uint8_t>(), width * channels) != 0 &&
                    WebPEncode(&config, &picture) != 0;
  WebPPictureFree(&picture);
  const std::shared_ptr<void> owner(written.mem, WebPFree);
  if (picture.error_code == VP8_ENC_ERROR_OUT_OF_MEMORY ||
      picture.error_code == VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY ||
      picture.error_code == VP8_ENC_ERROR_BAD_WRITE)  // Our writer only takes memory.
    throw std::bad_alloc();
  if (!done)
    fail("encode_webp", "libwebp gave error ", picture.error_code, " for an image of shape ",
         image.shape(), " at quality ", quality);
  return {written.mem, DType::uint8, {static_cast<int64_t>(written.size)}, {1}, owner};
}

}  // namespace pyflame_vision::io
