#pragma once

// Weights in the order in which the kernels read them, with batch norms folded in.

#include <memory>

#include "nn/node.h"

namespace pyflame_vision::nn {

/// For each output channel, with slack: output = sum * scale + shift.
struct Affine {
  Tensor scale;
  Tensor shift;
};

Affine folded(int64_t channels, const MaybeValue& bias, const op::BatchNorm* norm);

/// A constant's floats, or `count` times `otherwise`, followed by zeros that kernels may read.
Tensor with_slack(const MaybeValue& values, int64_t count, float otherwise);

enum class Packing : uint8_t {
  /// [panel][input, as stored][panel_width]
  as_stored,
  /// [panel][tap][channel][panel_width]. A panel spans the channels of all its groups, with zeros
  /// where a column belongs to another.
  by_tap,
  /// [36][panel][channel][panel_width]
  winograd,
  /// [tap][channel]
  depthwise,
};

struct Packed {
  Tensor weights;
  Tensor bias;
  /// The input channels that a panel reads, and the first of them for each panel.
  int64_t depth = 0;
  std::vector<int64_t> panel_starts = {};
};

struct PackingRequest {
  Packing packing;
  Value weight;
  MaybeValue bias;
  const op::BatchNorm* norm;
  int groups = 1;
};

/// Plans for different shapes share what is packed from the same constants.
std::shared_ptr<const Packed> packed(const PackingRequest& request);

}  // namespace pyflame_vision::nn
