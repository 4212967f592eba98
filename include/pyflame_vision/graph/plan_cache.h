#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace pyflame_vision::graph {

/// Names a cached table by the values that it is built from.
class CacheKey {
 public:
  explicit CacheKey(std::string kind) : bytes_(std::move(kind)) {}

  template <class... Values>
  CacheKey& add(const Values&... values) {
    (add_one(values), ...);
    return *this;
  }
  const std::string& bytes() const { return bytes_; }

 private:
  template <class T>
  requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void add_one(T value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T)); }

  template <class T>
  void add_one(const std::vector<T>& values) {
    add_one(values.size());
    for (const T& value : values) add_one(value);
  }

  std::string bytes_;
};

struct PlanCacheInfo {
  int64_t hits = 0;
  int64_t misses = 0;
  int64_t entries = 0;
  int64_t bytes = 0;
};

/// The costly parts of plans (tap tables and folded look-up tables), shared by all threads and back
/// ends. They are cached apart from the plan, so a new random crop still finds its tables.
/// The least recently used go when the cache passes 16 MB.
class PlanCache {
 public:
  /// `build()` gives a T, which has `bytes()`. It runs with no lock held.
  template <class T, class Build>
  static std::shared_ptr<const T> get(const CacheKey& key, Build&& build) {
    if (auto found = find(key)) return std::static_pointer_cast<const T>(std::move(found));
    auto built = std::make_shared<const T>(build());
    insert(key, built, built->bytes());
    return built;
  }

  static PlanCacheInfo info();
  static void clear();

 private:
  static std::shared_ptr<const void> find(const CacheKey& key);
  static void insert(const CacheKey& key, std::shared_ptr<const void> value, size_t bytes);
};

}  // namespace pyflame_vision::graph
