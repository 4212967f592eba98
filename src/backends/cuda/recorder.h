#pragma once

#include <map>

#include "backends/cuda/kernels.h"
#include "cuda/work.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::cuda {

/// Writes nodes as the records that the image kernel follows.
class Recorder {
 public:
  explicit Recorder(pyflame_vision::cuda::Staging& upload) : upload_(upload) {}

  StepRecord step(const graph::Remap& remap, const graph::ImageSpec& input);
  /// `operand` is null for a Point that has none.
  StepRecord step(const graph::Point& point, const graph::ImageSpec& input, const Planes* operand);
  Offset record(const graph::Filter& filter);
  Offset record(const graph::Warp& warp, const graph::ImageSpec& input, const Planes* displacement);

 private:
  AxisRecord axis(const graph::AxisMap& map);

  /// A table that many samples share is uploaded once.
  template <class Table, class Write>
  std::array<Offset, 3> once(const std::shared_ptr<const Table>& table, Write write) {
    const auto found = tables_.find(table);
    return found != tables_.end() ? found->second : tables_.emplace(table, write()).first->second;
  }

  pyflame_vision::cuda::Staging& upload_;
  std::map<std::shared_ptr<const void>, std::array<Offset, 3>> tables_;
};

}  // namespace pyflame_vision::backends::cuda
