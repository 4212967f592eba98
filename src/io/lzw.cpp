#include "io/lzw.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace pyflame_vision::io {
namespace {

constexpr int kWidestCode = 12;
constexpr int kCodeCount = 1 << kWidestCode;

/// TIFF packs codes from the high bit down, and GIF from the low bit up.
template <bool IsTiff>
int code_at(const uint8_t* codes, size_t bit, int width) {
  const uint8_t* at = codes + bit / 8;
  const uint32_t word = IsTiff ? uint32_t{at[0]} << 24 | at[1] << 16 | at[2] << 8 | at[3]
                               : uint32_t{at[3]} << 24 | at[2] << 16 | at[1] << 8 | at[0];
  return static_cast<int>(IsTiff ? word << bit % 8 >> (32 - width)
                                 : word >> bit % 8 & ((1U << width) - 1));
}

// Each code stands for bytes that are in the output already, so it is one copy, not a walk along a
// chain of prefixes.
template <bool IsTiff>
bool decode_lzw(std::vector<uint8_t>& packed, int literal_bits, std::span<uint8_t> out) {
  struct Run {
    const uint8_t* start;
    ptrdiff_t length;
  };
  const size_t bit_count = 8 * packed.size();
  packed.resize(packed.size() + 4);
  const uint8_t* const codes = packed.data();
  const int clear = 1 << literal_bits;
  std::array<uint8_t, 256 + kLzwSlack> literals{};
  std::iota(literals.begin(), literals.end(), uint8_t{0});
  std::vector<Run> table(kCodeCount);
  Run* const runs = table.data();
  for (int code = 0; code < clear; ++code) runs[code] = {&literals[code], 1};

  uint8_t* to = out.data();
  const uint8_t* const end = to + out.size();
  int newest = clear + 1;
  int width = literal_bits + 1;
  for (size_t bit = 0; to < end && bit + width <= bit_count;) {
    const int code = code_at<IsTiff>(codes, bit, width);
    bit += width;
    if (code == clear) {
      newest = clear + 1;
      width = literal_bits + 1;
      continue;
    }
    if (code > newest || code == clear + 1) return false;
    const Run run = runs[code];
    const ptrdiff_t length = std::min(run.length, end - to);
    *to = *run.start;  // The newest run ends with this very byte.
    if (length <= ptrdiff_t{kLzwSlack})
      std::memmove(to, run.start, kLzwSlack);
    else
      std::memmove(to, run.start, length);
    if (newest < kCodeCount - 1) {
      runs[++newest] = {to, length + 1};
      // TIFF widens its codes one code early.
      if (newest + (IsTiff ? 1 : 0) == 1 << width && width < kWidestCode) ++width;
    }
    to += length;
  }
  return to == end;
}

}  // namespace

bool decode_gif_lzw(std::vector<uint8_t> codes, int index_bits, std::span<uint8_t> out) {
  return decode_lzw<false>(codes, index_bits, out);
}

// Inlined, it draws a false -Wfree-nonheap-object from GCC 12.
[[gnu::noinline]] bool decode_tiff_lzw(std::vector<uint8_t> codes, std::span<uint8_t> out) {
  // Without a leading clear code, it is the obsolete variant with GIF's bit order.
  return !codes.empty() && codes[0] == 0x80 && decode_lzw<true>(codes, 8, out);
}

}  // namespace pyflame_vision::io
