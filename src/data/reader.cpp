#include "pyflame_vision/data/reader.h"

#include <filesystem>

#include "data/cache_files.h"
#include "io/codec.h"
#include "pyflame_vision/core/overloaded.h"
#include "pyflame_vision/core/time_spent.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::data {
namespace {

Image picture_over(const Tensor& pixels) {
  const Tensor with_channels = pixels.ndim() == 2 ? pixels.unsqueeze(2) : pixels;
  const Dims& shape = with_channels.shape();
  if (pixels.dtype() != DType::uint8 || shape.size() != 3 || shape[2] < 1 || shape[2] > 4)
    fail<TypeError>("dataset", "a picture is uint8 [H, W] or [H, W, 1 to 4], got ", pixels.shape(),
                    ' ', pixels.dtype());
  return Image(with_channels, Kind::picture, io::pillow_mode_for(static_cast<int>(shape[2])));
}

io::EncodedBytes read_input(const Input& input) {
  if (const auto* encoded = std::get_if<io::EncodedBytes>(&input)) return *encoded;
  const auto* range = std::get_if<io::FileRange>(&input);
  return {range != nullptr ? io::read_file(*range) : io::read_file(std::get<std::string>(input)),
          name_of(input)};
}

Image open_file(const Input& input, const io::ReadOptions& options) {
  const io::EncodedBytes encoded = read_input(input);
  const Stopwatch stopwatch(time_spent().decoding);
  return io::open_image(encoded, options);
}

Tensor pixels_of(Image image) {
  image.kind = Kind::array;
  return evaluate(image);
}

// Version 0.1 misread deep images, some TIFFs and XMP's orientation, and took some damaged files.
// Its entries count only for a sound file that a native codec gives as it is stored.
DecodedCache::Key key_for(DecodedCache& cache, const std::string& identity, const Input& input,
                          const io::ReadOptions& options) {
  const auto key = DecodedCache::key_of(identity + '2'), first = DecodedCache::key_of(identity);
  if (cache.contains(key) || !cache.contains(first)) return key;
  const io::EncodedBytes encoded = read_input(input);
  const graph::Graph opened = io::open_image(encoded, options).graph;
  if (!graph::is_encoded(opened.source()) || !opened.nodes().empty()) return key;
  constexpr size_t kBitsInPngHeader = 24;
  const bool is_deep =
      io::native_format(encoded) == "PNG" && io::bytes_of(encoded)[kBitsInPngHeader] > 8;
  return is_deep ? key : first;
}

Image open_through(DecodedCache& cache, const Input& input, const io::ReadOptions& options) {
  const auto* range = std::get_if<io::FileRange>(&input);
  const std::string& path = range != nullptr ? range->path : std::get<std::string>(input);
  io::FileStamp stamp;
  DecodedCache::Key key;
  {
    const Stopwatch stopwatch(time_spent().reading);
    stamp = io::stamp_of(path);
    const std::array<int64_t, 8> state{stamp.size,
                                       stamp.modified,
                                       stamp.changed,
                                       range != nullptr ? range->offset : -1,
                                       range != nullptr ? static_cast<int64_t>(range->version) : 0,
                                       static_cast<int64_t>(options.mode),
                                       options.apply_exif_orientation,
                                       options.allow_truncated};
    std::string identity = path.starts_with('/') ? path : std::filesystem::absolute(path).string();
    identity.append(reinterpret_cast<const char*>(state.data()), sizeof(state));
    key = key_for(cache, identity, input, options);
    if (auto stored =
            cache.open_verified(key, [=] { return pixels_of(open_file(input, options)); })) {
      const int channels = stored->spec().channels;
      return {graph::Graph(std::move(stored)), Kind::picture, io::pillow_mode_for(channels)};
    }
    if (const auto pixels = cache.find(key)) return picture_over(*pixels);
  }

  const bool settled = has_settled(stamp);
  Image image = open_file(input, options);
  if (!settled || image.dtype() != DType::uint8 || image.channels() > 4 ||
      !cache.has_room_for(image.shape().product()))
    return image;
  const Tensor pixels = pixels_of(std::move(image));
  const Stopwatch stopwatch(time_spent().reading);
  cache.store(key, pixels);
  return picture_over(pixels);
}

}  // namespace

std::string name_of(const Input& input) {
  return std::visit(Overloaded{[](const std::string& path) { return path; },
                               [](const io::FileRange& range) { return range.name; },
                               [](const io::EncodedBytes& encoded) { return encoded.name; },
                               [](const Tensor&) { return std::string(); }},
                    input);
}

Image Reader::open(const Input& input) const {
  const auto* pixels = std::get_if<Tensor>(&input);
  // The cache keeps no palette or name of a mode, which an unchanged picture needs.
  const bool cached = cache && !std::holds_alternative<io::EncodedBytes>(input) &&
                      (options.mode != io::ImageReadMode::unchanged || kind != Kind::picture);
  Image image = pixels != nullptr ? picture_over(*pixels)
                : cached          ? open_through(*cache, input, options)
                                  : open_file(input, options);
  image.kind = kind;
  return image;
}

}  // namespace pyflame_vision::data
