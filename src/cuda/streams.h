#pragma once

#include <memory>

#include "cuda/driver.h"

namespace pyflame_vision::cuda {

/// A point in a stream's work.
class Event {
 public:
  /// After all that is on the stream now. The device's context must be current.
  explicit Event(Stream stream);
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  /// Makes later work on `stream` wait for this point.
  void hold_back(Stream stream) const;
  /// Makes this thread wait. A failure of the GPU is left for the next call to report.
  void wait() const;

 private:
  Handle handle_ = nullptr;
  Stream stream_;
};

using EventPtr = std::shared_ptr<const Event>;

}  // namespace pyflame_vision::cuda
