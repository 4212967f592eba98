// Our JPEG decoder against libjpeg. An input is a file or, if its last byte is odd, the seed of a
// file and some changes to it. Those reach sizes at which the lanes have much to do.

#include <hwy/targets.h>

#include "io/jpeg/decoder/header.h"
#include "io/jpeg/libjpeg_rows.h"
#include "jpeg_files.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/io/sound_jpeg.h"
#include "targets.h"

namespace pyflame_vision::fuzz {
namespace {

constexpr int64_t kMostPixels = 1 << 17;

std::string changed_jpeg(std::string input) {
  const uint32_t seed = take_option(input, 2);
  const int side = seed % 7 == 0 ? 360 : seed % 7 < 3 ? 120 : 40;
  std::string file =
      made_jpeg({seed,
                 {1 + static_cast<int>(seed * 31 % side), 1 + static_cast<int>(seed * 17 % side)},
                 kJpegSamplings[seed / 3 % std::size(kJpegSamplings)],
                 seed % 3 == 0 ? 1 + static_cast<int>(seed * seed % 97) : 0,
                 static_cast<JpegRecipe::Scans>(seed % 11 % 4 % 3)});
  for (int left = 8; left > 0 && input.size() >= 3; --left) {
    const uint32_t change = take_option(input);
    const size_t at = take_option(input, 2) * file.size() >> 16;
    if (change == 0)
      file.erase(at, 1);
    else
      file[at] = static_cast<char>(file[at] ^ change);
  }
  return file;
}

template <class Decode>
std::optional<std::string> unless_refused(Decode decode) {
  try {
    return bytes_of(decode());
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

void compare_verdicts(const std::string& file, Size size, bool allow_truncated) {
  const io::EncodedBytes encoded{tensor_of(file), "input"};
  const auto mode = io::ImageReadMode::rgb;
  const auto ours = unless_refused([&] {
    return io::decode_image(encoded, {.mode = mode, .allow_truncated = allow_truncated})
        .move_axis(0, 2);
  });
  const auto libjpegs = unless_refused([&] {
    return io::LibjpegRows(encoded, {mode, allow_truncated}, Rect::covering(size)).whole();
  });
  // A file that is too short for its size is refused before either decoder sees it.
  const bool is_short = std::ssize(file) < 3 * (size.height / 8 + 1) * (size.width / 8 + 1) / 8;
  require(ours == libjpegs || (!ours && is_short), "a file has the verdict that libjpeg leads to");
  if (const std::optional<Image> sound = io::open_sound_jpeg(encoded, mode)) {
    const auto pixels = unless_refused([&] { return io::decode_image(*sound).move_axis(0, 2); });
    const std::optional<Decoded> want = by_libjpeg(file, 3);
    require(want && pixels == want->pixels, "a sound file has libjpeg's pixels");
  }
}

}  // namespace

void jpeg(std::string input) {
  const bool is_made = take_option(input) % 2 != 0;
  const uint32_t flags = take_option(input), end = take_option(input), start = take_option(input);
  const std::string file = is_made ? changed_jpeg(input) : input;
  const auto header =
      io::jpeg::Header::of({reinterpret_cast<const uint8_t*>(file.data()), file.size()});
  if (!header) return;
  const Size size = header->frame().size;
  if (int64_t{size.height} * size.width > kMostPixels) return;
  limits().max_image_pixels.set(kMostPixels);
  limits().max_image_height.set(kMostPixels);
  limits().max_image_width.set(kMostPixels);

  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  const std::shared_ptr<void> restore(nullptr, [](void*) { hwy::SetSupportedTargetsForTest(0); });
  hwy::SetSupportedTargetsForTest(targets[flags / 128 % targets.size()]);
  if (flags % 8 == 0) return compare_verdicts(file, size, flags % 16 == 0);

  const int reduction = flags % 8 < 5 ? 1 : 1 << (flags % 8 - 4);
  const int channels = std::array{3, 3, 1, 4}[flags / 8 % 4];
  const auto span = [&](int side, uint32_t from, uint32_t to) {
    side = (side + reduction - 1) / reduction;
    const int first = static_cast<int>(from % 16) * side / 16;
    return std::pair(first, 1 + static_cast<int>(to % 16) * (side - first - 1) / 15);
  };
  const auto [top, height] = span(size.height, start, end);
  const auto [left, width] = span(size.width, start / 16, end / 16);
  const Rect region{top, left, height, width};
  if (const auto ours = by_our_decoder(file, channels, reduction, region, flags / 32 % 2 != 0)) {
    const std::optional<Decoded> want = by_libjpeg(file, channels, reduction);
    require(want && *ours == want->part(region), "our decoder's pixels are libjpeg's");
  }
}

}  // namespace pyflame_vision::fuzz
