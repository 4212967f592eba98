#pragma once

#include <memory>
#include <span>

#include "backends/ops.h"
#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends {

struct Task {
  const graph::Graph* graph;
  Tensor out;
};

/// Takes the graphs of a batch as they are made. What a graph reads need not outlive `add`.
class Queue {
 public:
  virtual ~Queue() = default;
  /// Whether only the thread that made it may add. Otherwise any threads may, at once.
  virtual bool in_order() const = 0;
  virtual void add(const graph::Graph& graph, const Tensor& out) = 0;
  /// The results may be used after this.
  virtual void finish() = 0;
};

/// A back end: it computes graphs and ops. All back ends give the same bits.
class Engine {
 public:
  virtual ~Engine() = default;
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
  /// For results on `device`. By default each graph is run as it is added.
  virtual std::unique_ptr<Queue> queue(Device device) const;
  /// By default, those for the host's memory.
  virtual Ops ops() const;
};

/// Each node alone, unplanned, in plain loops.
const Engine& reference_backend();
/// The planned row pipeline, on the widest vectors that the machine has.
const Engine& cpu_backend();
/// On the device of `out`, in the order of its current stream.
const Engine& cuda_backend();
/// The best one for results on this device.
const Engine& backend_for(Device device);
/// The Highway targets that it can use here, best first.
const std::vector<int64_t>& cpu_targets();

}  // namespace pyflame_vision::backends
