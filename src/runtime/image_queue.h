#pragma once

#include "backends/backend.h"
#include "pyflame_vision/runtime/image.h"

namespace pyflame_vision {

/// The queue of a device's back end, taking images instead of graphs.
class ImageQueue {
 public:
  explicit ImageQueue(Device device)
      : engine_(backends::backend_for(device)), queue_(engine_.queue(device)) {}

  bool in_order() const { return queue_->in_order(); }
  /// `out` is new memory of the image's shape and dtype.
  void add(const Image& image, const Tensor& out);
  void finish() { queue_->finish(); }

 private:
  const backends::Engine& engine_;
  std::unique_ptr<backends::Queue> queue_;
};

}  // namespace pyflame_vision
