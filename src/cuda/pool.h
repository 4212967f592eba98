#pragma once

// Taking a device's memory, and giving it back once no stream can still use it.

#include <vector>

#include "cuda/streams.h"

namespace pyflame_vision::cuda {

struct Block {
  Device device;
  Address address = 0;
  int64_t bytes = 0;
  /// Of ours.
  EventPtr last_use = {};
  /// The streams of other libraries that may use it.
  std::vector<Stream> borrowers = {};
  std::vector<std::shared_ptr<void>> kept = {};
};

/// For work on the device's current stream, or after its `last_use`.
Block allocate(Device device, int64_t bytes);
/// It does not wait.
void release(Block block) noexcept;
/// Makes all later releases wait for what `stream` holds now, and tells whether it could.
bool hold_back_freeing(Device device, Stream stream) noexcept;

}  // namespace pyflame_vision::cuda
