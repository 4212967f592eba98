#pragma once

// Huffman codes (ITU T.81, annex C), and the bits that they are read from.

#include <bit>
#include <cstring>

#include "io/jpeg/decoder/header.h"

namespace pyflame_vision::io::jpeg {

/// At least 57 bits from `position` on, the first highest.
[[gnu::always_inline]] inline uint64_t bits_at(const uint8_t* bytes, uint64_t position) {
  uint64_t word = 0;
  std::memcpy(&word, bytes + position / 8, sizeof(word));
  if constexpr (std::endian::native == std::endian::little) word = __builtin_bswap64(word);
  return word << position % 8;
}

/// The number that `size` bits stand for. It is negative if the first is 0.
[[gnu::always_inline]] inline int signed_value(int bits, int size) {
  const int all = (1 << size) - 1;
  return bits - (all & ((2 * bits - all) >> 31));
}

/// A length of 0 stands for bits that match no code.
struct Code {
  uint8_t length;
  uint8_t symbol;
};

/// Finds a code by trying each length, for those that are too long for a table.
class CodeSearch {
 public:
  CodeSearch() = default;
  explicit CodeSearch(CodeList list) {
    std::copy_n(list.symbols, list.size(), symbols_.begin());
    for (int length = 1, code = 0, place = 0; length <= 16; ++length, code *= 2) {
      to_place_[length] = place - code;
      place += list.counts[length - 1];
      ends_[length] = code += list.counts[length - 1];
    }
  }

  /// The code at the top of `bits`, which is known to be no shorter than `length`.
  [[gnu::always_inline]] Code find(uint64_t bits, int length) const {
    for (; length <= 16; ++length)
      if (const auto code = static_cast<int>(bits >> (64 - length)); code < ends_[length])
        return {static_cast<uint8_t>(length), symbols_[code + to_place_[length]]};
    return {};
  }

 private:
  std::array<uint8_t, 256> symbols_;
  std::array<int, 17> ends_;
  std::array<int, 17> to_place_;
};

/// Calls `visit(bits, code)` for the codes of up to `longest` bits, in rising order.
template <class Visit>
void for_each_code(CodeList list, int longest, Visit visit) {
  const uint8_t* symbol = list.symbols;
  for (int length = 1, bits = 0; length <= longest; ++length, bits *= 2)
    for (int i = list.counts[length - 1]; i > 0; --i)
      visit(bits++, Code{static_cast<uint8_t>(length), *symbol++});
}

}  // namespace pyflame_vision::io::jpeg
