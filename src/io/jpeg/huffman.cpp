#include "io/jpeg/huffman.h"

#include <algorithm>

namespace pyflame_vision::io {
namespace {

constexpr unsigned kLast = 63;
constexpr uint8_t kEndOfBlock = 64;

// Where each step of the zigzag lies in a block. As in libjpeg, those past the end lie on the last.
constexpr auto kZigzag = [] {
  std::array<uint8_t, 256> places{};
  places.fill(kLast);
  size_t next = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal)
    for (int i = std::max(diagonal - 7, 0); i <= std::min(diagonal, 7); ++i)
      places[next++] = diagonal % 2 != 0 ? 8 * i + diagonal - i : 8 * (diagonal - i) + i;
  return places;
}();

// A value whose first bit is 0 is negative.
int signed_value(uint64_t bits, unsigned mask) {
  const auto value = static_cast<int>(bits & mask);
  return value - static_cast<int>(mask & ((2 * value - static_cast<int>(mask)) >> 31));
}

HuffmanStep step_for(int symbol, int code_length) {
  const int zeros = symbol >> 4;
  const int size = symbol & 15;
  return {.bits = static_cast<uint8_t>(code_length + size),
          .advance = size == 0 && zeros != 15 ? kEndOfBlock : static_cast<uint8_t>(zeros + 1),
          .mask = static_cast<uint16_t>((1 << size) - 1)};
}

template <bool Keep>
[[gnu::always_inline]] inline bool decode_block(BitReader& reader, const BlockCoding& coding,
                                                int16_t* __restrict out) {
  const HuffmanStep& dc = coding.dc->next(reader);
  if (dc.bits == 0) return false;
  *coding.predictor += signed_value(reader.peek(dc.bits), dc.mask);
  reader.drop(dc.bits);
  if (Keep) out[0] = static_cast<int16_t>(*coding.predictor);

  const AcTable& table = *coding.ac;
  for (size_t done = 0; done < kLast;) {
    const HuffmanStep& step = table.next(reader);
    if (step.bits == 0) [[unlikely]]
      return false;
    // With no lead, this puts a zero where there is one.
    const size_t lead = done + 1 + step.lead_zeros;
    if (Keep) out[kZigzag[lead]] = step.lead_value;
    if (lead >= kLast && step.lead_bits != 0) [[unlikely]] {
      reader.drop(step.lead_bits);  // The block is full, so the rest belongs to the next.
      break;
    }
    done += step.advance;
    if (Keep)
      out[kZigzag[done]] = static_cast<int16_t>(signed_value(reader.peek(step.bits), step.mask));
    reader.drop(step.bits);
  }
  return true;
}

}  // namespace

template <bool IsAc>
HuffmanTable<IsAc>::HuffmanTable(const HuffmanSpec& spec) : spec_(spec) {
  for (int length = 1, code = 0, place = 0; length <= 16; ++length, code *= 2) {
    code_to_place_[length] = place - code;
    for (int i = 0; i < spec.counts[length]; ++i, ++code, ++place) {
      by_code_[place] = step_for(spec.symbols[place], length);
      if (const int spare = kIndexBits - length; spare >= 0)
        std::fill_n(&steps_[code << spare], 1 << spare, by_code_[place]);
    }
    end_code_[length] = code;
  }
  if (IsAc) join_pairs();
}

template <bool IsAc>
void HuffmanTable<IsAc>::join_pairs() {
  const auto singles = steps_;
  for (size_t index = 0; index < steps_.size(); ++index) {
    const HuffmanStep lead = singles[index];
    const int spare = kIndexBits - lead.bits;
    if (lead.bits == 0 || spare <= 0 || lead.advance == kEndOfBlock) continue;
    // Only the second's code has to be in the index. Its value is read from the stream.
    const HuffmanStep last = singles[(index << lead.bits) % steps_.size()];
    if (last.bits == 0 || last.bits - std::countr_one(last.mask) > spare) continue;
    steps_[index] = {static_cast<uint8_t>(lead.bits + last.bits),
                     static_cast<uint8_t>(lead.advance + last.advance),
                     lead.bits,
                     static_cast<uint8_t>(lead.advance - 1),
                     static_cast<int16_t>(signed_value(index >> spare, lead.mask)),
                     last.mask};
  }
}

template class HuffmanTable<false>;
template class HuffmanTable<true>;

int64_t decode_blocks(const uint8_t* bytes, int64_t position, const BlockCoding* blocks, int count,
                      int16_t (*const* out)[64]) {
  BitReader reader(bytes, position);
  for (int i = 0; i < count; ++i)
    if (!(out != nullptr ? decode_block<true>(reader, blocks[i], *out[i])
                         : decode_block<false>(reader, blocks[i], nullptr)))
      return -1;
  return reader.position();
}

}  // namespace pyflame_vision::io
