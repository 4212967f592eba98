#pragma once

#include <libdeflate.h>
#include <png.h>

#include "io/codec.h"

namespace pyflame_vision::io {

struct PngChunk {
  /// The type, the body and the checksum.
  ByteSpan bytes;

  bool is(std::string_view type) const { return has_tag(bytes, 0, type); }
  ByteSpan body() const { return bytes.subspan(4, bytes.size() - 8); }
  bool matches_checksum() const {
    const size_t covered = bytes.size() - 4;
    return libdeflate_crc32(0, bytes.data(), covered) == png_get_uint_32(&bytes[covered]);
  }
};

/// Visits the chunks that the file holds in full, up to its end marker, and tells whether it
/// got there.
template <class Visit>
bool for_each_png_chunk(ByteSpan file, Visit visit) {
  constexpr size_t kSignature = 8;
  constexpr size_t kChunkFrame = 12;
  for (size_t at = kSignature; at + kChunkFrame <= file.size();) {
    const size_t length = png_get_uint_32(&file[at]);
    if (has_tag(file, at + 4, "IEND")) return true;
    if (length > file.size() - at - kChunkFrame) break;
    visit(PngChunk{file.subspan(at + 4, length + 8)});
    at += kChunkFrame + length;
  }
  return false;
}

}  // namespace pyflame_vision::io
