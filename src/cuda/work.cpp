#include "cuda/work.h"

#include <bit>
#include <climits>

#include "core/block_pool.h"
#include "cuda/compiler.h"
#include "cuda/pinned.h"
#include "cuda/reaper.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::cuda {

int64_t Staging::reserve(size_t bytes) {
  const size_t offset = (size_ + 15) / 16 * 16;
  if (offset + bytes > capacity_ || !block_) {
    limits().max_tensor_bytes.check("cuda", "the size of an upload",
                                    static_cast<int64_t>(offset + bytes));
    const size_t capacity = std::bit_ceil(std::max({offset + bytes, expected_, size_t{1} << 16}));
    auto larger = device_ == kCpu ? std::static_pointer_cast<std::byte>(allocate_block(capacity))
                                  : allocate_pinned(device_, capacity);
    if (size_ != 0) std::memcpy(larger.get(), block_.get(), size_);
    block_ = std::move(larger);
    capacity_ = capacity;
  }
  size_ = offset + bytes;
  return static_cast<int64_t>(offset);
}

Work::Work(Device device) : device_(device), context_(device), stream_(stream_for_work(device)) {}

Work::~Work() {
  try {
    const auto done = std::make_shared<const Event>(device_, stream_);
    for (Memory* memory : used_) memory->end_use(stream_, done);
    defer([done, held = std::move(held_)] { done->wait(); });
  } catch (const std::exception&) {
    driver().cuStreamSynchronize(stream_);  // Without an event, only this makes letting go safe.
  }
}

Address Work::use(const Tensor& tensor) {
  if (tensor.device() != device_)
    fail("cuda", "a tensor is on ", name_of_device(tensor.device()), ", but others on ",
         name_of_device(device_));
  if (Memory& memory = Memory::of(tensor); !used_.contains(&memory)) {
    memory.begin_use(stream_);
    held_.push_back(tensor.owner());
    used_.insert(&memory);
  }
  return reinterpret_cast<Address>(tensor.address());
}

void Work::read_constant(const Tensor& tensor, std::shared_ptr<void> holder) {
  Memory::of(tensor).begin_use(stream_);
  held_.push_back(std::move(holder));
}

Address Work::temporary(int64_t bytes) {
  const StreamGuard same(stream_);
  return bytes == 0 ? 0 : use(empty_on(device_, {bytes}, DType::uint8));
}

Address Work::upload(const Staging& staging) {
  const Address address = temporary(static_cast<int64_t>(staging.size()));
  upload(staging, address);
  return address;
}

void Work::upload(const Staging& staging, Address to) {
  held_.push_back(staging.block());
  check(driver().cuMemcpyHtoDAsync_v2(to, staging.at(0), staging.size(), stream_),
        "copy to the GPU");
}

void Work::copy(Address from, Address to, int64_t bytes) {
  check(driver().cuMemcpyDtoDAsync_v2(to, from, bytes, stream_), "copy on the GPU");
}

void Work::download(Address from, std::span<std::byte> to) {
  check(driver().cuMemcpyDtoHAsync_v2(to.data(), from, to.size(), stream_), "copy from the GPU");
  check(driver().cuStreamSynchronize(stream_), "finish the GPU's work");
}

void Work::launch_with(const std::string& source, Grid blocks, void* arguments) {
  if (blocks.x == 0) return;
  if (blocks.x > INT_MAX)
    fail("cuda", "a launch of ", blocks.x, " blocks is too large; use smaller batches");
  check(driver().cuLaunchKernel(load_kernel(device_, source), blocks.x, blocks.y, blocks.z,
                                kThreadsPerBlock, 1, 1, 0, stream_, &arguments, nullptr),
        "launch a kernel");
  ++counters.launches;
}

}  // namespace pyflame_vision::cuda
