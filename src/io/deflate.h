#pragma once

#include <libdeflate.h>

#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <span>

namespace pyflame_vision::io {

/// How much of `out` a zlib stream fills. Nothing if it is flawed, or needs more room.
inline std::optional<size_t> inflate_into(std::span<const uint8_t> packed, std::span<uint8_t> out) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  size_t filled = 0;
  if (libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), out.data(),
                                 out.size(), &filled) != LIBDEFLATE_SUCCESS)
    return std::nullopt;
  return filled;
}

/// Whether `packed` is a sound zlib stream that fills `out` exactly.
inline bool inflate_exactly(std::span<const uint8_t> packed, std::span<uint8_t> out) {
  return inflate_into(packed, out) == out.size();
}

}  // namespace pyflame_vision::io
