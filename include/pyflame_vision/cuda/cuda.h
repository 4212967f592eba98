#pragma once

// Tensors on NVIDIA GPUs. The driver and NVRTC are opened when they are first needed.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision {

/// Uninitialised, contiguous memory.
Tensor empty_on(Device device, const Dims& shape, DType dtype);

namespace cuda {

/// A missing driver or compiler, or a call of theirs that failed.
struct CudaError : Error {
  using Error::Error;
};

/// A `CUstream`. 0 and 1 are the legacy default stream, and 2 is the thread's own.
using Stream = uintptr_t;

/// Throws, saying what is missing, if the driver cannot be used.
int device_count();

/// Work goes on the stream of the thread's innermost guard, else on the one that the provider
/// names, else on the default stream. It first waits for whatever last used its tensors.
Stream current_stream(Device device);
void set_stream_provider(std::function<Stream(Device)> provider);

/// What a guard does, for callers that have no scopes. It returns the stream to put back.
std::optional<Stream> exchange_stream(std::optional<Stream> stream);

class StreamGuard {
 public:
  explicit StreamGuard(Stream stream);
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard();

 private:
  std::optional<Stream> outer_;
};

/// One that is not ordered with the default stream, for loading.
Stream side_stream(Device device);

/// `view` holds an address on `device`. Its owner lives until the last kernel that uses it has
/// ended. Each use waits for what is then on the `producer` stream, which waits for it in turn.
Tensor adopt(const Tensor& view, Device device, std::optional<Stream> producer = {});
Device device_of_address(const void* address);

/// Says that another library will use the memory, and makes its stream wait for our work. The
/// memory is used again only after what that stream and the default one hold when the last tensor
/// over it is dropped. The stream must exist until then.
void lend(const Tensor& tensor, Stream consumer);
/// The same, for a library that says when it is done, by dropping the result. Its stream need exist
/// only until then. With none, the current one is taken, and does not wait.
std::shared_ptr<void> start_loan(const Tensor& tensor, std::optional<Stream> consumer);
/// Keeps `object`, such as the owner of a stream, for as long as the tensor's memory.
void keep_with(const Tensor& tensor, const std::shared_ptr<void>& object);

/// Called when a GPU is full, so that another library can give up what it caches.
void set_memory_relief(std::function<void()> relieve);

/// Waits for all our work, and lets go of the memory that it held. Throws if some of it failed.
void synchronize();
/// Waits likewise, and then frees nothing any more. It is called when the process ends.
void shut_down();

/// Files to try as NVRTC, before the system's.
void add_compiler_candidates(const std::vector<std::string>& paths);

/// The cubin of a kernel's source for an architecture such as "sm_90". It needs NVRTC but no GPU,
/// and is cached on disk. Where NVRTC does not know the architecture, or is too new for the driver,
/// it is PTX for the driver to compile.
std::string compile(const std::string& source, const std::string& architecture);

/// The source of every kernel there is, by name.
std::vector<std::pair<std::string, std::string>> kernel_sources();

struct Statistics {
  int64_t compiled = 0;
  int64_t read_from_disk = 0;
  int64_t launches = 0;
  /// Allocated by us on all devices, and not yet freed. Cached resize weights do not count.
  int64_t bytes_in_use = 0;
};

Statistics statistics();

}  // namespace cuda
}  // namespace pyflame_vision
