#include "core/descriptor.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision {
namespace {

const char* checked_path(const std::string& path) {
  limits().max_path_length.check("read_file", "the length of the path", std::ssize(path));
  if (path.find('\0') != std::string::npos)
    fail("read_file", "the path '", path.c_str(), "...' holds a null byte");
  return path.c_str();
}

FileStamp stamp_from(const struct stat& status, const std::string& path) {
  if (S_ISDIR(status.st_mode)) throw FileError(EISDIR, path);
  if (!S_ISREG(status.st_mode)) fail("read_file", path, " is not a regular file");
  const auto nanoseconds = [](const timespec& time) {
    return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
  };
#ifdef __APPLE__
  return {status.st_size, nanoseconds(status.st_mtimespec), nanoseconds(status.st_ctimespec)};
#else
  return {status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
#endif
}

}  // namespace

uint64_t FileStamp::version() const {
  return static_cast<uint64_t>(modified) * 0x9E3779B97F4A7C15 + static_cast<uint64_t>(size);
}

FileStamp stamp_of(const std::string& path) {
  struct stat status {};
  if (stat(checked_path(path), &status) != 0) throw FileError(errno, path);
  return stamp_from(status, path);
}

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
Descriptor::Descriptor(std::string path, int flags)
    : path_(std::move(path)),
      number_(open(checked_path(path_), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (number_ < 0) throw FileError(errno, path_);
}

Descriptor::~Descriptor() { close(number_); }

FileStamp Descriptor::stamp() const {
  struct stat status {};
  if (fstat(number_, &status) != 0) throw FileError(errno, path_);
  return stamp_from(status, path_);
}

size_t Descriptor::read_at(int64_t offset, std::span<std::byte> into) const {
  size_t filled = 0;
  while (filled < into.size()) {
    const size_t wanted = std::min(into.size() - filled, kMostBytesInCall);
    const ssize_t count = pread(number_, &into[filled], wanted, offset + filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw FileError(errno, path_);
    if (count > 0) filled += count;
  }
  return filled;
}

void Descriptor::write_at(int64_t offset, std::span<const std::byte> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const size_t wanted = std::min(bytes.size() - done, kMostBytesInCall);
    const ssize_t count = pwrite(number_, &bytes[done], wanted, offset + done);
    if (count < 0 && errno != EINTR) throw FileError(errno, path_);
    if (count > 0) done += count;
  }
}

}  // namespace pyflame_vision
