#include "cuda/driver.h"

#include <pthread.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "cuda/library.h"

namespace pyflame_vision::cuda {
namespace {

constexpr int kRelaxedCapture = 2;

std::atomic<bool> forked = false;

const char* text_of(const Driver& api, int status) {
  const char* text = nullptr;
  return api.cuGetErrorString(status, &text) == 0 && text != nullptr ? text : "unknown error";
}

void* open_driver_library() {
  const char* named = std::getenv("PYFLAME_VISION_CUDA_DRIVER");
  return dlopen(named != nullptr ? named : "libcuda.so.1", RTLD_NOW);
}

Driver open_driver() {
  void* library = open_driver_library();
  if (library == nullptr)
    fail<CudaError>("cuda", "NVIDIA's driver is not installed, or not visible here: ", dlerror());
  Driver api{};
#define PYFLAME_VISION_RESOLVE(name, ...) resolve(library, #name, api.name);
  PYFLAME_VISION_DRIVER_FUNCTIONS(PYFLAME_VISION_RESOLVE)
#undef PYFLAME_VISION_RESOLVE
  if (const int status = api.cuInit(0); status != 0)
    fail<CudaError>("cuda", "the driver found no GPU that it can use: ", text_of(api, status));
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return api;
}

/// A `CUmemPoolProps` for memory on one device.
struct PoolProperties {
  int pinned = 1;
  int no_handles = 0;
  int on_a_device = 1;
  int device = 0;
  uint64_t zeros[9] = {};
};

Gpu open_gpu(Device device) {
  constexpr int kMajor = 75, kMinor = 76, kHasPools = 115, kNonBlocking = 1;
  if (device < 0 || device >= device_count())
    fail("cuda", "there is no cuda:", device, "; this machine has ", device_count(), " GPUs");
  const Driver& api = driver();
  Gpu opened{};
  int handle = 0, major = 0, minor = 0, has_pools = 0;
  check(api.cuDeviceGet(&handle, device), "open the device");
  check(api.cuDeviceGetAttribute(&major, kMajor, handle), "query the device");
  check(api.cuDeviceGetAttribute(&minor, kMinor, handle), "query the device");
  check(api.cuDeviceGetAttribute(&has_pools, kHasPools, handle), "query the device");
  opened.architecture = concat("sm_", major, minor);
  check(api.cuDevicePrimaryCtxRetain(&opened.context, handle), "open the device");

  check(api.cuCtxPushCurrent_v2(opened.context), "use the device");
  const PoolProperties properties{.device = device};
  int status = has_pools != 0 ? api.cuMemPoolCreate(&opened.pool, &properties) : 0;
  for (Stream* stream : {&opened.for_loading, &opened.for_tables, &opened.for_freeing})
    if (status == 0) status = api.cuStreamCreate(stream, kNonBlocking);
  Handle ours = nullptr;
  api.cuCtxPopCurrent_v2(&ours);
  check(status, "make a memory pool and streams");
  return opened;
}

}  // namespace

int driver_major_version() {
  void* library = open_driver_library();
  if (library == nullptr) return 0;
  int (*get_version)(int*) = nullptr;
  resolve(library, "cuDriverGetVersion", get_version);
  int version = 0;
  return get_version(&version) == 0 ? version / 1000 : 0;
}

bool is_forked() { return forked; }

const Driver& driver() {
  if (forked)
    fail<CudaError>(
        "cuda",
        "it was started before this process was forked; use threads, or the 'spawn' start method");
  static const Driver api = open_driver();
  return api;
}

void check(int status, const char* what) {
  if (status != 0) fail<CudaError>("cuda", "cannot ", what, ": ", text_of(driver(), status));
}

int device_count() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "count the devices");
  return count;
}

const Gpu& gpu(Device device) {
  static auto& opened = *new std::map<Device, Gpu>;
  static std::mutex mutex;
  driver();
  const std::lock_guard lock(mutex);
  const auto found = opened.find(device);
  return found != opened.end() ? found->second
                               : opened.emplace(device, open_gpu(device)).first->second;
}

OnDevice::OnDevice(Device device) : capture_mode_(kRelaxedCapture) {
  check(driver().cuCtxPushCurrent_v2(gpu(device).context), "use the device");
  driver().cuThreadExchangeStreamCaptureMode(&capture_mode_);
}

OnDevice::~OnDevice() {
  driver().cuThreadExchangeStreamCaptureMode(&capture_mode_);
  Handle ours = nullptr;
  driver().cuCtxPopCurrent_v2(&ours);
}

Device device_of_address(const void* address) {
  constexpr int kDeviceOrdinal = 9;
  int device = 0;
  check(driver().cuPointerGetAttribute(&device, kDeviceOrdinal, reinterpret_cast<Address>(address)),
        "find the device of an array's address");
  return device;
}

Statistics statistics() {
  return {counters.compiled, counters.read_from_disk, counters.launches,
          counters.bytes_in_use - counters.bytes_cached};
}

}  // namespace pyflame_vision::cuda
