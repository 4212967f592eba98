// A refining scan has a bit for each coefficient that is known, between the codes of the new ones.
// With the known ones as a mask, those bits are read a run at a time, and applied a block at a
// time.

#include "io/jpeg/decoder/bands.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "io/jpeg/decoder/band_kernels.cpp"
#include <hwy/foreach_target.h>

#include "io/jpeg/decoder/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pyflame_vision::io::jpeg::HWY_NAMESPACE {
#if HWY_TARGET == HWY_SCALAR

ReadBand band_reader_of(bool /*refines*/) { return nullptr; }

#else

/// Reads bits, highest first. It looks up to 16 bytes ahead.
class Bits {
 public:
  HWY_INLINE explicit Bits(const BandReader& reader) : next_(reader.bytes + reader.position / 8) {
    refill();
    drop(reader.position % 8);
  }

  HWY_INLINE int64_t position(const uint8_t* start) const { return (next_ - start) * 8 - count_; }
  /// Of 0 to 56 bits.
  HWY_INLINE uint64_t take(unsigned count) {
    const uint64_t taken = bits_ >> 1 >> (63 - count);
    drop(count);
    return taken;
  }
  HWY_INLINE void drop(unsigned count) {
    bits_ <<= count;
    count_ -= count;
  }
  HWY_INLINE uint64_t all() const { return bits_; }
  /// Brings the bits in hand to at least 56, without a branch.
  HWY_INLINE void refill() {
    bits_ |= bits_at(next_, 0) >> count_;
    next_ += (count_ ^ 63) / 8;
    count_ |= 56;
  }
  /// It needs the index's bits in hand, and refills after the look-up, which then need not wait.
  HWY_INLINE BandTable::Entry look_up(const BandTable& table) {
    const BandTable::Entry entry = table.at(bits_);
    refill();
    return HWY_LIKELY(entry.bits != 0) ? entry : table.search(bits_);
  }

 private:
  const uint8_t* next_;
  uint64_t bits_ = 0;
  uint64_t count_ = 0;
};

/// After the code for a run of blocks with nothing more in them, how many those are.
HWY_INLINE int take_empty_blocks(Bits& bits, BandTable::Entry entry) {
  bits.drop(entry.length);
  return (1 << entry.zeros) + static_cast<int>(bits.take(entry.zeros));
}

template <bool Keeps>
HWY_INLINE bool read_first(const Scan& scan, const BandTable& table, BandReader& reader,
                           const BandRun& run) {
  Bits bits(reader);
  const int last = scan.last, lowest_bit = scan.bit;
  int i = reader.empty_blocks;
  while (i < run.count) {
    Block* const block = Keeps ? &run[i] : nullptr;
    uint64_t known = 0;
    int sizes = 0, blocks = 1;
    for (int k = scan.first; k <= last; ++k) {
      const BandTable::Entry entry = bits.look_up(table);
      if (entry.size == 0 && entry.zeros != 15) {
        if (HWY_UNLIKELY(entry.bits == 0)) return false;
        blocks = take_empty_blocks(bits, entry);
        break;
      }
      if (HWY_UNLIKELY((k += entry.zeros) > last)) return false;
      if constexpr (Keeps) {
        const auto value = static_cast<int>(bits.all() << entry.length >> 1 >> (63 - entry.size));
        block->at[k] = static_cast<int16_t>(signed_value(value, entry.size) << lowest_bit);
      }
      bits.drop(entry.bits);
      known |= uint64_t{entry.size != 0} << k;
      sizes |= 1 << entry.size;
    }
    const bool overflows = sizes << lowest_bit > 0xFFFF;
    if (HWY_UNLIKELY(overflows || bits.position(reader.bytes) > reader.limit)) return false;
    run.known[i] |= known;
    i += blocks;
  }
  reader.empty_blocks = i - run.count;
  reader.position = bits.position(reader.bytes);
  return true;
}

/// The lowest bits of `bits`, moved to where `mask` has ones.
template <bool IsNative>
HWY_INLINE uint64_t deposited(uint64_t bits, uint64_t mask) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  if constexpr (IsNative) return _pdep_u64(bits, mask);
#endif
  uint64_t result = 0;
  for (; bits != 0; bits >>= 1, mask &= mask - 1) result |= mask & -mask & -(bits & 1);
  return result;
}

/// `mask` without its lowest `count` ones.
template <bool IsNative>
HWY_INLINE uint64_t without_lowest(uint64_t mask, int count) {
  if constexpr (IsNative) return deposited<true>(~uint64_t{0} << count, mask);
  for (; count > 0; --count) mask &= mask - 1;
  return mask;
}

HWY_INLINE uint64_t reversed(uint64_t bits) {
  bits = (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
  bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
  return __builtin_bswap64((bits & 0x0F0F0F0F0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F0F0F0F0F));
}

/// Moves coefficients `step` further from zero. `chosen` has the zigzag's first as its highest bit.
HWY_INLINE void enlarge(Block& block, uint64_t chosen, int step) {
  static constexpr auto kBitOf = [] {
    std::array<Block, 2> byte_and_bit{};
    for (int k = 0; k < kBlockSize; ++k) {
      byte_and_bit[0].at[k] = static_cast<int16_t>((63 - k) / 8);
      byte_and_bit[1].at[k] = static_cast<int16_t>(1 << (63 - k) % 8);
    }
    return byte_and_bit;
  }();
  const Shorts all = hn::BitCast(d16, hn::Set(hn::Repartition<uint64_t, decltype(d8)>(), chosen));
  for (int i = 0; i < kBlockSize; i += kVectorBytes / 2) {
    const auto is_chosen = hn::TestBit(hn::TableLookupBytes(all, hn::LoadU(d16, &kBitOf[0].at[i])),
                                       hn::LoadU(d16, &kBitOf[1].at[i]));
    const Shorts values = hn::LoadU(d16, &block.at[i]);
    const Shorts sign = hn::BroadcastSignBit(values);
    const Shorts away = hn::Sub(hn::Xor(hn::Set(d16, static_cast<int16_t>(step)), sign), sign);
    hn::StoreU(hn::Add(values, hn::IfThenElseZero(is_chosen, away)), d16, &block.at[i]);
  }
}

/// Appends `count` bits, of up to 63, and leaves those of a look-up in hand.
HWY_INLINE void take_slowly(Bits& bits, unsigned count, uint64_t& taken) {
  for (const unsigned part : {count / 2, count - count / 2}) {
    bits.refill();
    taken = taken << part | bits.take(part);
  }
}

template <bool Keeps, bool IsNative>
HWY_INLINE bool read_refining(const Scan& scan, const BandTable& table, BandReader& reader,
                              const BandRun& run) {
  constexpr unsigned kSpareBits = 56 - 17 - BandTable::kIndexBits;
  Bits bits(reader);
  const uint64_t band = (~uint64_t{0} << scan.first) & (~uint64_t{0} >> (63 - scan.last));
  const int step = 1 << scan.bit;
  const unsigned last = scan.last;
  int empty_blocks = reader.empty_blocks;
  for (int i = 0; i < run.count; ++i) {
    Block* const block = Keeps ? &run[i] : nullptr;
    const uint64_t known = run.known[i] & band;
    uint64_t zeros = band & ~known, added = 0, corrections = 0;
    unsigned k = scan.first;
    while (empty_blocks == 0) {
      const BandTable::Entry entry = bits.look_up(table);
      if (entry.size != 1) {
        if (HWY_UNLIKELY(entry.size != 0 || entry.bits == 0)) return false;
        if (entry.zeros != 15) {
          empty_blocks = take_empty_blocks(bits, entry);
          break;
        }
      }
      zeros = without_lowest<IsNative>(zeros, entry.zeros);
      if (HWY_UNLIKELY(zeros == 0)) return false;
      const unsigned place = __builtin_ctzll(zeros);
      const unsigned count = place - (k + entry.zeros);
      if constexpr (Keeps) {
        const int sign = static_cast<int>(bits.all() << entry.length >> 63) * 2 - 1;
        block->at[place] = static_cast<int16_t>(sign * step * entry.size);
      }
      bits.drop(entry.bits);
      if (HWY_UNLIKELY(count > kSpareBits))
        take_slowly(bits, count, corrections);
      else if (Keeps)
        corrections = corrections << count | bits.take(count);
      else
        bits.drop(count);
      added |= uint64_t{entry.size} << place;
      zeros &= zeros - 1;
      k = place + 1;
      if (place == last) break;
    }
    if (empty_blocks > 0) {
      --empty_blocks;
      take_slowly(bits, hwy::PopCount(known >> k), corrections);
    }
    if (HWY_UNLIKELY(bits.position(reader.bytes) > reader.limit)) return false;
    run.known[i] |= added;
    if (Keeps && known != 0)
      enlarge(*block, deposited<IsNative>(corrections, reversed(known)), step);
  }
  reader.empty_blocks = empty_blocks;
  reader.position = bits.position(reader.bytes);
  return true;
}

bool first(const Scan& scan, const BandTable& table, BandReader& reader, const BandRun& run) {
  return run.unit != nullptr ? read_first<true>(scan, table, reader, run)
                             : read_first<false>(scan, table, reader, run);
}

template <bool IsNative>
bool refining(const Scan& scan, const BandTable& table, BandReader& reader, const BandRun& run) {
  return run.unit != nullptr ? read_refining<true, IsNative>(scan, table, reader, run)
                             : read_refining<false, IsNative>(scan, table, reader, run);
}

ReadBand band_reader_of(bool refines) {
  if (!refines) return first;
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  // Before Zen 3, AMD's instruction is slower than the loop.
  if (!__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h")) return refining<true>;
#endif
  return refining<false>;
}

#endif
}  // namespace pyflame_vision::io::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pyflame_vision::io::jpeg {

HWY_EXPORT(band_reader_of);

ReadBand band_reader_for(const Scan& scan) {
  return HWY_DYNAMIC_DISPATCH(band_reader_of)(scan.earlier_bit != 0);
}

}  // namespace pyflame_vision::io::jpeg
#endif
