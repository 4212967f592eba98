#include "core/block_pool.h"

#include <hwy/base.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <new>

#include "core/fork_safe_mutex.h"

namespace pyflame_vision {
namespace {

constexpr size_t kAlignment = 64;
#if HWY_IS_ASAN
constexpr size_t kSmallestPooled = SIZE_MAX;  // A sanitizer must see each block's size and its end.
#else
constexpr size_t kSmallestPooled = size_t{128} << 10;  // Below this malloc does not trim or unmap.
#endif
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostIdleBytes = size_t{192} << 20;
constexpr size_t kMostIdleBlocks = 16;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Only the part that is `used` gets huge pages: one that is touched at all is resident whole.
void* allocate_fresh(size_t bytes, [[maybe_unused]] size_t used) {
  const size_t alignment = bytes >= 2 * kHugePage ? kHugePage : kAlignment;
  void* data = nullptr;
  if (posix_memalign(&data, alignment, std::max<size_t>(bytes, 1)) != 0) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(data, used / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return data;
}

class IdleBlocks {
 public:
  void* take(size_t bytes) {
    const auto lock = ForkSafeMutex<IdleBlocks>::lock();
    const auto found = std::find_if(blocks_.begin(), blocks_.end(),
                                    [&](const Block& block) { return block.bytes == bytes; });
    if (found == blocks_.end()) return nullptr;
    void* data = found->data;
    total_ -= bytes;
    blocks_.erase(found);
    return data;
  }

  void give(void* data, size_t bytes) {
    const auto lock = ForkSafeMutex<IdleBlocks>::lock();
    blocks_.push_front({data, bytes});
    total_ += bytes;
    while (total_ > kMostIdleBytes || blocks_.size() > kMostIdleBlocks) {
      std::free(blocks_.back().data);
      total_ -= blocks_.back().bytes;
      blocks_.pop_back();
    }
  }

 private:
  struct Block {
    void* data;
    size_t bytes;
  };
  std::deque<Block> blocks_;  // Most recently used first.
  size_t total_ = 0;
};

// Never destroyed: tensors may outlive static destruction.
IdleBlocks* const idle_blocks = new IdleBlocks;

}  // namespace

std::shared_ptr<void> allocate_block(size_t bytes) {
  if (bytes < kSmallestPooled || bytes > kMostIdleBytes)
    return {allocate_fresh(bytes, bytes), std::free};
  // Eight sizes per doubling let images of similar size share blocks.
  const size_t size = round_up(bytes, std::bit_floor(bytes) / 8);
  void* data = idle_blocks->take(size);
  return {data != nullptr ? data : allocate_fresh(size, bytes),
          [size](void* block) { idle_blocks->give(block, size); }};
}

}  // namespace pyflame_vision
