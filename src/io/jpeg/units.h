#pragma once

// The minimum coded units of a JPEG of one Huffman scan.

#include <vector>

#include "io/jpeg/huffman.h"
#include "io/jpeg/session.h"

namespace pyflame_vision::io {

/// The most that decoding one unit reads.
inline constexpr ptrdiff_t kMostUnitBytes = D_MAX_BLOCKS_IN_MCU * kMostBlockBytes + 16;

class UnitCoding {
 public:
  /// `started` has been through `jpeg_start_decompress`, which checks its tables.
  explicit UnitCoding(const jpeg_decompress_struct& started);
  UnitCoding(const UnitCoding&) = delete;
  UnitCoding& operator=(const UnitCoding&) = delete;

  int block_count() const { return static_cast<int>(blocks_.size()); }
  void restart() { predictors_ = {}; }
  /// As `decode_blocks`, for one unit.
  int64_t decode(const uint8_t* bytes, int64_t position, const JBLOCKROW* out) const {
    return decode_blocks(bytes, position, blocks_.data(), block_count(), out);
  }

 private:
  std::array<std::shared_ptr<const DcTable>, MAX_COMPS_IN_SCAN> dc_;
  std::array<std::shared_ptr<const AcTable>, MAX_COMPS_IN_SCAN> ac_;
  std::array<uint32_t, MAX_COMPS_IN_SCAN> predictors_{};
  std::vector<BlockCoding> blocks_;
};

/// Whether a scan's data ends as an encoder ends it: a whole unit, and ones up to the next byte.
/// It reads only the end, so it can err both ways: a cut may fall just after a unit, and a sound
/// scan may be padded otherwise.
bool ends_with_whole_unit(const jpeg_decompress_struct& started, ByteSpan interval);

}  // namespace pyflame_vision::io
