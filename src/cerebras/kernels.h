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
  stretch,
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
  /// If it goes value by value: roughly, the operations for each, or for each tap of one.
  double scalar_operations = 0;
  /// The rows of scratch that it needs, if it works on strips.
  int scratch_rows = 0;
  /// Whether a tile needs all its channels.
  bool mixes_channels = false;
};

inline constexpr KernelInfo kKernels[] = {
    {.name = "end"},
    {.name = "remap", .scalar_operations = 1},
    {.name = "filter", .scratch_rows = 1},
    {.name = "exchange"},
    {.name = "warp_nearest", .scalar_operations = 0.7},
    {.name = "warp_weighted", .scalar_operations = 4},
    {.name = "warp_pillow", .scalar_operations = 4},
    {.name = "saturate", .scratch_rows = 2},
    {.name = "wrap", .scratch_rows = 2},
    {.name = "shorten", .scratch_rows = 1},
    {.name = "arithmetic", .scratch_rows = 4},
    {.name = "curve", .scratch_rows = 2},
    {.name = "power", .scratch_rows = 9},
    {.name = "lookup", .scalar_operations = 1},
    {.name = "paste"},
    {.name = "select_channels", .mixes_channels = true},
    {.name = "color_matrix", .scratch_rows = 4, .mixes_channels = true},
    {.name = "premultiply", .scratch_rows = 2, .mixes_channels = true},
    {.name = "gray", .scratch_rows = 4, .mixes_channels = true},
    {.name = "saturation", .scratch_rows = 5, .mixes_channels = true},
    {.name = "combine", .scratch_rows = 5},
    {.name = "stretch", .scratch_rows = 4},
    {.name = "hue", .scratch_rows = 9, .mixes_channels = true},
    {.name = "hue_pillow", .scratch_rows = 9, .mixes_channels = true},
    {.name = "sum", .scalar_operations = 5},
    {.name = "extremes"},
    {.name = "histogram", .scalar_operations = 2},
    {.name = "equalizing_table", .scalar_operations = 25},
    {.name = "stretching_table", .scalar_operations = 30},
    {.name = "overlaps", .scalar_operations = 15},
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

}  // namespace pyflame_vision::cerebras
