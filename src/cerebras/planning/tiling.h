#pragma once

#include "cerebras/steps.h"

namespace pyflame_vision::cerebras {

struct Tiling {
  /// The channels of the input that a tile has.
  int channels;
  Size tile;
};

/// The image that a chain's tiles cut: its output, or what its statistic is of.
Size tiled_size(const Chain& chain);

/// The least budget that holds such a tile. Without `exact`, a quick lower bound.
int64_t bytes_for_tile(const Chain& chain, const Tiling& tiling, const Room& room, Job& job,
                       bool exact);
void add_pass(const Chain& chain, const Tiling& tiling, const Room& room, Job& job);

}  // namespace pyflame_vision::cerebras
