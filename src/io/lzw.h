#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pyflame_vision::io {

/// The decoders may write this many bytes past `out`.
inline constexpr size_t kLzwSlack = 16;

/// Whether the codes filled `out`. `index_bits` is 2 to 8.
bool decode_gif_lzw(std::vector<uint8_t> codes, int index_bits, std::span<uint8_t> out);
bool decode_tiff_lzw(std::vector<uint8_t> codes, std::span<uint8_t> out);

}  // namespace pyflame_vision::io
