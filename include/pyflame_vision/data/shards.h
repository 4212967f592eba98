#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pyflame_vision/io/file.h"

namespace pyflame_vision::data {

/// A tar file in WebDataset's form. Members whose names agree up to the first dot after the last
/// slash are one sample, and the rest of a name is its extension. Dot-names are skipped.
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

  std::string path;
  /// The `FileStamp::version` that was indexed.
  uint64_t version = 0;
  std::vector<Sample> samples;
};

/// Reads the headers. Each sample must have a member with one of `image_extensions` (the earlier in
/// the list wins) and, if it is given, one with `target_extension`. Case does not matter.
Shard index_shard(const std::string& path, const std::vector<std::string>& image_extensions,
                  const std::optional<std::string>& target_extension);

}  // namespace pyflame_vision::data
