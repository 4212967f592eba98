#pragma once

#include <mutex>

#include "cuda/streams.h"

namespace pyflame_vision::cuda {

/// The owner of every tensor on a GPU.
class Memory {
 public:
  /// Ours, from the device's pool.
  Memory(Device device, int64_t bytes);
  /// Another library's.
  Memory(Device device, std::shared_ptr<void> owner, std::optional<Stream> producer);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  static Memory& of(const Tensor& tensor) { return *static_cast<Memory*>(tensor.owner().get()); }
  Address address() const { return address_; }

  /// Before and after work on `stream`. The device's context must be current.
  void begin_use(Stream stream);
  void end_use(Stream stream, const EventPtr& done);
  void mark_lent() { lent_ = true; }

 private:
  Device device_;
  Address address_ = 0;
  int64_t bytes_ = 0;
  std::shared_ptr<void> foreign_;
  /// A stream that is ordered with each of our uses, both ways.
  std::optional<Stream> producer_;
  std::atomic<bool> lent_ = false;
  std::mutex mutex_;
  EventPtr last_use_;
};

/// At least this many bytes that a GPU can copy from while the CPU goes on.
std::shared_ptr<std::byte> allocate_pinned(Device device, size_t bytes);

}  // namespace pyflame_vision::cuda
