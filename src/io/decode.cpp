#include "pyflame_vision/io/decode.h"

#include <string_view>

#include "io/codec.h"
#include "io/exif.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/io/file.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::io {
namespace {

using Opener = OpenedImage (*)(const EncodedBytes&, const ReadOptions&);

Opener sniff(ByteSpan bytes) {
  const std::string_view start(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (start.starts_with("\xFF\xD8\xFF")) return open_jpeg;
  if (start.starts_with("\x89PNG\r\n\x1A\n")) return open_png;
  return nullptr;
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
  if (open == nullptr && !options.fallback)
    fail_decoding(encoded, "it is neither a JPEG nor a PNG");
  if (open == nullptr) return options.fallback(encoded, options);
  OpenedImage opened = open(encoded, options);
  Image image(graph::Graph(std::move(opened.pixels)), Kind::file, std::move(opened.mode));
  image.graph.append(upright(opened.orientation, image.size()));
  return image;
}

Image open_image(const std::string& path, const ReadOptions& options) {
  return open_image({read_file(path), path}, options);
}

Tensor decode_image(const EncodedBytes& encoded, const ReadOptions& options) {
  Image image = open_image(encoded, options);
  image.kind = Kind::array;
  return evaluate(image).move_axis(2, 0);
}

Tensor read_image(const std::string& path, const ReadOptions& options) {
  return decode_image({read_file(path), path}, options);
}

}  // namespace pyflame_vision::io
