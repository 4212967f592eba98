#include "pyflame_vision/io/write.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <random>

#include "pyflame_vision/core/limits.h"

namespace pyflame_vision::io {
namespace {

// Returns the error number, or 0. A network file system may report a full disk only on closing.
int write_and_close(int file, const Tensor& bytes) {
  int error = 0;
  for (int64_t done = 0; error == 0 && done < bytes.numel();) {
    const ssize_t count = write(file, bytes.bytes() + done, bytes.numel() - done);
    if (count > 0)
      done += count;
    else if (count == 0 || errno != EINTR)
      error = count == 0 ? EIO : errno;
  }
  return close(file) != 0 && error == 0 ? errno : error;
}

int write_through(const std::string& path, const Tensor& bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  return file < 0 ? errno : write_and_close(file, bytes);
}

// The last link may point to a file that does not exist yet.
std::filesystem::path behind_links(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks; ++i) {
    std::error_code not_a_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

// The draft lies beside the target, since only a rename within one file system is atomic. Its dot
// hides it from a dataset that scans the folder meanwhile.
int write_and_rename(const std::filesystem::path& target, const Tensor& bytes,
                     const struct stat* replaced) {
  if (replaced != nullptr && faccessat(AT_FDCWD, target.c_str(), W_OK, AT_EACCESS) != 0)
    return errno;
  std::random_device random;
  const std::filesystem::path draft =
      target.parent_path() / concat('.', std::hex, random(), random(), ".part");
  const mode_t permissions = replaced != nullptr ? replaced->st_mode & 0777 : 0666;
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  if (file < 0) return errno;
  if (replaced != nullptr) fchmod(file, permissions);  // The umask is for new files only.
  int error = write_and_close(file, bytes);
  if (error == 0 && rename(draft.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) unlink(draft.c_str());
  return error;
}

}  // namespace

void write_file(const std::string& path, const Tensor& bytes) {
  if (bytes.dtype() != DType::uint8 || bytes.ndim() != 1)
    fail<TypeError>("write_file", "the data for ", path, " must be a 1-D uint8 tensor, got ",
                    bytes.shape(), ' ', bytes.dtype());
  limits().max_path_length.check("write_file", "the length of the path", std::ssize(path));
  if (path.find('\0') != std::string::npos)
    fail("write_file", "the path '", path.c_str(), "...' holds a null byte");
  if (!bytes.is_contiguous()) return write_file(path, bytes.clone());

  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) throw FileError(errno, path);
  const int error = exists && !S_ISREG(status.st_mode)
                        ? write_through(path, bytes)
                        : write_and_rename(behind_links(path), bytes, exists ? &status : nullptr);
  if (error != 0) throw FileError(error, path);
}

void write_image(const Tensor& image, const std::string& path, ImageFormat format, int quality) {
  write_file(path, encode_image(image, format, quality));
}

}  // namespace pyflame_vision::io
