#include "io/jpeg/decoder/workspace.h"

#include <hwy/base.h>

#include <array>

#include "core/block_pool.h"

namespace pyflame_vision::io::jpeg {
namespace {

// A sanitizer must see each block's size and its end.
constexpr size_t kMostKeptBytes = HWY_IS_ASAN ? 0 : size_t{1} << 20;

struct KeptMemory {
  size_t size = 0;
  std::shared_ptr<void> memory;
};

KeptMemory& kept_for(Workspace::Use use) {
  thread_local std::array<KeptMemory, 5> kept;
  return kept[static_cast<size_t>(use)];
}

}  // namespace

Workspace::Workspace(Use use, size_t bytes) : use_(use), size_(bytes) {
  if (KeptMemory& kept = kept_for(use); kept.memory && kept.size >= bytes) {
    size_ = kept.size;
    memory_ = std::move(kept.memory);
  } else {
    memory_ = allocate_block(bytes);
  }
}

Workspace::~Workspace() {
  if (memory_ && size_ <= kMostKeptBytes) kept_for(use_) = {size_, std::move(memory_)};
}

}  // namespace pyflame_vision::io::jpeg
