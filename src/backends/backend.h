#pragma once

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends {

/// Computes a graph. All back ends give the same bits.
class Backend {
 public:
  virtual ~Backend() = default;
  /// Whether it can run on this machine.
  virtual bool available() const = 0;
  /// Whether `out` may also be split into tiles: [batch..., C, H / P, P, W / P, P].
  virtual bool stores_tiles() const { return false; }
  /// `out` has the graph's shape and dtype, and any strides.
  virtual void run(const graph::Graph& graph, const Tensor& out) const = 0;
};

/// Each node alone, unplanned, in plain loops.
const Backend& reference_backend();
/// The planned row pipeline, on the widest vectors that the machine has.
const Backend& cpu_backend();
/// On the device of `out`, in the order of its current stream.
const Backend& cuda_backend();
/// The Highway targets that it can use here, best first.
const std::vector<int64_t>& cpu_targets();

}  // namespace pyflame_vision::backends
