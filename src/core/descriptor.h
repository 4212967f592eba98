#pragma once

#include <fcntl.h>

#include <span>
#include <string>

#include "pyflame_vision/core/file.h"

namespace pyflame_vision {

/// macOS refuses to read or write 2 GiB in one call.
inline constexpr size_t kMostBytesInCall = size_t{1} << 30;

/// An open regular file. Threads, and the children of a fork, may share one: it has no position.
class Descriptor {
 public:
  explicit Descriptor(std::string path, int flags = O_RDONLY);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }
  const std::string& path() const { return path_; }
  FileStamp stamp() const;

  /// Returns how many bytes came: fewer than asked only at the end of the file.
  size_t read_at(int64_t offset, std::span<std::byte> into) const;
  void write_at(int64_t offset, std::span<const std::byte> bytes) const;

 private:
  std::string path_;
  int number_;
};

}  // namespace pyflame_vision
