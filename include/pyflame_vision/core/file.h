#pragma once

#include <cstdint>
#include <string>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision {

/// A regular file's bytes, as a 1-D uint8 tensor.
Tensor read_file(const std::string& path);

/// A stretch of a file, such as a member of an archive.
struct FileRange {
  std::string path;
  int64_t offset = 0;
  int64_t size = 0;
  /// The `FileStamp::version` of the file in which the stretch was found.
  uint64_t version = 0;
  /// What to call it in errors.
  std::string name;
};

/// Refuses a file that has changed since the range was found.
Tensor read_file(const FileRange& range);

/// Writes a 1-D uint8 tensor. The path gets the whole new file or keeps what it had. A link is
/// followed, a replaced file keeps its permissions, and a pipe or a device is written through.
void write_file(const std::string& path, const Tensor& bytes);

/// What tells one state of a file from another, without reading it.
struct FileStamp {
  int64_t size = 0;
  /// Nanoseconds since 1970. No program can set `changed`, the time of the inode's last change.
  int64_t modified = 0;
  int64_t changed = 0;

  /// The same for a copy that keeps the time of modification, as on another machine.
  uint64_t version() const;
};

FileStamp stamp_of(const std::string& path);

}  // namespace pyflame_vision
