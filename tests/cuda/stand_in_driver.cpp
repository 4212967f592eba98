// Stands in for libcuda and NVRTC, with two "devices". Kernels are compiled by the host's compiler.
//
// It is as lazy as the rules allow: work runs only when something waits for it, and then only the
// streams that it depends on run. So a missing wait reads poisoned memory, and a launch that
// outlives its memory is caught by the sanitizers or by the poison of freed blocks.

#include <dlfcn.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#define EXPORTED extern "C" __attribute__((visibility("default"))) int

namespace stand_in {

using Stream = uintptr_t;
constexpr int kInvalidValue = 1, kOutOfMemory = 2, kInvalidContext = 201;
constexpr int kPoison = 0xCD;

struct Queue {
  std::deque<std::function<void()>> waiting;
  int64_t added = 0;
  int64_t done = 0;
};

struct Event {
  Queue* queue = nullptr;
  int64_t position = 0;
};

struct Block {
  size_t bytes;
  int device;
};

struct State {
  std::recursive_mutex mutex;
  std::condition_variable_any resumed;
  bool paused = false;
  std::map<std::pair<int, Stream>, Queue> queues;
  std::map<uint64_t, Block> blocks;
  size_t bytes_in_use = 0;
  size_t capacity = SIZE_MAX;
  Stream next_stream = 1000;
  int64_t waits_by_main_thread = 0;
  int waits_for_the_device = 0;
  int pinnings = 0;
};

State& state = *new State;
thread_local std::vector<int> contexts;

/// Holds the lock for a call that needs a context.
template <class Call>
int in_context(Call call) {
  if (contexts.empty()) return kInvalidContext;
  const std::lock_guard lock(state.mutex);
  call();
  return 0;
}

Queue& queue_of(Stream stream) { return state.queues[{contexts.back(), stream == 0 ? 1 : stream}]; }

int enqueue(Stream stream, std::function<void()> work) {
  return in_context([&] {
    queue_of(stream).waiting.push_back(std::move(work));
    ++queue_of(stream).added;
  });
}

void run_until(const Event& event) {
  while (event.queue != nullptr && event.queue->done < event.position) {
    const auto work = std::move(event.queue->waiting.front());
    event.queue->waiting.pop_front();
    ++event.queue->done;
    work();
  }
}

/// While paused, the GPU seems endlessly slow to all threads but the main one.
int wait_for(const std::function<void()>& run) {
  std::unique_lock lock(state.mutex);
  const bool is_main = gettid() == getpid();
  state.waits_by_main_thread += is_main ? 1 : 0;
  state.resumed.wait(lock, [&] { return is_main || !state.paused; });
  run();
  return 0;
}

template <class T>
T* pointer_to(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

constexpr const char* kBeforeKernel = R"(
#include <initializer_list>
#include <math.h>
#define __global__
#undef __noinline__
#define __noinline__ __attribute__((noinline))
#define __forceinline__ inline
#define __launch_bounds__(threads)
static struct { unsigned x; } blockIdx, threadIdx;
static unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
static float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
static unsigned atomicAdd(unsigned* counter, unsigned amount) { return (*counter += amount) - amount; }
static void __threadfence() {}
)";

// Backwards, so that nothing can rely on the order of threads.
constexpr const char* kAfterKernel = R"(
template <class Argument> Argument argument_of(void (*)(Argument));
using Argument = decltype(argument_of(device::kernel));
extern "C" const unsigned long argument_size = sizeof(Argument);
extern "C" void run_grid(unsigned blocks, unsigned threads, const void* argument) {
  for (blockIdx.x = blocks; blockIdx.x-- > 0;)
    for (threadIdx.x = threads; threadIdx.x-- > 0;) device::kernel(*static_cast<const Argument*>(argument));
}
)";

void* compile_for_host(const std::string& kernel) {
  const std::string text = kBeforeKernel + kernel + kAfterKernel;
  const std::string flags = STAND_IN_FLAGS " -std=c++20 -ffp-contract=off -w -shared -fPIC";
  const std::string stem =
      STAND_IN_FOLDER "/" + std::to_string(std::hash<std::string>()(flags + text));
  if (!std::filesystem::exists(stem + ".so")) {
    const std::string own = stem + "-" + std::to_string(getpid());
    std::filesystem::create_directories(STAND_IN_FOLDER);
    std::ofstream(own + ".cpp") << text;
    const std::string command =
        STAND_IN_COMPILER " " + flags + " '" + own + ".cpp' -o '" + own + ".so'";
    if (std::system(command.c_str()) != 0) return nullptr;
    std::filesystem::rename(own + ".so", stem + ".so");
  }
  return dlopen((stem + ".so").c_str(), RTLD_NOW);
}

}  // namespace stand_in

using namespace stand_in;

// For tests.

EXPORTED stand_in_pause(int paused) {
  const std::lock_guard lock(state.mutex);
  state.paused = paused != 0;
  state.resumed.notify_all();
  return 0;
}

EXPORTED stand_in_set_capacity(size_t bytes) {
  const std::lock_guard lock(state.mutex);
  state.capacity = bytes;
  return 0;
}

EXPORTED stand_in_waits() {
  const std::lock_guard lock(state.mutex);
  return static_cast<int>(state.waits_by_main_thread);
}

EXPORTED stand_in_device_waits() {
  const std::lock_guard lock(state.mutex);
  return state.waits_for_the_device;
}

EXPORTED stand_in_pinnings() {
  const std::lock_guard lock(state.mutex);
  return state.pinnings;
}

// The driver.

EXPORTED cuInit(unsigned) { return 0; }

EXPORTED cuGetErrorString(int status, const char** text) {
  *text = status == kOutOfMemory      ? "out of memory"
          : status == kInvalidContext ? "invalid context"
                                      : "invalid value";
  return 0;
}

EXPORTED cuDeviceGetCount(int* count) { return *count = 2, 0; }
EXPORTED cuDeviceGet(int* device, int index) { return *device = index, 0; }
EXPORTED cuDeviceGetAttribute(int* value, int attribute, int) {
  return *value = attribute == 75 ? 9 : 0, 0;
}
EXPORTED cuDevicePrimaryCtxRetain(uintptr_t* context, int device) {
  return *context = device + 1, 0;
}
EXPORTED cuDeviceGetDefaultMemPool(void** pool, int) { return *pool = &state, 0; }
EXPORTED cuDriverGetVersion(int* version) { return *version = 13000, 0; }
EXPORTED cuMemPoolGetAttribute(void*, int, uint64_t* value) { return *value = 0; }
EXPORTED cuMemPoolSetAttribute(void*, int, void*) { return 0; }
EXPORTED cuCtxPushCurrent_v2(uintptr_t context) {
  return contexts.push_back(static_cast<int>(context) - 1), 0;
}
EXPORTED cuCtxPopCurrent_v2(void**) { return contexts.pop_back(), 0; }

EXPORTED cuCtxSynchronize() {
  return wait_for([] {
    ++state.waits_for_the_device;
    for (auto& [name, queue] : state.queues)
      if (name.first == contexts.back()) run_until({&queue, queue.added});
  });
}

EXPORTED cuPointerGetAttribute(void* value, int, uint64_t address) {
  const std::lock_guard lock(state.mutex);
  auto found = state.blocks.upper_bound(address);
  if (found == state.blocks.begin()) return kInvalidValue;
  if (--found; address >= found->first + found->second.bytes) return kInvalidValue;
  return *static_cast<int*>(value) = found->second.device, 0;
}

EXPORTED cuMemAllocAsync(uint64_t* address, size_t bytes, Stream) {
  const std::lock_guard lock(state.mutex);
  if (bytes > state.capacity || state.bytes_in_use > state.capacity - bytes) return kOutOfMemory;
  return in_context([&] {
    *address = reinterpret_cast<uint64_t>(std::memset(std::malloc(bytes), kPoison, bytes));
    state.blocks[*address] = {bytes, contexts.back()};
    state.bytes_in_use += bytes;
  });
}

// At the earliest moment that the stream allows.
EXPORTED cuMemFreeAsync(uint64_t address, Stream stream) {
  return in_context([&] {
    run_until({&queue_of(stream), queue_of(stream).added});
    const size_t bytes = state.blocks.extract(address).mapped().bytes;
    explicit_bzero(pointer_to<void>(address), bytes);
    std::free(pointer_to<void>(address));
    state.bytes_in_use -= bytes;
  });
}

EXPORTED cuMemHostAlloc(void** block, size_t bytes, unsigned) {
  return in_context([&] {
    *block = std::malloc(bytes);
    ++state.pinnings;
  });
}

EXPORTED cuMemFreeHost(void* block) {
  return in_context([&] { std::free(block); });
}

EXPORTED cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, Stream stream) {
  return enqueue(stream, [=] { std::memcpy(pointer_to<void>(to), from, bytes); });
}

EXPORTED cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, Stream stream) {
  return enqueue(stream, [=] { std::memcpy(to, pointer_to<void>(from), bytes); });
}

EXPORTED cuStreamCreate(Stream* stream, unsigned) {
  return in_context([&] { *stream = state.next_stream++; });
}

EXPORTED cuStreamSynchronize(Stream stream) {
  return wait_for([&] { run_until({&queue_of(stream), queue_of(stream).added}); });
}

EXPORTED cuStreamWaitEvent(Stream stream, Event* event, unsigned) {
  return enqueue(stream, [recorded = *event] { run_until(recorded); });
}

EXPORTED cuEventCreate(Event** event, unsigned) {
  return in_context([&] { *event = new Event; });
}

EXPORTED cuEventRecord(Event* event, Stream stream) {
  return in_context([&] { *event = {&queue_of(stream), queue_of(stream).added}; });
}

EXPORTED cuEventSynchronize(Event* event) {
  return wait_for([&] { run_until(*event); });
}

EXPORTED cuEventDestroy_v2(Event* event) { return delete event, 0; }

EXPORTED cuModuleLoadData(void** module, const void* image) {
  *module = compile_for_host(static_cast<const char*>(image));
  return *module == nullptr ? kInvalidValue : 0;
}

EXPORTED cuModuleGetFunction(void** function, void* module, const char*) {
  return *function = module, 0;
}

EXPORTED cuLaunchKernel(void* function, unsigned blocks, unsigned, unsigned, unsigned threads,
                        unsigned, unsigned, unsigned, Stream stream, void** arguments, void**) {
  const auto run =
      reinterpret_cast<void (*)(unsigned, unsigned, const void*)>(dlsym(function, "run_grid"));
  const auto* first = static_cast<const char*>(arguments[0]);
  const size_t size = *static_cast<const size_t*>(dlsym(function, "argument_size"));
  if (blocks == 0 || size > 4096) return kInvalidValue;
  return enqueue(
      stream, [=, copy = std::vector(first, first + size)] { run(blocks, threads, copy.data()); });
}

// NVRTC. Its "cubin" is the source.

EXPORTED nvrtcVersion(int* major, int* minor) { return *major = *minor = 0; }
EXPORTED nvrtcCreateProgram(std::string** program, const char* source, const char*, int,
                            const char* const*, const char* const*) {
  return *program = new std::string(source), 0;
}
EXPORTED nvrtcDestroyProgram(std::string** program) { return delete *program, 0; }
EXPORTED nvrtcCompileProgram(std::string*, int, const char* const*) { return 0; }
EXPORTED nvrtcGetProgramLogSize(std::string*, size_t* size) { return *size = 0, 0; }
EXPORTED nvrtcGetProgramLog(std::string*, char*) { return 0; }
EXPORTED nvrtcGetCUBINSize(std::string* program, size_t* size) {
  return *size = program->size(), 0;
}
EXPORTED nvrtcGetCUBIN(std::string* program, char* cubin) {
  return program->copy(cubin, program->size()), 0;
}
