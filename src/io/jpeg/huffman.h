#pragma once

// Huffman decoding of the blocks of a sequential JPEG (ITU T.81, F.2.2).

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace pyflame_vision::io {

/// Reads bits, highest first. It looks up to 16 bytes ahead, and checks no bounds.
class BitReader {
 public:
  BitReader(const uint8_t* bytes, int64_t position) : start_(bytes), next_(bytes + position / 8) {
    refill();
    drop(position % 8);
  }

  int64_t position() const { return (next_ - start_) * 8 - count_; }
  /// Of 1 to 56 bits.
  uint64_t peek(unsigned count) const { return bits_ >> (-count & 63); }
  void drop(unsigned count) {
    bits_ <<= count;
    count_ -= count;
  }
  /// Brings the bits in hand to at least 56, without a branch.
  void refill() {
    uint64_t word = 0;
    std::memcpy(&word, next_, sizeof(word));
    if constexpr (std::endian::native == std::endian::little) word = __builtin_bswap64(word);
    bits_ |= word >> count_;
    next_ += (count_ ^ 63) / 8;
    count_ |= 56;
  }

 private:
  const uint8_t* start_;
  const uint8_t* next_;
  uint64_t bits_ = 0;
  uint64_t count_ = 0;
};

/// A table as a file holds it. libjpeg has checked it.
struct HuffmanSpec {
  /// How many codes have each length, from index 1.
  std::array<uint8_t, 17> counts;
  std::array<uint8_t, 256> symbols;

  bool operator==(const HuffmanSpec&) const = default;
};

/// What the next bits mean: a coefficient and, if it fits in the index too, a `lead` before it.
/// Each look-up waits for the one before, so taking two at once nearly doubles the speed.
struct HuffmanStep {
  /// For both coefficients, with their values. 0 stands for a code longer than the index.
  uint8_t bits = 0;
  /// How far both move along the zigzag. The end of a block moves past its end.
  uint8_t advance = 0;
  uint8_t lead_bits = 0;
  uint8_t lead_zeros = 0;
  int16_t lead_value = 0;
  /// Picks the last coefficient's value from the end of the `bits`.
  uint16_t mask = 0;
};

template <bool IsAc>
class HuffmanTable {
 public:
  explicit HuffmanTable(const HuffmanSpec& spec);

  const HuffmanSpec& spec() const { return spec_; }

  /// Also refills `reader`. Its `bits` are 0 if no code matches.
  const HuffmanStep& next(BitReader& reader) const {
    const HuffmanStep& step = steps_[reader.peek(kIndexBits)];
    reader.refill();  // After the look-up, which then need not wait for it.
    return step.bits != 0 ? step : long_code(reader.peek(16));
  }

 private:
  static constexpr int kIndexBits = IsAc ? 11 : 7;

  const HuffmanStep& long_code(uint64_t bits) const {
    for (int length = kIndexBits + 1; length <= 16; ++length)
      if (const auto code = static_cast<int>(bits >> (16 - length)); code < end_code_[length])
        return by_code_[code + code_to_place_[length]];
    return by_code_.back();
  }
  void join_pairs();

  HuffmanSpec spec_;
  std::array<HuffmanStep, 1 << kIndexBits> steps_{};
  /// In the order of the codes, and then one that matches nothing.
  std::array<HuffmanStep, 257> by_code_{};
  std::array<int, 17> end_code_{};
  std::array<int, 17> code_to_place_{};
};

using DcTable = HuffmanTable<false>;
using AcTable = HuffmanTable<true>;

/// One block of a minimum coded unit.
struct BlockCoding {
  const DcTable* dc;
  const AcTable* ac;
  /// The latest DC value of its component.
  uint32_t* predictor;
};

/// The most that a block can take: 64 codes of 16 bits, each with a value of 15.
inline constexpr int kMostBlockBytes = 64 * 31 / 8;

/// Decodes `count` blocks into zeroed coefficients or, if `out` is null, only passes over them.
/// Returns the new position in bits, or -1 at a code that the tables lack.
int64_t decode_blocks(const uint8_t* bytes, int64_t position, const BlockCoding* blocks, int count,
                      int16_t (*const* out)[64]);

}  // namespace pyflame_vision::io
