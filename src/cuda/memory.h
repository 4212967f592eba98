#pragma once

#include <mutex>

#include "cuda/pool.h"

namespace pyflame_vision::cuda {

/// The owner of every tensor on a GPU.
class Memory {
 public:
  /// Ours, from the device's pool.
  Memory(Device device, int64_t bytes) : block_(allocate(device, bytes)) {}
  /// Another library's.
  Memory(Device device, std::shared_ptr<void> owner, std::optional<Stream> producer)
      : block_{.device = device, .kept = {std::move(owner)}}, producer_(producer) {}
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { release(std::move(block_)); }

  static Memory& of(const Tensor& tensor) { return *static_cast<Memory*>(tensor.owner().get()); }
  Address address() const { return block_.address; }

  /// Before and after work on `stream`. The device's context must be current.
  void begin_use(Stream stream);
  void end_use(Stream stream, const EventPtr& done);
  void add_borrower(Stream stream);
  void keep(const std::shared_ptr<void>& object);

 private:
  Block block_;
  /// A stream that is ordered with each of our uses, both ways.
  std::optional<Stream> producer_;
  std::mutex mutex_;
};

}  // namespace pyflame_vision::cuda
