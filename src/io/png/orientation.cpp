#include "io/png/orientation.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "io/deflate.h"
#include "io/exif.h"
#include "io/png/chunks.h"

namespace pyflame_vision::io {
namespace {

constexpr size_t kMostTextBytes = size_t{1} << 20;

ByteSpan after(ByteSpan bytes, uint8_t separator) {
  const auto found = std::ranges::find(bytes, separator);
  return found == bytes.end() ? ByteSpan() : ByteSpan(found + 1, bytes.end());
}

/// Empty for a chunk that is damaged, or that inflates to too much.
std::vector<uint8_t> text_of(PngChunk chunk) {
  ByteSpan text = after(chunk.body(), 0);
  if (chunk.is("tEXt")) return {text.begin(), text.end()};
  if (text.size() < 2) return {};
  const bool is_packed = chunk.is("zTXt") || text[0] != 0;
  // In iTXt, a language and a translated keyword come first.
  text = chunk.is("zTXt") ? text.subspan(1) : after(after(text.subspan(2), 0), 0);
  if (!is_packed) return {text.begin(), text.end()};
  std::vector<uint8_t> inflated(kMostTextBytes);
  inflated.resize(inflate_into(text, inflated).value_or(0));
  return inflated;
}

/// ImageMagick's form: an empty line, a name, a length, and lines of hexadecimal digits.
std::vector<uint8_t> raw_profile_in(ByteSpan text) {
  std::string digits;
  for (const uint8_t letter : after(after(after(text, '\n'), '\n'), '\n'))
    if (letter > ' ') digits.push_back(static_cast<char>(letter));
  std::vector<uint8_t> bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i)
    if (const char* pair = &digits[2 * i];
        std::from_chars(pair, pair + 2, bytes[i], 16).ptr != pair + 2)
      return {};
  return bytes;
}

}  // namespace

int png_orientation(ByteSpan file) {
  ByteSpan exif;
  std::optional<PngChunk> profile;
  std::optional<PngChunk> xmp;
  for_each_png_chunk(file, [&](PngChunk chunk) {
    const auto is_named = [&](std::string_view keyword) {
      return has_tag(chunk.body(), 0, keyword) && has_tag(chunk.body(), keyword.size(), {"\0", 1});
    };
    if (chunk.is("eXIf")) exif = chunk.body();
    if (chunk.is("tEXt") && is_named("exif")) exif = after(chunk.body(), 0);
    if (!chunk.is("tEXt") && !chunk.is("zTXt") && !chunk.is("iTXt")) return;
    if (is_named("Raw profile type exif")) profile = chunk;
    if (is_named("XML:com.adobe.xmp")) xmp = chunk;
  });
  const std::vector<uint8_t> packet = xmp ? text_of(*xmp) : std::vector<uint8_t>();
  if (exif.empty() && profile) return orientation_in(raw_profile_in(text_of(*profile)), packet);
  return orientation_in(exif, packet);
}

}  // namespace pyflame_vision::io
