#include "io/exif.h"

#include <cstring>
#include <optional>
#include <string_view>

namespace pyflame_vision::io {
namespace {

std::optional<uint32_t> exif_orientation(std::span<const uint8_t> block) {
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint32_t kLongType = 4;
  constexpr size_t kEntryBytes = 12;
  while (block.size() >= 6 && std::memcmp(block.data(), "Exif\0", 5) == 0) block = block.subspan(6);
  if (block.size() < 8 || block[0] != block[1] || (block[0] != 'I' && block[0] != 'M'))
    return std::nullopt;

  const bool big_endian = block[0] == 'M';
  const auto number = [&](size_t at, size_t bytes) {
    uint32_t value = 0;
    for (size_t i = 0; i < bytes && at + bytes <= block.size(); ++i)
      value = value << 8 | block[at + (big_endian ? i : bytes - 1 - i)];
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0, entries = number(directory, 2); i < entries; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    return number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
  }
  return std::nullopt;
}

// The property is an attribute or an element. Like Pillow, this goes by its usual prefix.
uint32_t xmp_orientation(std::span<const uint8_t> packet) {
  constexpr std::string_view kName = "tiff:Orientation";
  std::string_view text(reinterpret_cast<const char*>(packet.data()), packet.size());
  for (size_t at = text.find(kName); at != std::string_view::npos; at = text.find(kName)) {
    text.remove_prefix(at + kName.size());
    for (const std::string_view lead : {"=\"", ">"}) {
      if (!text.starts_with(lead) || text.size() == lead.size()) continue;
      if (const char digit = text[lead.size()]; digit >= '0' && digit <= '9') return digit - '0';
    }
  }
  return 1;
}

}  // namespace

int orientation_in(std::span<const uint8_t> exif, std::span<const uint8_t> xmp) {
  const std::optional<uint32_t> tagged = exif_orientation(exif);
  const uint32_t value = tagged ? *tagged : xmp_orientation(xmp);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

graph::Remap upright(int orientation, Size stored) {
  const bool transposed = orientation >= 5;
  const Size size = transposed ? Size{stored.width, stored.height} : stored;
  const int turn = (orientation - 1) % 4;
  const auto axis = [](bool mirrored, int length) {
    return mirrored ? graph::AxisMap::mirror(length) : graph::AxisMap::identity(length);
  };
  return {axis(turn >= 2, size.height), axis(turn == 1 || turn == 2, size.width), transposed};
}

}  // namespace pyflame_vision::io
