#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pyflame_vision/data/reader.h"
#include "pyflame_vision/io/file.h"

namespace pyflame_vision::data {

/// A tar file in WebDataset's form. Members whose names agree up to the first dot after the last
/// slash are one sample, and the rest of a name is its extension. Litter (see folder.h) is
/// skipped, and dots that start a name do not count.
struct Shard {
  struct Stretch {
    int64_t offset = 0;
    int64_t size = 0;
  };
  struct Sample {
    /// The name of its image.
    std::string name;
    Stretch image;
    Stretch target;
  };

  io::FileRange image(int64_t sample) const;
  io::FileRange target(int64_t sample) const;
  /// These two also serve a shard in memory.
  Input input(int64_t sample) const;
  Tensor read_target(int64_t sample) const;

  std::string path;
  /// The `FileStamp::version` that was indexed.
  uint64_t version = 0;
  std::vector<Sample> samples;
  /// The members that belong to no sample.
  std::vector<std::string> left_out = {};
  /// All of a shard that is in memory, as 1-D uint8. `path` is then only its name.
  std::optional<Tensor> bytes = {};
};

/// Reads the headers. Each sample must have a member with one of `image_extensions` (the earlier in
/// the list wins) and, if it is given, one with `target_extension`. Case does not matter.
Shard index_shard(const std::string& path, const std::vector<std::string>& image_extensions,
                  const std::optional<std::string>& target_extension);
/// The same for a tar file in memory, which the result shares.
Shard index_shard(const io::EncodedBytes& tar, const std::vector<std::string>& image_extensions,
                  const std::optional<std::string>& target_extension);

}  // namespace pyflame_vision::data
