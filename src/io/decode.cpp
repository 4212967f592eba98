#include "pyflame_vision/io/decode.h"

#include "io/codec.h"
#include "io/exif.h"
#include "io/uncompressed.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/io/file.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::io {
namespace {

using Opener = OpenedImage (*)(const EncodedBytes&, const ReadOptions&);

Opener sniff(ByteSpan bytes) {
  if (has_tag(bytes, 0, "\xFF\xD8\xFF")) return open_jpeg;
  if (has_tag(bytes, 0, "\x89PNG\r\n\x1A\n")) return open_png;
  if (has_tag(bytes, 0, "RIFF") && has_tag(bytes, 8, "WEBP")) return open_webp;
  return nullptr;
}

Image open_without_codec(const EncodedBytes& encoded, const ReadOptions& options) {
  if (auto stored = view_uncompressed(encoded, options.allow_truncated))
    return open_pixels(std::move(*stored), options.mode);
  if (!options.fallback)
    fail_decoding(encoded, "it is not a JPEG, a PNG, a WebP, or a plain BMP or PPM");
  return options.fallback(encoded, options);
}

}  // namespace

Image open_image(const EncodedBytes& encoded, const ReadOptions& options) {
  const Tensor& bytes = encoded.bytes;
  if (bytes.dtype() != DType::uint8 || bytes.ndim() != 1)
    fail<TypeError>("decode_image", "an encoded image is a 1-D uint8 tensor, got ", bytes.shape(),
                    ' ', bytes.dtype());
  if (bytes.numel() == 0) fail_decoding(encoded, "it is empty");
  limits().max_file_size.check("decode_image", "the size of " + encoded.name, bytes.numel());
  if (!bytes.is_contiguous()) return open_image({bytes.clone(), encoded.name}, options);

  const Opener open = sniff(bytes_of(encoded));
  if (open == nullptr) return open_without_codec(encoded, options);
  OpenedImage opened = open(encoded, options);
  Image image(graph::Graph(std::move(opened.pixels)), Kind::file, std::move(opened.mode));
  if (opened.orientation != 1) image.graph.append(upright(opened.orientation, image.size()));
  return image;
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
  return decode_image(open_image(encoded, options));
}

Tensor read_image(const std::string& path, const ReadOptions& options) {
  return decode_image({read_file(path), path}, options);
}

}  // namespace pyflame_vision::io
