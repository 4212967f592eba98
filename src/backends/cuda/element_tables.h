#pragma once

#include <span>

#include "backends/cuda/kernels.h"
#include "cuda/work.h"
#include "pyflame_vision/graph/graph.h"

namespace pyflame_vision::backends::cuda {

/// Turns points that treat each byte alone into tables of the output's elements. Images in a row
/// usually have the same points, and then share one.
class ElementTables {
 public:
  explicit ElementTables(pyflame_vision::cuda::Staging& upload) : upload_(upload) {}

  /// 256 words for each channel, in the upload.
  Offset find(std::span<const graph::Point* const> points, int channels);

 private:
  pyflame_vision::cuda::Staging& upload_;
  std::vector<graph::Node> last_points_;
  int last_channels_ = 0;
  Offset last_ = 0;
};

}  // namespace pyflame_vision::backends::cuda
