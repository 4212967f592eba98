#pragma once

// The decoded cache on disk, format 1, in the machine's byte order. `pixels` holds images at
// multiples of 64 bytes. `index` holds a header and then one record per image. Both only grow,
// until they are emptied in place. Nothing is mapped: a file that is cut would kill its readers.

#include <cstdint>
#include <functional>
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

/// How far the index has been read.
struct IndexPlace {
  int64_t records = 0;
  uint64_t last_checksum = 0;
};

/// A second edit within one tick of the file system's clock would leave the stamp as it is.
bool has_settled(const FileStamp& stamp);

class CacheFiles {
 public:
  /// With `discard`, whatever the folder's cache held is dropped first.
  CacheFiles(const std::string& folder, bool discard);
  CacheFiles(const CacheFiles&) = delete;
  CacheFiles& operator=(const CacheFiles&) = delete;
  ~CacheFiles();

  int64_t total_bytes() const;
  bool has_room_for(int64_t bytes, int64_t max_bytes) const;

  /// Visits the whole records after `place`, and moves it past them.
  void read_records(IndexPlace& place, const std::function<void(const CacheRecord&)>& visit) const;
  /// False once the index has been emptied or replaced.
  bool still_leads_to(const IndexPlace& place) const;

  /// Does nothing if there is no room, or if another process keeps the lock.
  void append(const DecodedCache::Key& key, const Tensor& pixels, int64_t max_bytes) const;

  const Descriptor& pixels() const { return *pixels_; }

 private:
  bool open(const std::string& folder, bool discard);
  int64_t pixel_bytes() const { return pixels_->stamp().size; }
  void close();

  std::optional<Descriptor> index_;
  std::optional<Descriptor> pixels_;
};

}  // namespace pyflame_vision::data
