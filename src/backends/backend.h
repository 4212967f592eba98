#pragma once

#include <span>

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends {

struct Task {
  const graph::Graph* graph;
  Tensor out;
};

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
  /// Graphs that do not depend on each other, with their results on one device.
  virtual void run_all(std::span<const Task> tasks) const {
    const auto work = [&](int64_t i) { run(*tasks[i].graph, tasks[i].out); };
    // A few images use the pool better by strips, one image at a time.
    if (std::ssize(tasks) >= available_threads()) return parallel_for(std::ssize(tasks), work);
    for (int64_t i = 0; i < std::ssize(tasks); ++i) work(i);
  }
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
