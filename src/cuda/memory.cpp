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

std::atomic<int64_t> lent_blocks_dropped = 0;

/// Nothing says when a borrower's kernels have ended, so the whole device is waited for. One wait
/// serves every block dropped before it began; a wait for each would fall behind a busy GPU.
void wait_for_borrowers(Device device, int64_t ticket) {
  static auto& served = *new std::map<Device, int64_t>;  // Only the reaper's thread comes here.
  if (ticket <= served[device]) return;
  served[device] = lent_blocks_dropped;
  driver().cuCtxSynchronize();
}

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

Memory::Memory(Device device, std::shared_ptr<void> owner, std::optional<Stream> producer)
    : device_(device), foreign_(std::move(owner)), producer_(producer) {}

Memory::~Memory() {
  if (bytes_ == 0) return;
  defer([device = device_, address = address_, bytes = bytes_,
         ticket = lent_ ? ++lent_blocks_dropped : 0, last = last_use_] {
    const OnDevice context(device);
    wait_for_borrowers(device, ticket);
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

Tensor adopt(const Tensor& view, Device device, std::optional<Stream> producer) {
  const auto memory = std::make_shared<Memory>(device, view.owner(), producer);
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
