#pragma once

// The segments of a plain JPEG (ITU T.81, annex B): 8 bits, Huffman codes, gray or YCbCr, chroma at
// full or half size, and nothing that libjpeg would refuse or have to guess.

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <vector>

#include "io/codec.h"

namespace pyflame_vision::io::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockSize = 64;
inline constexpr int kMostUnitBlocks = 10;
/// Each scan is a pass over the whole image, so a small file with thousands would take hours.
inline constexpr int kMostScans = 500;
/// libjpeg estimates these from the neighbouring blocks, where a progressive file omits their bits.
inline constexpr int kSmoothedCoefficients = 9;

constexpr int parts_of(int count, int each) { return (count + each - 1) / each; }

/// Coefficients or quantiser steps, in the zigzag order that a file sends them in.
struct alignas(16) Block {
  int16_t at[kBlockSize];
};

/// A Huffman table where the file holds it.
struct CodeList {
  /// How many codes have each length, from 1 to 16.
  const uint8_t* counts = nullptr;
  const uint8_t* symbols = nullptr;

  int size() const { return std::accumulate(counts, counts + 16, 0); }
  bool operator==(const CodeList&) const = default;
};

struct Component {
  int id;
  /// Its blocks in a unit, and where the first stands among the unit's.
  int across;
  int down;
  int first_block;
  int quantiser;
};

struct Scan {
  struct Member {
    int component;
    CodeList dc;
    CodeList ac;
  };

  std::array<Member, 3> members;
  int count;
  /// The band of the zigzag, with both ends.
  int first;
  int last;
  /// The lowest bit that an earlier scan sent, or 0, and the lowest that this one sends.
  int earlier_bit;
  int bit;
  /// Units between two restart markers, or 0.
  int restart_interval;
  /// Where its codes start in the file.
  size_t start;
};

/// What holds for the whole picture. A unit is the standard's minimum coded unit.
struct Frame {
  Size size;
  bool is_progressive;
  int count;
  std::array<Component, 3> components;
  int unit_blocks;
  int units_across;
  int units_down;
  std::array<Block, 4> quantisers;

  /// Of a component's samples, with blocks that are decoded to `side` x `side` of them.
  Size size_of(const Component& component, int side = kBlockSide) const {
    return {parts_of(size.height * component.down * side, components[0].down * kBlockSide),
            parts_of(size.width * component.across * side, components[0].across * kBlockSide)};
  }
};

/// A file that has been read up to the codes of a scan. It points into the file.
class Header {
 public:
  /// Reads up to the first scan. Nothing for a file that is not plain.
  static std::optional<Header> of(ByteSpan file);

  ByteSpan file() const { return file_; }
  const Frame& frame() const { return frame_; }
  const Scan& scan() const { return scan_; }
  /// The APP1 segments.
  const std::vector<ByteSpan>& metadata() const { return metadata_; }

  enum class Found : uint8_t { scan, end, oddity };
  /// Reads on from the marker at `at`.
  Found read_from(size_t at);

 private:
  bool read_segment(int marker, ByteSpan segment);
  bool read_frame(ByteSpan segment);
  bool read_quantisers(ByteSpan segment);
  bool read_code_lists(ByteSpan segment);
  bool read_scan(ByteSpan segment);
  bool has_usual_colours() const;

  ByteSpan file_;
  Frame frame_{};
  Scan scan_{};
  std::vector<ByteSpan> metadata_;
  std::array<CodeList, 4> dc_;
  std::array<CodeList, 4> ac_;
  std::array<bool, 4> has_quantiser_{};
  bool has_jfif_ = false;
  std::optional<int> adobe_transform_;
};

}  // namespace pyflame_vision::io::jpeg
