#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "pyflame_vision/core/tensor.h"
#include "pyflame_vision/graph/source.h"

namespace pyflame_vision::data {

/// Decoded images in a folder, which any number of threads and processes may use at once.
///
/// Nothing is evicted: an epoch visits each image once, so keeping the first to come hits as often
/// as any policy can. A damaged entry, a full disk or a busy lock only costs a decode.
class DecodedCache {
 public:
  /// A hash of all that decides an image's pixels.
  using Key = std::array<uint64_t, 2>;
  static Key key_of(std::string_view identity);

  struct Info {
    /// Of this object.
    int64_t hits = 0;
    int64_t misses = 0;
    /// Of the folder.
    int64_t entries = 0;
    int64_t bytes = 0;
  };

  /// Makes the folder if need be. This object never grows its files beyond `max_bytes` in all.
  DecodedCache(std::string folder, int64_t max_bytes);
  DecodedCache(const DecodedCache&) = delete;
  DecodedCache& operator=(const DecodedCache&) = delete;
  ~DecodedCache();

  /// A uint8 [H, W, C] copy of the stored pixels.
  std::optional<Tensor> find(const Key& key);
  /// The same as an image of which only the needed part is read, if the entry has been found whole
  /// since the cache last changed; else null. `decode_again` gives contiguous [H, W, C] pixels.
  using Decode = std::function<Tensor()>;
  std::shared_ptr<const graph::EncodedImage> open_verified(const Key& key, Decode decode_again);
  bool contains(const Key& key);
  bool has_room_for(int64_t bytes);
  /// `pixels` is contiguous uint8 [H, W, C].
  void store(const Key& key, const Tensor& pixels);

  Info info();
  /// Starts afresh, for all users of the folder.
  void clear();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pyflame_vision::data
