#include "pyflame_vision/io/decode.h"

#include <cmath>

#include "io/codec.h"
#include "io/depth.h"
#include "io/exif.h"
#include "io/png/deep_png.h"
#include "io/tiff/tiff.h"
#include "io/uncompressed.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/io/file.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::io {
namespace {

void check_options(const EncodedBytes& encoded, std::string_view format,
                   const ReadOptions& options) {
  if (options.value_range) {
    const auto [black, white] = *options.value_range;
    if (!std::isfinite(white - black) || black >= white)
      fail("decode_image", "value_range must be finite and rise, got (", black, ", ", white, ')');
    if (options.mode == ImageReadMode::unchanged)
      fail("decode_image", "value_range needs a mode other than UNCHANGED");
  }
  if (options.formats && !format.empty() &&
      std::ranges::find(*options.formats, format) == options.formats->end())
    fail_decoding(encoded, "it is a ", format, ", which is not among the formats allowed");
}

ReadOptions in_mode(ReadOptions options, ImageReadMode mode) {
  options.mode = mode;
  return options;
}

Image upright_image(OpenedImage opened) {
  Image image(graph::Graph(std::move(opened.pixels)), Kind::file, std::move(opened.mode));
  if (opened.orientation != 1) image.graph.append(upright(opened.orientation, image.size()));
  return image;
}

std::optional<Image> open_natively(const EncodedBytes& encoded, std::string_view format,
                                   const ReadOptions& options) {
  if (format == "JPEG") return upright_image(open_jpeg(encoded, options));
  if (format == "WEBP") return upright_image(open_webp(encoded, options));
  std::optional<StoredPixels> stored = format == "TIFF" ? read_tiff(encoded, options)
                                       : format == "PNG"
                                           ? read_deep_png(encoded, options)
                                           : view_uncompressed(encoded, options.allow_truncated);
  if (stored) return open_pixels(std::move(*stored), options.mode, options.value_range);
  if (format == "PNG") return upright_image(open_png(encoded, options));
  return std::nullopt;
}

}  // namespace

std::string_view native_format(const EncodedBytes& encoded) {
  using namespace std::string_view_literals;
  if (encoded.bytes.dtype() != DType::uint8 || encoded.bytes.ndim() != 1) return {};
  if (!encoded.bytes.is_contiguous())
    return native_format(
        {encoded.bytes.narrow(0, 0, std::min<int64_t>(encoded.bytes.numel(), 12)).clone(), {}});
  const ByteSpan bytes = bytes_of(encoded);
  if (has_tag(bytes, 0, "\xFF\xD8\xFF")) return "JPEG";
  if (has_tag(bytes, 0, "\x89PNG\r\n\x1A\n")) return "PNG";
  if (has_tag(bytes, 0, "RIFF") && has_tag(bytes, 8, "WEBP")) return "WEBP";
  for (const std::string_view start : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})
    if (has_tag(bytes, 0, start)) return "TIFF";
  if (has_tag(bytes, 0, "BM")) return "BMP";
  return has_tag(bytes, 0, "P5") || has_tag(bytes, 0, "P6") ? "PPM" : "";
}

Image open_image(const EncodedBytes& encoded, const ReadOptions& options) {
  if (options.mode == ImageReadMode::usual)
    return open_image(encoded, in_mode(options, ImageReadMode::rgb));
  const Tensor& bytes = encoded.bytes;
  if (bytes.dtype() != DType::uint8 || bytes.ndim() != 1)
    fail<TypeError>("decode_image", "an encoded image is a 1-D uint8 tensor, got ", bytes.shape(),
                    ' ', bytes.dtype());
  if (bytes.numel() == 0) fail_decoding(encoded, "it is empty");
  limits().max_file_size.check("decode_image", "the size of " + encoded.name, bytes.numel());
  if (!bytes.is_contiguous()) return open_image({bytes.clone(), encoded.name}, options);

  const std::string_view format = native_format(encoded);
  check_options(encoded, format, options);
  try {
    if (std::optional<Image> image = open_natively(encoded, format, options))
      return *std::move(image);
  } catch (const UnknownRange& error) {
    fail_decoding(encoded, error.what());
  } catch (const UnsupportedVariant&) {
    if (!options.fallback) throw;
  }
  if (!options.fallback)
    fail_decoding(encoded, "it is not a JPEG, a PNG, a WebP, a TIFF, or a plain BMP or PPM");
  return options.fallback(encoded, options);
}

Image open_image(std::span<const std::byte> bytes, const ReadOptions& options) {
  const std::string name = "the encoded data";
  limits().max_file_size.check("decode_image", "the size of " + name, std::ssize(bytes));
  const Tensor copy = Tensor::empty({std::ssize(bytes)}, DType::uint8);
  std::ranges::copy(bytes, copy.bytes());
  return open_image({copy, name}, options);
}

Image open_image(const std::string& path, const ReadOptions& options) {
  return open_image({read_file(path), path}, options);
}

Tensor decode_image(Image opened) {
  const auto* source =
      std::get_if<std::shared_ptr<const graph::EncodedImage>>(&opened.graph.source());
  const auto* direct =
      source != nullptr ? dynamic_cast<const DirectImage*>(source->get()) : nullptr;
  if (direct != nullptr && opened.graph.nodes().empty())
    if (const std::optional<Tensor> pixels = direct->decode_whole()) return pixels->move_axis(2, 0);
  opened.kind = Kind::array;
  opened.has_channel_axis = true;
  return evaluate(opened).move_axis(2, 0);
}

Tensor decode_image(const EncodedBytes& encoded, const ReadOptions& options) {
  if (options.mode == ImageReadMode::usual)
    return decode_image(encoded, in_mode(options, ImageReadMode::unchanged));
  return decode_image(open_image(encoded, options));
}

Tensor read_image(const std::string& path, const ReadOptions& options) {
  return decode_image({read_file(path), path}, options);
}

}  // namespace pyflame_vision::io
