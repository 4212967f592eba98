#include "pyflame_vision/data/decoded_cache.h"

#include <atomic>
#include <unordered_map>

#include "core/fork_safe_mutex.h"
#include "data/cache_files.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::data {
namespace {

using TableTurn = ForkSafeMutex<DecodedCache>;

/// What this process knows of one pair of files. Its methods need the TableTurn.
class CacheTable {
 public:
  struct Entry {
    CacheRecord record;
    /// After a power cut, a record may have reached the disk before its pixels.
    bool verified = false;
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

  /// Earlier mappings live on for as long as their images do.
  std::shared_ptr<void> mapping_of(int64_t file_size) {
    if (file_size > mapped_) {
      const int64_t length = std::max<int64_t>(2 * file_size, 1 << 26);
      mapping_ = files.map(length);
      mapped_ = length;
    }
    return mapping_;
  }

  const CacheFiles files;

 private:
  void catch_up() {
    seen_ = files.read_records(seen_, [&](const CacheRecord& record) {
      entries_.insert_or_assign(record.key[0], Entry{record});
    });
  }

  std::unordered_map<uint64_t, Entry> entries_;
  int64_t seen_ = 0;
  std::shared_ptr<void> mapping_;
  int64_t mapped_ = 0;
};

std::optional<Tensor> look_up(CacheTable& table, const DecodedCache::Key& key) {
  auto turn = TableTurn::lock();
  const CacheTable::Entry* entry = table.find(key);
  if (entry == nullptr) return std::nullopt;
  const auto [record, verified] = *entry;
  const Dims shape{record.height, record.width, record.channels};
  // Reading a mapping past the end of its file would kill the process.
  const int64_t file_size = table.files.pixel_bytes();
  if (std::min<int64_t>({record.height, record.width, record.channels}) < 1 || record.offset < 0 ||
      shape.product() > file_size - record.offset) {
    table.forget(key);
    return std::nullopt;
  }
  const std::shared_ptr<void> mapping = table.mapping_of(file_size);
  turn.unlock();

  std::byte* start = static_cast<std::byte*>(mapping.get()) + record.offset;
  if (!verified) {
    const bool whole = checksum_of({start, start + record.bytes()}) == record.pixel_checksum;
    turn.lock();
    CacheTable::Entry* current = table.find(key);
    if (current != nullptr && current->record.offset == record.offset) {
      current->verified = whole;
      if (!whole) table.forget(key);
    }
    if (!whole) return std::nullopt;
  }
  return Tensor(start, DType::uint8, shape, Tensor::contiguous_strides(shape), mapping, true);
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
