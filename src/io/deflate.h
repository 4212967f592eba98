#pragma once

#include <libdeflate.h>

#include <cstdint>
#include <memory>
#include <span>

namespace pyflame_vision::io {

/// Whether `packed` is a sound zlib stream that fills `out` exactly.
inline bool inflate_exactly(std::span<const uint8_t> packed, std::span<uint8_t> out) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater &&
         libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), out.data(),
                                    out.size(), nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace pyflame_vision::io
