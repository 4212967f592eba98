#pragma once

#include <deque>
#include <span>

#include "backends/cuda/kernels.h"
#include "cuda/work.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::cuda {

/// Turns points that treat each byte alone into tables of the output's elements. A batch usually
/// has only a few different runs of points, and each gets one table.
class ElementTables {
 public:
  explicit ElementTables(pyflame_vision::cuda::Staging& upload) : upload_(upload) {}

  /// 256 words for each channel, in the upload.
  Offset find(std::span<const graph::Point* const> points, int channels);

 private:
  struct Table {
    std::vector<graph::Node> points;
    int channels;
    Offset offset;
  };

  pyflame_vision::cuda::Staging& upload_;
  /// The newest first.
  std::deque<Table> recent_;
};

}  // namespace pyflame_vision::backends::cuda
