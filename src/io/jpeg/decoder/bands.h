#pragma once

// The scans of a progressive file (ITU T.81, G.1.2), each of which sends some bits of a band.

#include "io/jpeg/decoder/codes.h"

namespace pyflame_vision::io::jpeg {

class BandTable {
 public:
  struct Entry {
    /// Of the code and its value. 0 for bits that match no code.
    uint8_t bits;
    uint8_t length;
    uint8_t zeros;
    uint8_t size;
  };

  explicit BandTable(CodeList list) : search_(list) {
    Entry* out = entries_.data();
    for_each_code(list, kIndexBits, [&](int, Code code) {
      out = std::fill_n(out, 1 << (kIndexBits - code.length), entry_for(code));
    });
    std::fill(out, entries_.data() + entries_.size(), Entry{});
  }

  static constexpr int kIndexBits = 10;

  /// It has no `bits` if the code is longer than the index.
  const Entry& at(uint64_t bits) const { return entries_[bits >> (64 - kIndexBits)]; }
  Entry search(uint64_t bits) const { return entry_for(search_.find(bits, kIndexBits + 1)); }

 private:
  static Entry entry_for(Code code) {
    return {static_cast<uint8_t>(code.length + (code.symbol & 15)), code.length,
            static_cast<uint8_t>(code.symbol >> 4), static_cast<uint8_t>(code.symbol & 15)};
  }

  std::array<Entry, 1 << kIndexBits> entries_;
  CodeSearch search_;
};

/// Where reading stands in one restart interval.
struct BandReader {
  /// A block that overruns the codes is noticed only at its end, so it has room to.
  static constexpr int kOverrun = 512;

  const uint8_t* bytes;
  /// In bits.
  int64_t position;
  int64_t limit;
  /// The blocks to come that get no new coefficient.
  int empty_blocks;
};

/// Some neighbouring blocks of one component.
struct BandRun {
  int count;
  /// For each, a bit for every coefficient that is not zero, by the zigzag.
  uint64_t* known;
  /// The blocks of the first one's unit, or null where they are not kept.
  Block* unit;
  /// The first one's column in its unit, and 1 less than a unit's columns.
  int column;
  int last_column;
  int unit_blocks;

  Block& operator[](int i) const {
    return unit[((column + i) >> last_column) * unit_blocks + ((column + i) & last_column)];
  }
};

/// False at a fault.
using ReadBand = bool (*)(const Scan& scan, const BandTable& table, BandReader& reader,
                          const BandRun& run);

/// For a scan of AC coefficients. Null on a machine with no vector target.
ReadBand band_reader_for(const Scan& scan);

}  // namespace pyflame_vision::io::jpeg
