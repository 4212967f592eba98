#include "pyflame_vision/data/decoded_cache.h"

#include <atomic>
#include <unordered_map>

#include "core/fork_safe_mutex.h"
#include "data/cache_files.h"
#include "data/cached_image.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::data {
namespace {

using TableTurn = ForkSafeMutex<DecodedCache>;

/// What this process knows of one pair of files. Its methods need the TableTurn.
class CacheTable {
 public:
  struct Entry {
    CacheRecord record;
    /// The pixel file's time of change when these pixels matched their checksum.
    std::optional<int64_t> verified_at = {};
  };

  CacheTable(const std::string& folder, bool discard) : files(folder, discard) {}

  Entry* find(const DecodedCache::Key& key) {
    if (!entries_.contains(key[0])) catch_up();
    const auto found = entries_.find(key[0]);
    return found != entries_.end() && found->second.record.key == key ? &found->second : nullptr;
  }

  void forget(const DecodedCache::Key& key) { entries_.erase(key[0]); }

  int64_t count() {
    catch_up();
    return std::ssize(entries_);
  }

  const CacheFiles files;

 private:
  void catch_up() {
    if (!files.still_leads_to(seen_)) {
      entries_.clear();
      seen_ = {};
    }
    files.read_records(seen_, [&](const CacheRecord& record) {
      entries_.insert_or_assign(record.key[0], Entry{record});
    });
  }

  std::unordered_map<uint64_t, Entry> entries_;
  IndexPlace seen_;
};

std::span<std::byte> bytes_of(const Tensor& pixels) {
  return {pixels.bytes(), static_cast<size_t>(pixels.numel())};
}

std::optional<Tensor> read_pixels(const Descriptor& file, int64_t file_size,
                                  const CacheRecord& record) {
  const Dims shape{record.height, record.width, record.channels};
  if (std::min<int64_t>({record.height, record.width, record.channels}) < 1 || record.offset < 0 ||
      shape.product() > file_size - record.offset)
    return std::nullopt;
  Tensor pixels = Tensor::empty(shape, DType::uint8);
  if (file.read_at(record.offset, bytes_of(pixels)) != bytes_of(pixels).size()) return std::nullopt;
  return pixels;
}

std::optional<Tensor> look_up(CacheTable& table, const DecodedCache::Key& key) {
  auto turn = TableTurn::lock();
  const CacheTable::Entry* entry = table.find(key);
  if (entry == nullptr) return std::nullopt;
  const CacheRecord record = entry->record;
  turn.unlock();

  const Descriptor& file = table.files.pixels();
  const FileStamp before = file.stamp();
  const bool was_settled = has_settled(before);
  std::optional<Tensor> pixels = read_pixels(file, before.size, record);
  // A power cut can lose pixels, and whoever cuts or replaces the file can put others there.
  if (pixels && checksum_of(bytes_of(*pixels)) != record.pixel_checksum) pixels.reset();

  turn.lock();
  CacheTable::Entry* current = table.find(key);
  if (current == nullptr || current->record.checksum != record.checksum) return pixels;
  if (!pixels)
    table.forget(key);
  else if (was_settled)
    current->verified_at = before.changed;
  return pixels;
}

}  // namespace

struct DecodedCache::State {
  std::string folder;
  int64_t max_bytes;
  std::shared_ptr<CacheTable> current;
  std::atomic<int64_t> hits = 0;
  std::atomic<int64_t> misses = 0;
  std::atomic<bool> disk_refused = false;

  std::shared_ptr<CacheTable> table() const {
    const auto turn = TableTurn::lock();
    return current;
  }
};

DecodedCache::DecodedCache(std::string folder, int64_t max_bytes) {
  if (max_bytes < 1) fail("DecodedCache", "max_bytes must be positive, got ", max_bytes);
  auto table = std::make_shared<CacheTable>(folder, /*discard=*/false);
  state_.reset(new State{std::move(folder), max_bytes, std::move(table)});
}

DecodedCache::~DecodedCache() = default;

std::optional<Tensor> DecodedCache::find(const Key& key) {
  std::optional<Tensor> pixels = look_up(*state_->table(), key);
  ++(pixels ? state_->hits : state_->misses);
  return pixels;
}

std::shared_ptr<const graph::EncodedImage> DecodedCache::open_verified(const Key& key,
                                                                       Decode decode_again) {
  const std::shared_ptr<CacheTable> table = state_->table();
  const Descriptor& file = table->files.pixels();
  const int64_t changed = file.stamp().changed;
  const auto turn = TableTurn::lock();
  const CacheTable::Entry* entry = table->find(key);
  if (entry == nullptr || entry->verified_at != changed) return nullptr;
  ++state_->hits;
  return cached_image({table, &file}, entry->record, changed, std::move(decode_again));
}

bool DecodedCache::contains(const Key& key) {
  const std::shared_ptr<CacheTable> table = state_->table();
  const auto turn = TableTurn::lock();
  return table->find(key) != nullptr;
}

bool DecodedCache::has_room_for(int64_t bytes) {
  return !state_->disk_refused && state_->table()->files.has_room_for(bytes, state_->max_bytes);
}

void DecodedCache::store(const Key& key, const Tensor& pixels) {
  PYFLAME_VISION_ASSERT(pixels.dtype() == DType::uint8 && pixels.ndim() == 3 &&
                        pixels.is_contiguous());
  try {
    state_->table()->files.append(key, pixels, state_->max_bytes);
  } catch (const FileError&) {
    state_->disk_refused = true;
  }
}

DecodedCache::Info DecodedCache::info() {
  const auto table = state_->table();
  const auto turn = TableTurn::lock();
  return {state_->hits, state_->misses, table->count(), table->files.total_bytes()};
}

void DecodedCache::clear() {
  auto table = std::make_shared<CacheTable>(state_->folder, /*discard=*/true);
  const auto turn = TableTurn::lock();
  state_->current.swap(table);
  state_->disk_refused = false;
}

}  // namespace pyflame_vision::data
