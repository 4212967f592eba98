#include "cuda/pool.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "cuda/reaper.h"

namespace pyflame_vision::cuda {
namespace {

auto& memory_relief = *new std::function<void()>;

std::mutex postponed_mutex;
/// Blocks that were dropped while a borrower's stream was being captured.
auto& postponed = *new std::vector<Block>;

/// At each synchronisation a pool shrinks to its threshold, which counts live memory too. So the
/// threshold follows that, a fixed amount above it.
void note_live_bytes(Device device, int64_t change) {
  constexpr int kReleaseThreshold = 4;
  constexpr int64_t kIdleBytes = int64_t{1} << 30, kStep = int64_t{1} << 26;
  struct Usage {
    int64_t live = 0;
    int64_t threshold = 0;
  };
  static auto& usage = *new std::map<Device, Usage>;
  static std::mutex mutex;
  counters.bytes_in_use += change;
  const std::lock_guard lock(mutex);
  auto& [live, threshold] = usage[device];
  live += change;
  const int64_t wanted = live / kStep * kStep + kIdleBytes;
  if (gpu(device).pool != nullptr && std::exchange(threshold, wanted) != wanted)
    driver().cuMemPoolSetAttribute(gpu(device).pool, kReleaseThreshold, &threshold);
}

void free_after(const Block& block, const std::vector<EventPtr>& uses) {
  const OnDevice context(block.device);
  const Gpu& owner = gpu(block.device);
  for (const EventPtr& use : uses) use->hold_back(owner.for_freeing);
  if (owner.pool != nullptr) {
    check(driver().cuMemFreeAsync(block.address, owner.for_freeing), "free memory");
  } else {
    Event(block.device, owner.for_freeing).wait();
    check(driver().cuMemFree_v2(block.address), "free memory");
  }
  note_live_bytes(block.device, -block.bytes);
}

/// An event on a stream that is being captured belongs to the graph, and waiting for it would break
/// the capture. Another thread may begin one at any time, so the stream is asked twice.
EventPtr mark_unless_capturing(Device device, Stream stream) {
  const OnDevice context(device);
  if (is_capturing(stream)) return nullptr;
  EventPtr mark = std::make_shared<const Event>(device, stream);
  return is_capturing(stream) ? nullptr : mark;
}

bool mark_borrowers(const Block& block, std::vector<EventPtr>& uses) {
  return std::ranges::all_of(block.borrowers, [&](Stream stream) {
    return uses.emplace_back(mark_unless_capturing(block.device, stream)) != nullptr;
  });
}

void release_postponed() {
  std::vector<Block> blocks;
  {
    const std::lock_guard lock(postponed_mutex);
    blocks.swap(postponed);
  }
  for (Block& block : blocks) release(std::move(block));
}

}  // namespace

void set_memory_relief(std::function<void()> relieve) { memory_relief = std::move(relieve); }

Block allocate(Device device, int64_t bytes) {
  const OnDevice context(device);
  if (bytes == 0) return {device};
  const Stream stream = stream_for_work(device);
  release_postponed();
  // Kernels read whole aligned vectors.
  const size_t padded = (bytes + 15) / 16 * 16;
  Address address = 0;
  const auto attempt = [&, pool = gpu(device).pool] {
    return pool != nullptr ? driver().cuMemAllocFromPoolAsync(&address, padded, pool, stream)
                           : driver().cuMemAlloc_v2(&address, padded);
  };
  int status = attempt();
  if (status == kOutOfMemory) {  // Launches that are still queued may hold it all.
    synchronize();
    check(driver().cuStreamSynchronize(gpu(device).for_freeing), "finish the GPU's work");
    status = attempt();
  }
  if (status == kOutOfMemory && memory_relief) {
    memory_relief();
    status = attempt();
  }
  if (status != 0) check(status, concat("allocate ", bytes, " bytes on cuda:", device).c_str());
  note_live_bytes(device, bytes);
  return {device, address, bytes, std::make_shared<const Event>(device, stream)};
}

void release(Block block) noexcept try {
  if (block.bytes == 0 || has_ended()) return;
  if (std::vector<EventPtr> uses{block.last_use}; mark_borrowers(block, uses))
    return defer([freed = std::move(block), uses] { free_after(freed, uses); });
  const std::lock_guard lock(postponed_mutex);
  postponed.push_back(std::move(block));
} catch (const std::exception&) {
  return;  // Nothing says when it is safe to use again, so it stays taken.
}

bool hold_back_freeing(Device device, Stream stream) noexcept try {
  if (has_ended()) return false;
  const OnDevice context(device);
  const EventPtr mark = mark_unless_capturing(device, stream);
  if (mark) mark->hold_back(gpu(device).for_freeing);
  return mark != nullptr;
} catch (const std::exception&) {
  return false;
}

// Ending a launch drops its tensors, whose freeing is another chore.
void synchronize() {
  if (is_forked()) return;
  finish_deferred();
  release_postponed();
  finish_deferred();
}

}  // namespace pyflame_vision::cuda
