#include "pyflame_vision/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::io {
namespace {

class Descriptor {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  explicit Descriptor(const std::string& path)
      : number_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (number_ < 0) throw FileError(errno, path);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int get() const { return number_; }

 private:
  int number_;
};

}  // namespace

// Read, not mapped: a mapped file that shrinks kills the process.
Tensor read_file(const std::string& path) {
  limits().max_path_length.check("read_file", "the length of the path", std::ssize(path));
  if (path.find('\0') != std::string::npos)
    fail("read_file", "the path '", path.c_str(), "...' holds a null byte");
  const Descriptor file(path);
  struct stat status {};
  if (fstat(file.get(), &status) != 0) throw FileError(errno, path);
  if (S_ISDIR(status.st_mode)) throw FileError(EISDIR, path);
  if (!S_ISREG(status.st_mode)) fail("read_file", path, " is not a regular file");
  limits().max_file_size.check("read_file", "the size of " + path, status.st_size);

  const Tensor bytes = Tensor::empty({status.st_size}, DType::uint8);
  int64_t filled = 0;
  while (filled < status.st_size) {
    const ssize_t count = read(file.get(), bytes.bytes() + filled, status.st_size - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw FileError(errno, path);
    if (count > 0) filled += count;
  }
  return bytes.narrow(0, 0, filled);
}

}  // namespace pyflame_vision::io
