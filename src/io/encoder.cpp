#include "io/encoder.h"

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::io {

Tensor interleaved_for(std::string_view op, const Tensor& image, bool takes_uint16) {
  if (image.dtype() != DType::uint8 && !(takes_uint16 && image.dtype() == DType::uint16))
    fail<TypeError>(op, "it takes uint8", takes_uint16 ? " or uint16" : "", ", got ",
                    image.dtype());
  if (image.ndim() != 3 || image.shape()[0] < 1 || image.shape()[0] > 4)
    fail(op, "it takes one [C, H, W] image with 1 to 4 channels, got shape ", image.shape());
  check_image_size(op, image.shape()[1], image.shape()[2]);
  const Tensor pixels = image.move_axis(0, 2);
  return pixels.is_contiguous() ? pixels : evaluate(Image(pixels, Kind::array));
}

void check_quality(std::string_view op, int quality) {
  if (quality < 1 || quality > 100) fail(op, "quality must be between 1 and 100, got ", quality);
}

Tensor encode_image(const Tensor& image, ImageFormat format, int quality) {
  check_quality("encode_image", quality);
  if (format == ImageFormat::png) return encode_png(image);
  return format == ImageFormat::jpeg ? encode_jpeg(image, quality) : encode_webp(image, quality);
}

}  // namespace pyflame_vision::io
