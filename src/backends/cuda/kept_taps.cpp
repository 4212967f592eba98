#include "backends/cuda/kept_taps.h"

#include <climits>
#include <map>

namespace pyflame_vision::backends::cuda {
namespace {

constexpr int64_t kMostKeptBytes = int64_t{64} << 20;

/// The zeros before an entry's first weight.
int lead_of(const graph::TapTable& table, TapLayout layout, int entry) {
  return layout.is_down ? table.first[entry] % kGroup : 0;
}

int parts_of(const PackedTaps& taps) { return taps.layout.has_wide_weights ? 2 : 1; }

int64_t bytes_of(const PackedTaps& taps) {
  return taps.entries * (int64_t{sizeof(TapWindow)} + taps.groups * parts_of(taps) * kGroup * 2);
}

/// Whether shared memory holds all that the kernel reads for the entries from `low` to `high`.
bool fits(const PackedTaps& taps, int pixel_bytes, int low, int high) {
  const int64_t first = taps.table->first[low], last = taps.table->first[high];
  if (taps.layout.is_down)
    return (last / kGroup - first / kGroup + taps.groups) * pixel_bytes * kWarpLanes <=
           kFilteredWords;
  constexpr int kMisalignment = 15, kWordAfter = 4;
  return kMisalignment + (last - first + taps.groups * kGroup) * pixel_bytes + kWordAfter <=
         kStagedBytes;
}

int most_outputs(const PackedTaps& taps, int pixel_bytes) {
  const int size = taps.table->size();
  int most = INT_MAX;
  for (int low = 0, end = 0; low < size; ++low) {
    end = std::max(end, low);
    while (end < size && fits(taps, pixel_bytes, low, end)) ++end;
    if (end == size) break;
    most = std::min(most, end - low);
  }
  return most;
}

PackedTaps measure(const std::shared_ptr<const graph::TapTable>& table, TapLayout layout) {
  PackedTaps taps{table, layout, (table->size() + 1) / 2 * 2, 0, table->shift};
  for (int i = 0; i < table->size(); ++i)
    taps.groups =
        std::max(taps.groups, (lead_of(*table, layout, i) + table->count[i] + kGroup - 1) / kGroup);
  const auto is_short = [](int32_t weight) { return weight == static_cast<int16_t>(weight); };
  if (layout.has_wide_weights ||
      std::all_of(table->fixed_weights.begin(), table->fixed_weights.end(), is_short))
    for (const int pixel_bytes : {1, 3, 4})
      taps.most_outputs[pixel_bytes] = most_outputs(taps, pixel_bytes);
  return taps;
}

void pack(const PackedTaps& taps, std::byte* to) {
  const graph::TapTable& table = *taps.table;
  std::memset(to, 0, bytes_of(taps));
  auto* const windows = reinterpret_cast<TapWindow*>(to);
  auto* const weights = reinterpret_cast<int16_t*>(windows + taps.entries);
  const int parts = parts_of(taps);
  for (int64_t i = 0; i < table.size(); ++i) {
    windows[i] = {table.first[i], table.first[i] + table.count[i]};
    for (int j = 0, place = lead_of(table, taps.layout, i); j < table.count[i]; ++j, ++place) {
      const int32_t weight = table.fixed_weights[i * table.stride + j];
      int16_t* const low =
          weights + (place / kGroup * int64_t{taps.entries} + i) * parts * kGroup + place % kGroup;
      *low = static_cast<int16_t>(weight);
      if (parts == 2) low[kGroup] = static_cast<int16_t>((weight - *low) >> 16);
    }
  }
}

}  // namespace

std::shared_ptr<KeptTaps> KeptTaps::of(Device device) {
  static auto& by_device = *new std::map<Device, std::shared_ptr<KeptTaps>>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::shared_ptr<KeptTaps>& kept = by_device[device];
  if (!kept || kept->bytes_ > kMostKeptBytes) kept = std::make_shared<KeptTaps>(device);
  return kept;
}

KeptTaps::~KeptTaps() {
  for (const Tensor& block : blocks_) pyflame_vision::cuda::counters.bytes_cached -= block.numel();
}

const PackedTaps& KeptTaps::find(const std::shared_ptr<const graph::TapTable>& table,
                                 TapLayout layout) {
  const uintptr_t key = reinterpret_cast<uintptr_t>(table.get()) + (layout.is_down ? 2 : 0) +
                        (layout.has_wide_weights ? 1 : 0);
  const std::lock_guard lock(mutex_);
  if (const auto found = tables_.find(key); found != tables_.end()) return found->second;
  PackedTaps& taps = tables_.emplace(key, measure(table, layout)).first->second;
  not_uploaded_.push_back(&taps);
  bytes_ += bytes_of(taps);
  return taps;
}

// All go on one stream of their own, so the last ends after the others, and none waits for a user.
Tensor KeptTaps::upload() {
  using namespace pyflame_vision::cuda;
  std::unique_lock lock(mutex_);
  while (!not_uploaded_.empty()) {
    const std::vector<PackedTaps*> tables = not_uploaded_;
    // A full GPU makes this wait for other threads, which may be waiting for the lock.
    lock.unlock();
    const StreamGuard stream(gpu(device_).for_tables);
    Staging staging(device_);
    std::vector<int64_t> offsets;
    for (const PackedTaps* taps : tables) {
      offsets.push_back(staging.reserve(bytes_of(*taps)));
      pack(*taps, staging.at(offsets.back()));
    }
    const Tensor block = empty_on(device_, {static_cast<int64_t>(staging.size())}, DType::uint8);
    lock.lock();
    Work work(device_);
    const Address address = work.use(block);
    work.upload(staging, address);
    for (size_t i = 0; i < tables.size(); ++i)
      if (tables[i]->address == 0) tables[i]->address = address + offsets[i];
    std::erase_if(not_uploaded_, [](const PackedTaps* taps) { return taps->address != 0; });
    blocks_.push_back(block);
    counters.bytes_cached += block.numel();
  }
  return blocks_.back();
}

}  // namespace pyflame_vision::backends::cuda
