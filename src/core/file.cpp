#include "pyflame_vision/core/file.h"

#include "core/descriptor.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/time_spent.h"

namespace pyflame_vision {
namespace {

// Read, not mapped: a mapped file that shrinks kills the process.
Tensor read_up_to(const Descriptor& file, int64_t offset, int64_t size, const std::string& name) {
  limits().max_file_size.check("read_file", "the size of " + name, size);
  const Tensor bytes = Tensor::empty({size}, DType::uint8);
  const size_t filled = file.read_at(offset, {bytes.bytes(), static_cast<size_t>(size)});
  return bytes.narrow(0, 0, static_cast<int64_t>(filled));
}

}  // namespace

Tensor read_file(const std::string& path) {
  const Stopwatch stopwatch(time_spent().reading);
  const Descriptor file(path);
  return read_up_to(file, 0, file.stamp().size, path);
}

Tensor read_file(const FileRange& range) {
  const Stopwatch stopwatch(time_spent().reading);
  const Descriptor file(range.path);
  Tensor bytes = read_up_to(file, range.offset, range.size, range.name);
  if (file.stamp().version() != range.version || bytes.numel() != range.size)
    fail("read_file", range.name, ": the archive has changed since it was indexed");
  return bytes;
}

}  // namespace pyflame_vision
