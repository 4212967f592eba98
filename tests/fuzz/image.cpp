// Image headers, EXIF, our own JPEG, PNG and uncompressed paths, and TIFF's layouts.

#include <libdeflate.h>

#include "io/exif.h"
#include "jpeg_files.h"
#include "pyflame_vision/io/decode.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/crop.h"
#include "targets.h"

namespace pyflame_vision::fuzz {
namespace {

std::string big_endian(uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16),
          static_cast<char>(value >> 8), static_cast<char>(value)};
}

std::string deflated(std::string_view rows) {
  static libdeflate_compressor* const compressor = libdeflate_alloc_compressor(0);
  std::string packed(libdeflate_zlib_compress_bound(compressor, rows.size()), '\0');
  packed.resize(
      libdeflate_zlib_compress(compressor, rows.data(), rows.size(), packed.data(), packed.size()));
  return packed;
}

// Checksums would stop nearly every mutation. So they are set here, and a chunk named ROWS becomes
// an IDAT that holds its bytes.
std::string mended_png(std::string_view file) {
  std::string mended(file.substr(0, 8));
  for (file.remove_prefix(mended.size()); file.size() >= 12;) {
    size_t length = 0;
    for (const char byte : file.substr(0, 4)) length = length << 8 | static_cast<uint8_t>(byte);
    if (length > file.size() - 12) break;
    std::string chunk(file.substr(4, length + 4));
    if (chunk.starts_with("ROWS")) chunk = "IDAT" + deflated(chunk.substr(4));
    mended.append(big_endian(chunk.size() - 4)).append(chunk);
    mended.append(big_endian(libdeflate_crc32(0, chunk.data(), chunk.size())));
    file.remove_prefix(length + 12);
  }
  return mended.append(file);
}

void decode(std::string file) {
  const uint32_t flags = take_option(file);
  const io::ReadOptions options{.mode = static_cast<io::ImageReadMode>((flags & 7) % 5),
                                .apply_exif_orientation = (flags & 8) != 0,
                                .allow_truncated = (flags & 16) != 0,
                                .reduce_to = static_cast<int>(flags >> 6) * 3};
  const uint32_t corner = take_option(file);
  if (file.starts_with("\x89PNG") && (flags & 32) == 0) file = mended_png(file);
  const Image opened = io::open_image({tensor_of(file), "input"}, options);
  const Tensor whole = io::decode_image(opened);

  const auto [height, width] = opened.size();
  const int top = static_cast<int>(corner % 16) * height / 16;
  const int left = static_cast<int>(corner / 16) * width / 16;
  const Size size{(height - top + 1) / 2, (width - left + 1) / 2};
  const transforms::Transform crop = transforms::Crop{{top, left, size.height, size.width}};
  const Tensor part = evaluate(crop(opened));
  // What libjpeg and libwebp make up for damaged data depends on the region.
  if (file.starts_with("RIFF") && options.allow_truncated) return;
  if (file.starts_with("\xFF\xD8")) {
    const std::optional<Decoded> want = by_libjpeg(file, 3);
    if (options.reduce_to > 0 || !want || want->has_warnings || want->is_progressive) return;
    if (options.mode == io::ImageReadMode::rgb && !options.apply_exif_orientation)
      require(bytes_of(whole.move_axis(0, 2)) == want->pixels, "a sound JPEG has libjpeg's pixels");
  }
  require(bytes_of(part) == bytes_of(whole.narrow(1, top, size.height).narrow(2, left, size.width)),
          "a decoded crop is the crop of the decoded image");
}

void read_exif(const std::string& block) {
  const Tensor bytes = tensor_of(block);
  const std::span<const uint8_t> either(bytes.data<uint8_t>(), block.size());
  const int orientation = io::orientation_in(either, either);
  require(orientation >= 1 && orientation <= 8, "an orientation is 1 to 8");
}

}  // namespace

void image(std::string input) {
  switch (take_option(input)) {
    case 'E': return read_exif(input);
    default: return decode(std::move(input));
  }
}

}  // namespace pyflame_vision::fuzz
