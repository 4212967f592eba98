#pragma once

// The decoded cache on disk, format 1, in the machine's byte order. `pixels` holds images at
// multiples of 64 bytes. `index` holds a header and then one record per image. Both only grow.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/descriptor.h"
#include "pyflame_vision/data/decoded_cache.h"

namespace pyflame_vision::data {

uint64_t checksum_of(std::span<const std::byte> bytes);

struct CacheRecord {
  DecodedCache::Key key{};
  int64_t offset = 0;
  int32_t height = 0;
  int32_t width = 0;
  int64_t channels = 0;
  uint64_t pixel_checksum = 0;
  /// Of the fields above.
  uint64_t checksum = 0;

  int64_t bytes() const { return int64_t{height} * width * channels; }
};

class CacheFiles {
 public:
  /// With `discard`, whatever the folder's cache held is dropped first.
  CacheFiles(const std::string& folder, bool discard);
  CacheFiles(const CacheFiles&) = delete;
  CacheFiles& operator=(const CacheFiles&) = delete;
  ~CacheFiles();

  int64_t total_bytes() const;
  bool has_room_for(int64_t bytes, int64_t max_bytes) const;

  /// Visits the whole records after the first `skip`, and returns the `skip` for the next call.
  int64_t read_records(int64_t skip, const std::function<void(const CacheRecord&)>& visit) const;

  /// Does nothing if there is no room, or if another process keeps the lock.
  void append(const DecodedCache::Key& key, const Tensor& pixels, int64_t max_bytes) const;

  int64_t pixel_bytes() const { return pixels_->stamp().size; }
  /// The pixel file from its start. `length` may pass its end, to leave it room to grow.
  std::shared_ptr<void> map(int64_t length) const;

 private:
  bool open(const std::string& folder, bool discard);
  void close();

  std::optional<Descriptor> index_;
  std::optional<Descriptor> pixels_;
};

}  // namespace pyflame_vision::data
