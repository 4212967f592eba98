#pragma once

// The decoder's inner loops, compiled once per Highway target and chosen at run time. They do not
// allocate, lock or throw.

#include <utility>

#include "io/jpeg/decoder/sequential/machine.h"

namespace pyflame_vision::io::jpeg {

inline constexpr int kLanes = 3;
/// A group of steps shares one load of bits.
inline constexpr int kGroupSteps = 3;
using Lanes = std::array<Lane, kLanes>;

/// Kernels may read and write this many bytes past a row of samples or the end of copied codes.
inline constexpr int kSlack = 64;

struct CodeKernels {
  /// The first 0xFF that is followed by neither 0 nor 0xFF, or `end`.
  const uint8_t* (*find_marker)(const uint8_t* from, const uint8_t* end);
  /// Copies codes without the zero after each 0xFF, and moves `from` on. It stops at any other
  /// 0xFF, at `end`, or soon after `enough`, and returns the copy's end.
  uint8_t* (*copy_codes)(const uint8_t*& from, const uint8_t* end, uint8_t* to,
                         const uint8_t* enough);
  /// By the number of lanes less one. From `trail[0]` it takes `groups` groups of steps in each
  /// lane, and notes where each group ends. A lane stands still at bits that match no code.
  std::array<void (*)(const Machine& machine, const uint8_t* bytes, Lanes* trail, int groups),
             kLanes>
      run;
};

/// Some neighbouring blocks of one component, among the blocks of whole units.
struct BlockRun {
  const Block* first;
  int count;
  /// 1 or 2.
  int per_unit;
  int unit_blocks;
  const Block* quantiser;

  const Block& operator[](int i) const {
    return per_unit == 1 ? first[i * unit_blocks] : first[i / 2 * unit_blocks + i % 2];
  }
};

/// False for coefficients so large that the builds of libjpeg differ. No encoder gives those.
using Transform = bool (*)(const BlockRun& blocks, uint8_t* out, ptrdiff_t stride);

/// Y, Cb and Cr. Without chroma the pixels are gray.
using SampleRow = std::array<const uint8_t*, 3>;

/// Where a row of pixels goes. Nothing is written past it.
struct PixelRow {
  uint8_t* data;
  /// Of 1 to 4: gray or RGB, then perhaps an opaque alpha.
  int channels;
  /// 0 if the channels are interleaved.
  ptrdiff_t plane_stride;
  int width;
};

struct PixelKernels {
  /// `near` and `far` are the two rows of chroma around the output's. This reads one sample to the
  /// left of both, and gives two outputs for each of `count`. They are rounded by the biases.
  void (*widen)(const uint8_t* near, const uint8_t* far, int even_bias, int odd_bias, uint8_t* out,
                int count);
  void (*blend)(const uint8_t* near, const uint8_t* far, int bias, uint8_t* out, int count);
  void (*colour)(const SampleRow& in, const PixelRow& out);
};

const CodeKernels& code_kernels();
/// These two are null on a machine with no vector target. A block becomes `side` x `side` samples.
Transform transform_for(int side);
const PixelKernels* pixel_kernels();

}  // namespace pyflame_vision::io::jpeg
