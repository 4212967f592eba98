#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

namespace pyflame_vision::cerebras {

/// The functions of the templates that a step can name. The number is what a parcel holds.
enum class Kernel : uint8_t {
  end,
  remap,
  filter,
  exchange,
  warp_nearest,
  warp_weighted,
  warp_pillow,
  saturate,
  wrap,
  shorten,
  arithmetic,
  curve,
  power,
  lookup,
  paste,
  select_channels,
  color_matrix,
  premultiply,
  gray,
  saturation,
  combine,
  hue,
  hue_pillow,
  sum,
  extremes,
  histogram,
  equalizing_table,
  stretching_table,
  overlaps,
};

struct KernelInfo {
  std::string_view name;
  /// The template that defines it.
  std::string_view file;
  /// Roughly, the float arithmetic and conversions for each value, or each tap of one.
  double operations;
  /// Whether a tile needs all its channels.
  bool mixes_channels = false;
};

inline constexpr KernelInfo kKernels[] = {
    {"end", "", 0},
    {"remap", "remap.csl", 1},
    {"filter", "filter.csl", 2},
    {"exchange", "exchange.csl", 0},
    {"warp_nearest", "warp.csl", 0.7},
    {"warp_weighted", "warp.csl", 4},
    {"warp_pillow", "warp.csl", 4},
    {"saturate", "cast.csl", 4},
    {"wrap", "cast.csl", 3},
    {"shorten", "cast.csl", 14},
    {"arithmetic", "point.csl", 1},
    {"curve", "point.csl", 1},
    {"power", "point.csl", 85},
    {"lookup", "point.csl", 1},
    {"paste", "point.csl", 0},
    {"select_channels", "color.csl", 0, true},
    {"color_matrix", "color.csl", 75, true},
    {"premultiply", "color.csl", 5, true},
    {"gray", "color.csl", 19, true},
    {"saturation", "color.csl", 46, true},
    {"combine", "color.csl", 28},
    {"hue", "hue.csl", 13, true},
    {"hue_pillow", "hue.csl", 43, true},
    {"sum", "reduce.csl", 5},
    {"extremes", "reduce.csl", 0},
    {"histogram", "reduce.csl", 2},
    {"equalizing_table", "reduce.csl", 5},
    {"stretching_table", "reduce.csl", 6},
    {"overlaps", "nms.csl", 11},
};

constexpr const KernelInfo& info_of(Kernel kernel) { return kKernels[static_cast<int>(kernel)]; }

using KernelSet = std::bitset<std::size(kKernels)>;

inline void include(KernelSet& kernels, Kernel kernel) { kernels.set(static_cast<size_t>(kernel)); }

/// A PE's data, in 32-bit words: a third is the mailbox and two thirds the memory.
struct Budget {
  /// For scalars and descriptors.
  static constexpr int64_t kOtherBytes = 512;

  int64_t bytes;

  int64_t mailbox_words() const { return (bytes - kOtherBytes) / 12; }
  int64_t memory_words() const { return 2 * mailbox_words(); }
  static int64_t bytes_for(int64_t mailbox_words) { return 12 * mailbox_words + kOtherBytes; }
};

/// Neighbours swap halos in packets, since a fabric descriptor's length is fixed when compiling.
inline constexpr int kPacketWords = 32;

}  // namespace pyflame_vision::cerebras
