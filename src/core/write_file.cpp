#include "pyflame_vision/core/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <random>

#include "core/descriptor.h"
#include "pyflame_vision/core/durable.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision {
namespace {

struct Content {
  const Tensor& bytes;
  bool durable;
};

// These return the error number, or 0.
int flush(int file) {
#ifdef F_FULLFSYNC
  // On macOS, fsync leaves the bytes in the drive's cache. Not every file system offers this.
  if (fcntl(file, F_FULLFSYNC) == 0) return 0;
#endif
  // EINVAL comes from what has no disk behind it, and from folders on some network file systems.
  return fsync(file) == 0 || errno == EINVAL ? 0 : errno;
}

int write_all(int file, const Content& content) {
  const Tensor& bytes = content.bytes;
  int error = 0;
  for (int64_t done = 0; error == 0 && done < bytes.numel();) {
    const size_t wanted = std::min<size_t>(bytes.numel() - done, kMostBytesInCall);
    const ssize_t count = write(file, bytes.bytes() + done, wanted);
    if (count > 0)
      done += count;
    else if (count == 0 || errno != EINTR)
      error = count == 0 ? EIO : errno;
  }
  return error == 0 && content.durable ? flush(file) : error;
}

// A network file system may report a full disk only on closing.
int close_after(int file, int error) { return close(file) != 0 && error == 0 ? errno : error; }

int flush_path(const std::filesystem::path& path, int (*how)(int) = flush) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  // A folder that we may write to but not read cannot be flushed.
  if (file < 0) return errno == EACCES ? 0 : errno;
  return close_after(file, how(file));
}

int write_through(const std::string& path, const Content& content) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  return file < 0 ? errno : close_after(file, write_all(file, content));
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

#ifdef O_TMPFILE
// The file gets its name only once it is whole, so a process that is killed leaves nothing behind.
// Gives nothing where the system cannot do that.
std::optional<int> write_unnamed(const std::filesystem::path& draft, const Content& content,
                                 mode_t permissions) {
  const std::filesystem::path folder = draft.parent_path() / ".";
  const int file = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, permissions);
  if (file < 0) return std::nullopt;
  const int error = write_all(file, content);
  const std::string handle = concat("/proc/self/fd/", file);
  if (error != 0 ||
      linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0)
    return close_after(file, error);
  close(file);
  return std::nullopt;
}
#endif

int write_new(const std::filesystem::path& draft, const Content& content, mode_t permissions) {
#ifdef O_TMPFILE
  if (const std::optional<int> error = write_unnamed(draft, content, permissions)) return *error;
#endif
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  return file < 0 ? errno : close_after(file, write_all(file, content));
}

// The draft lies beside the target, since only a rename within one file system is atomic. Its dot
// hides it from a dataset that scans the folder meanwhile.
int write_and_rename(const std::filesystem::path& target, const Content& content,
                     const struct stat* replaced) {
  if (replaced != nullptr && faccessat(AT_FDCWD, target.c_str(), W_OK, AT_EACCESS) != 0)
    return errno;
  std::random_device random;
  const std::filesystem::path draft =
      target.parent_path() / concat('.', std::hex, random(), random(), ".part");
  const mode_t permissions = replaced != nullptr ? replaced->st_mode & 0777 : 0666;
  int error = write_new(draft, content, permissions);
  // The umask is for new files only.
  if (error == 0 && replaced != nullptr) chmod(draft.c_str(), permissions);
  if (error == 0 && rename(draft.c_str(), target.c_str()) != 0) error = errno;
  if (error != 0) unlink(draft.c_str());
  return error == 0 && content.durable ? flush_path(target.parent_path() / ".") : error;
}

void write_checked(const std::string& path, const Content& content) {
  const Tensor& bytes = content.bytes;
  if (bytes.dtype() != DType::uint8 || bytes.ndim() != 1)
    fail<TypeError>("write_file", "the data for ", path, " must be a 1-D uint8 tensor, got ",
                    bytes.shape(), ' ', bytes.dtype());
  limits().max_path_length.check("write_file", "the length of the path", std::ssize(path));
  if (path.find('\0') != std::string::npos)
    fail("write_file", "the path '", path.c_str(), "...' holds a null byte");
  if (!bytes.is_contiguous()) return write_checked(path, {bytes.clone(), content.durable});

  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) throw FileError(errno, path);
  const int error = exists && !S_ISREG(status.st_mode)
                        ? write_through(path, content)
                        : write_and_rename(behind_links(path), content, exists ? &status : nullptr);
  if (error != 0) throw FileError(error, path);
}

}  // namespace

void write_file(const std::string& path, const Tensor& bytes) {
  write_checked(path, {.bytes = bytes, .durable = false});
}

void write_file_durably(const std::string& path, const Tensor& bytes) {
  write_checked(path, {.bytes = bytes, .durable = true});
}

void sync_files(const std::vector<std::string>& paths) {
#ifdef __linux__
  constexpr size_t kMostOneByOne = 16;
  if (paths.size() > kMostOneByOne) {
    const int error = flush_path(paths[0], [](int file) { return syncfs(file) == 0 ? 0 : errno; });
    if (error != 0) throw FileError(error, paths[0]);
    return;
  }
#endif
  for (const std::string& path : paths)
    if (const int error = flush_path(path); error != 0) throw FileError(error, path);
}

}  // namespace pyflame_vision
