#include "cuda/pinned.h"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "cuda/driver.h"
#include "cuda/reaper.h"

namespace pyflame_vision::cuda {
namespace {

/// Pinning takes a millisecond or more, so blocks are used again.
class PinnedBlocks {
 public:
  std::shared_ptr<std::byte> take(Device device, size_t bytes) {
    constexpr unsigned kForEveryContext = 1;
    const size_t size = std::bit_ceil(std::max<size_t>(bytes, 1 << 16));
    void* block = take_idle(size);
    if (block == nullptr) {
      const OnDevice context(device);
      check(driver().cuMemHostAlloc(&block, size, kForEveryContext), "pin memory");
    }
    return {static_cast<std::byte*>(block),
            [=, this](std::byte* freed) { give(device, freed, size); }};
  }

 private:
  static constexpr size_t kMostIdleBytes = size_t{1} << 29;

  void* take_idle(size_t size) {
    const std::lock_guard lock(mutex_);
    const auto found = idle_.extract(size);
    idle_bytes_ -= found ? size : 0;
    return found ? found.mapped() : nullptr;
  }

  void give(Device device, void* block, size_t size) {
    if (is_forked()) return;
    const std::lock_guard lock(mutex_);
    idle_.emplace(size, block);
    idle_bytes_ += size;
    while (idle_bytes_ > kMostIdleBytes) {  // The largest go, or one could crowd out all others.
      const auto evicted = idle_.extract(std::prev(idle_.end()));
      idle_bytes_ -= evicted.key();
      defer([device, largest = evicted.mapped()] {
        const OnDevice context(device);
        driver().cuMemFreeHost(largest);
      });
    }
  }

  std::mutex mutex_;
  std::multimap<size_t, void*> idle_;
  size_t idle_bytes_ = 0;
};

PinnedBlocks& pinned_blocks = *new PinnedBlocks;

}  // namespace

std::shared_ptr<std::byte> allocate_pinned(Device device, size_t bytes) {
  return pinned_blocks.take(device, bytes);
}

}  // namespace pyflame_vision::cuda
