#include "pyflame_vision/graph/plan_cache.h"

#include <list>
#include <string_view>
#include <unordered_map>

#include "core/fork_safe_mutex.h"

namespace pyflame_vision::graph {
namespace {

constexpr int64_t kCapacity = int64_t{16} << 20;
constexpr int64_t kBytesPerEntry = 256;

struct Entry {
  std::string key;
  std::shared_ptr<const void> value;
  int64_t bytes;
};

struct Store {
  std::list<Entry> by_recency;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key;
  PlanCacheInfo info;
};

// Never destroyed: other threads may still plan while the process exits.
Store* const store = new Store;

}  // namespace

std::shared_ptr<const void> PlanCache::find(const CacheKey& key) {
  const auto lock = ForkSafeMutex<Store>::lock();
  const auto found = store->by_key.find(key.bytes());
  if (found == store->by_key.end()) {
    ++store->info.misses;
    return nullptr;
  }
  ++store->info.hits;
  store->by_recency.splice(store->by_recency.begin(), store->by_recency, found->second);
  return found->second->value;
}

void PlanCache::insert(const CacheKey& key, std::shared_ptr<const void> value, size_t bytes) {
  const auto lock = ForkSafeMutex<Store>::lock();
  if (store->by_key.contains(key.bytes())) return;
  auto& entries = store->by_recency;
  entries.push_front({key.bytes(), std::move(value),
                      static_cast<int64_t>(bytes + key.bytes().size()) + kBytesPerEntry});
  store->by_key.emplace(entries.front().key, entries.begin());
  store->info.bytes += entries.front().bytes;
  while (store->info.bytes > kCapacity) {
    store->info.bytes -= entries.back().bytes;
    store->by_key.erase(entries.back().key);
    entries.pop_back();
  }
  store->info.entries = std::ssize(entries);
}

PlanCacheInfo PlanCache::info() {
  const auto lock = ForkSafeMutex<Store>::lock();
  return store->info;
}

void PlanCache::clear() {
  const auto lock = ForkSafeMutex<Store>::lock();
  *store = Store{};
}

}  // namespace pyflame_vision::graph
