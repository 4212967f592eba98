#include "cuda/memory.h"

#include <algorithm>
#include <bit>
#include <map>

#include "cuda/reaper.h"

namespace pyflame_vision {

struct DeviceTensors {
  static Tensor placed(Tensor tensor, Device device) {
    tensor.device_ = device;
    return tensor;
  }
};

Tensor empty_on(Device device, const Dims& shape, DType dtype) {
  if (device == kCpu) return Tensor::empty(shape, dtype);
  const auto memory = std::make_shared<cuda::Memory>(device, Tensor::checked_bytes(shape, dtype));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
  void* address = reinterpret_cast<void*>(memory->address());
  return DeviceTensors::placed({address, dtype, shape, Tensor::contiguous_strides(shape), memory},
                               device);
}

namespace cuda {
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
    if (idle_bytes_ + size > kMostIdleBytes) {
      return defer([=] {
        const OnDevice context(device);
        driver().cuMemFreeHost(block);
      });
    }
    idle_.emplace(size, block);
    idle_bytes_ += size;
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

Memory::Memory(Device device, int64_t bytes) : device_(device) {
  const OnDevice context(device);
  if (bytes == 0) return;
  const Stream stream = current_stream(device);
  int status = driver().cuMemAllocAsync(&address_, bytes, stream);
  if (status == kOutOfMemory) {  // Launches that are still queued may hold it all.
    synchronize();
    driver().cuStreamSynchronize(gpu(device).for_freeing);
    status = driver().cuMemAllocAsync(&address_, bytes, stream);
  }
  if (status != 0) check(status, concat("allocate ", bytes, " bytes on cuda:", device).c_str());
  last_use_ = std::make_shared<Event>(stream);
  counters.bytes_in_use += bytes_ = bytes;
}

Memory::Memory(Device device, std::shared_ptr<void> owner, const Origin& origin)
    : device_(device), foreign_(std::move(owner)) {
  const OnDevice context(device);
  if (origin.always)
    producer_ = origin.ready_on;
  else if (origin.ready_on)
    last_use_ = std::make_shared<Event>(*origin.ready_on);
}

// Nothing says when a borrower's kernels have ended, so then the whole device is waited for.
Memory::~Memory() {
  if (bytes_ == 0) return;
  defer([device = device_, address = address_, bytes = bytes_, lent = lent_.load(),
         last = last_use_] {
    const OnDevice context(device);
    if (lent) driver().cuCtxSynchronize();
    last->hold_back(gpu(device).for_freeing);
    driver().cuMemFreeAsync(address, gpu(device).for_freeing);
    counters.bytes_in_use -= bytes;
  });
}

void Memory::begin_use(Stream stream) {
  if (producer_ && *producer_ != stream) Event(*producer_).hold_back(stream);
  const std::lock_guard lock(mutex_);
  if (last_use_) last_use_->hold_back(stream);
}

void Memory::end_use(Stream stream, const EventPtr& done) {
  if (producer_ && *producer_ != stream) done->hold_back(*producer_);
  const std::lock_guard lock(mutex_);
  last_use_ = done;
}

Tensor adopt(const Tensor& view, Device device, const Origin& origin) {
  const auto memory = std::make_shared<Memory>(device, view.owner(), origin);
  return DeviceTensors::placed(
      {view.address(), view.dtype(), view.shape(), view.strides(), memory, view.read_only()},
      device);
}

void lend(const Tensor& tensor, std::optional<Stream> consumer) {
  const OnDevice context(tensor.device());
  Memory::of(tensor).mark_lent();
  if (consumer) Memory::of(tensor).begin_use(*consumer);
}

}  // namespace cuda
}  // namespace pyflame_vision
