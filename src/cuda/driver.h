#pragma once

// The part of the driver's API that we use. Handles are opaque, and every call returns a status.

#include <atomic>
#include <cstddef>

#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::cuda {

using Handle = void*;
using Address = uint64_t;

inline constexpr int kOutOfMemory = 2;
inline constexpr Stream kLegacyStream = 1;
inline constexpr Stream kPerThreadStream = 2;

// X(name, parameters...). Where a "_v2" exists, the bare name is an older ABI.
#define PYFLAME_VISION_DRIVER_FUNCTIONS(X)                                                        \
  X(cuInit, unsigned)                                                                             \
  X(cuGetErrorString, int, const char**)                                                          \
  X(cuDeviceGetCount, int*)                                                                       \
  X(cuDeviceGet, int*, int)                                                                       \
  X(cuDeviceGetAttribute, int*, int, int)                                                         \
  X(cuDevicePrimaryCtxRetain, Handle*, int)                                                       \
  X(cuMemPoolCreate, Handle*, const void*)                                                        \
  X(cuMemPoolSetAttribute, Handle, int, void*)                                                    \
  X(cuCtxPushCurrent_v2, Handle)                                                                  \
  X(cuCtxPopCurrent_v2, Handle*)                                                                  \
  X(cuThreadExchangeStreamCaptureMode, int*)                                                      \
  X(cuPointerGetAttribute, void*, int, Address)                                                   \
  X(cuMemAlloc_v2, Address*, size_t)                                                              \
  X(cuMemFree_v2, Address)                                                                        \
  X(cuMemAllocFromPoolAsync, Address*, size_t, Handle, Stream)                                    \
  X(cuMemFreeAsync, Address, Stream)                                                              \
  X(cuMemHostAlloc, void**, size_t, unsigned)                                                     \
  X(cuMemFreeHost, void*)                                                                         \
  X(cuMemcpyHtoDAsync_v2, Address, const void*, size_t, Stream)                                   \
  X(cuMemcpyDtoHAsync_v2, void*, Address, size_t, Stream)                                         \
  X(cuMemcpyDtoDAsync_v2, Address, Address, size_t, Stream)                                       \
  X(cuStreamIsCapturing, Stream, int*)                                                            \
  X(cuStreamCreate, Stream*, unsigned)                                                            \
  X(cuStreamSynchronize, Stream)                                                                  \
  X(cuStreamWaitEvent, Stream, Handle, unsigned)                                                  \
  X(cuEventCreate, Handle*, unsigned)                                                             \
  X(cuEventRecord, Handle, Stream)                                                                \
  X(cuEventSynchronize, Handle)                                                                   \
  X(cuEventDestroy_v2, Handle)                                                                    \
  X(cuModuleLoadData, Handle*, const void*)                                                       \
  X(cuModuleGetFunction, Handle*, Handle, const char*)                                            \
  X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    Stream, void**, void**)

struct Driver {
#define PYFLAME_VISION_DECLARE(name, ...) int (*name)(__VA_ARGS__);  // NOLINT: a declaration
  PYFLAME_VISION_DRIVER_FUNCTIONS(PYFLAME_VISION_DECLARE)
#undef PYFLAME_VISION_DECLARE
};

/// libcuda.so.1, or the library that $PYFLAME_VISION_CUDA_DRIVER names. Throws if there is none.
const Driver& driver();

/// The newest CUDA that the driver runs, or 0 without one. It does not start the driver.
int driver_major_version();

/// Whether this is a fork of the process that opened the driver. CUDA does not survive that.
bool is_forked();

/// `what` completes "cannot ...".
void check(int status, const char* what);

struct Gpu {
  /// The primary one, which torch and CuPy use too.
  Handle context;
  std::string architecture;
  /// Our own, so that its settings are no other library's. Null where the device has no pools.
  Handle pool;
  /// None is ordered with the default stream.
  Stream for_loading;
  Stream for_tables;
  Stream for_freeing;
};

const Gpu& gpu(Device device);

/// Makes a device's context current, and then gives the thread its own back. Meanwhile the thread
/// may wait and allocate without breaking a graph that is being captured on some stream.
class OnDevice {
 public:
  explicit OnDevice(Device device);
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();

 private:
  int capture_mode_;
};

struct Counters {
  std::atomic<int64_t> compiled;
  std::atomic<int64_t> read_from_disk;
  std::atomic<int64_t> launches;
  std::atomic<int64_t> bytes_in_use;
  /// The part of that which no tensor or launch needs.
  std::atomic<int64_t> bytes_cached;
};

inline Counters counters{};

}  // namespace pyflame_vision::cuda
