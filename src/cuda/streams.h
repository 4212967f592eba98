#pragma once

#include <memory>

#include "cuda/driver.h"

namespace pyflame_vision::cuda {

/// Whether work on the stream would go into a CUDA graph, or break one that is being captured. The
/// device's context must be current.
bool is_capturing(Stream stream);
void refuse_capture(Stream stream);

/// The device's current stream. Throws if it is capturing.
Stream stream_for_work(Device device);

/// A point in a stream's work.
class Event {
 public:
  /// After all that is on the stream now. The device's context must be current.
  Event(Device device, Stream stream);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  /// Makes later work on `stream` wait for this point. The device's context must be current.
  void hold_back(Stream stream) const;
  /// Makes this thread wait. Throws if the GPU has failed.
  void wait() const;

 private:
  Handle handle_ = nullptr;
  Device device_;
  Stream stream_;
};

using EventPtr = std::shared_ptr<const Event>;

}  // namespace pyflame_vision::cuda
