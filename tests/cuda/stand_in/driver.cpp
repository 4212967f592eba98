// The driver, with two devices: an H100, and a V100 that has no memory pools.
//
// It is as lazy as the rules allow: work runs only when something waits for it, and then only the
// streams that it depends on run. So a missing wait reads poisoned memory, and a launch that
// outlives its memory is caught by the sanitizers or by the poison of freed blocks. What CUDA
// leaves undefined ends the process, with the rule's name.

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "stand_in.h"

namespace stand_in {
namespace {

using Stream = uintptr_t;
constexpr int kInvalidValue = 1, kOutOfMemory = 2, kNotSupported = 801;
constexpr int kBreaksCapture = 900, kCaptureIsBroken = 901, kJoinsCapture = 906;
constexpr int kArchitectures[] = {90, 70};
constexpr int kRelaxed = 2;

struct Queue {
  std::deque<std::function<void()>> waiting;
  int64_t added = 0;
  int64_t done = 0;
  /// Whether it is ordered with the default stream, as far as captures go.
  bool is_blocking = false;
  bool is_destroyed = false;
};

struct Event {
  Queue* queue = nullptr;
  int64_t position = 0;
  bool is_captured = false;
};

struct Block {
  size_t bytes;
  int device;
};

struct State {
  std::recursive_mutex mutex;
  std::condition_variable_any resumed;
  bool paused = false;
  bool does_nothing = false;
  int failure = 0;
  std::map<std::pair<int, Stream>, Queue> queues;
  Stream next_stream = 1000;

  /// One at a time, in the global mode.
  Queue* capturing = nullptr;
  bool is_capture_broken = false;

  std::map<uint64_t, Block> blocks;
  uint64_t no_address = uint64_t{1} << 60;
  size_t bytes_in_use = 0;
  size_t capacity = SIZE_MAX;
  size_t bytes_reserved = 0;
  size_t release_threshold = 0;

  std::map<std::string, int> counts;
  std::atomic<int> threads_inside = 0;
  std::atomic<int> delay_ms = 0;
};

State& state = *new State;
thread_local std::vector<int> contexts;
thread_local int capture_mode = 0;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "CUDA's rule is broken: %s\n", rule);
  std::abort();
}

bool is_main_thread() { return gettid() == getpid(); }

const struct Teardown {
  ~Teardown() {
    std::this_thread::sleep_for(std::chrono::milliseconds(state.delay_ms));
    require(getpid() != process || state.threads_inside == 0, "no thread is in the driver at exit");
  }
  pid_t process = getpid();
} teardown;

/// Holds the lock for a call that needs a context.
template <class Call>
int in_context(Call call) {
  require(!contexts.empty(), "a context is current");
  ++state.threads_inside;
  if (state.delay_ms != 0 && !is_main_thread())
    std::this_thread::sleep_for(std::chrono::milliseconds(state.delay_ms));
  std::unique_lock lock(state.mutex);
  const int status = call(lock);
  --state.threads_inside;
  return status;
}

int break_capture() { return state.is_capture_broken = true, kBreaksCapture; }

/// For a call that waits or allocates, which no thread may make during a capture unless it asks to.
template <class Call>
int outside_capture(Call call) {
  return in_context([&](auto& lock) {
    return state.capturing != nullptr && capture_mode != kRelaxed ? break_capture() : call(lock);
  });
}

Queue& queue_of(Stream stream) {
  Queue& queue = state.queues[{contexts.back(), stream == 0 ? 1 : stream}];
  require(!queue.is_destroyed, "a destroyed stream is not used");
  return queue;
}

bool joins_capture(Stream stream) {
  return stream <= 1 && state.capturing != nullptr && state.capturing->is_blocking;
}

int enqueue(Stream stream, std::function<void()> work) {
  return in_context([&](auto&) {
    Queue& queue = queue_of(stream);
    if (joins_capture(stream) || &queue == state.capturing) return break_capture();
    if (state.does_nothing) return 0;
    queue.waiting.push_back(std::move(work));
    return ++queue.added, 0;
  });
}

Event end_of(Queue& queue) { return {&queue, queue.added, &queue == state.capturing}; }

void run_until(const Event& event) {
  while (event.queue != nullptr && event.queue->done < event.position) {
    const auto work = std::move(event.queue->waiting.front());
    event.queue->waiting.pop_front();
    ++event.queue->done;
    work();
  }
}

/// While paused, the GPU seems endlessly slow to all threads but the main one.
int wait_for(const std::function<Event()>& point) {
  return outside_capture([&](auto& lock) {
    const Event event = point();
    if (event.is_captured) return break_capture();
    state.counts["waits by the main thread"] += is_main_thread() ? 1 : 0;
    state.resumed.wait(lock, [] { return is_main_thread() || !state.paused; });
    run_until(event);
    state.bytes_reserved =
        std::max(state.bytes_in_use, std::min(state.bytes_reserved, state.release_threshold));
    return state.failure;
  });
}

template <class T>
T* pointer_to(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// Poisoning more would only take time.
constexpr size_t kMostPoisoned = 1 << 26;

int allocate(uint64_t* address, size_t bytes) {
  return outside_capture([&](auto&) {
    if (state.does_nothing)
      return *address =
                 std::exchange(state.no_address, state.no_address + (bytes + 255) / 256 * 256),
             0;
    if (bytes > state.capacity || state.bytes_in_use > state.capacity - bytes) return kOutOfMemory;
    void* memory = nullptr;
    if (posix_memalign(&memory, 256, bytes) != 0) return kOutOfMemory;
    *address =
        reinterpret_cast<uint64_t>(std::memset(memory, kPoison, std::min(bytes, kMostPoisoned)));
    state.blocks[*address] = {bytes, contexts.back()};
    state.bytes_in_use += bytes;
    state.counts["growths of the pool"] += state.bytes_in_use > state.bytes_reserved ? 1 : 0;
    state.bytes_reserved = std::max(state.bytes_reserved, state.bytes_in_use);
    return 0;
  });
}

/// At the earliest moment that the stream allows.
int free_on(Stream stream, uint64_t address) {
  return outside_capture([&](auto&) {
    run_until(end_of(queue_of(stream)));
    if (const auto block = state.blocks.extract(address)) {
      explicit_bzero(pointer_to<void>(address), std::min(block.mapped().bytes, kMostPoisoned));
      std::free(pointer_to<void>(address));
      state.bytes_in_use -= block.mapped().bytes;
    }
    return 0;
  });
}

template <class T>
int set(T& field, T value) {
  const std::lock_guard lock(state.mutex);
  field = value;
  state.resumed.notify_all();
  return 0;
}

void count(const char* what, size_t amount) {
  const std::lock_guard lock(state.mutex);
  if (!state.does_nothing) state.counts[what] += static_cast<int>(amount % (1 << 26));
}

}  // namespace

// For tests and benchmarks.

EXPORTED stand_in_pause(int paused) { return set(state.paused, paused != 0); }
EXPORTED stand_in_do_nothing(int idle) { return set(state.does_nothing, idle != 0); }
EXPORTED stand_in_fail_with(int status) { return set(state.failure, status); }
EXPORTED stand_in_set_capacity(size_t bytes) { return set(state.capacity, bytes); }
/// Each call of another thread than the main one takes this long.
EXPORTED stand_in_delay(int milliseconds) { return state.delay_ms = milliseconds, 0; }

EXPORTED stand_in_bytes_in_use() {
  const std::lock_guard lock(state.mutex);
  return static_cast<int>(state.bytes_in_use);
}

/// How many of these there were since it was last asked.
EXPORTED stand_in_take_count(const char* what) {
  const std::lock_guard lock(state.mutex);
  return std::exchange(state.counts[what], 0);
}

// Devices and contexts.

EXPORTED cuInit(unsigned) { return 0; }
EXPORTED cuDriverGetVersion(int* version) { return *version = 13000, 0; }

EXPORTED cuGetErrorString(int status, const char** text) {
  *text = status == kOutOfMemory     ? "out of memory"
          : status == kInvalidValue  ? "invalid value"
          : status == kBreaksCapture ? "not permitted during a capture"
                                     : "the stand-in was told to fail";
  return 0;
}

EXPORTED cuDeviceGetCount(int* devices) { return *devices = 2, 0; }
EXPORTED cuDeviceGet(int* device, int index) { return *device = index, 0; }

EXPORTED cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int architecture = kArchitectures[device];
  *value = attribute == 75 ? architecture / 10 : attribute == 76 ? architecture % 10 : 1 - device;
  return attribute == 75 || attribute == 76 || attribute == 115 ? 0 : kInvalidValue;
}

EXPORTED cuDevicePrimaryCtxRetain(uintptr_t* context, int device) {
  return *context = device + 1, 0;
}
EXPORTED cuCtxPushCurrent_v2(uintptr_t context) {
  return contexts.push_back(static_cast<int>(context) - 1), 0;
}
EXPORTED cuCtxPopCurrent_v2(void**) { return contexts.pop_back(), 0; }

// Memory.

EXPORTED cuMemPoolCreate(void** pool, const int* properties) {
  if (properties[0] != 1 || properties[2] != 1) return kInvalidValue;
  return *pool = &state, properties[3] == 0 ? 0 : kNotSupported;
}

EXPORTED cuMemPoolSetAttribute(void*, int attribute, const size_t* value) {
  return attribute == 4 ? set(state.release_threshold, *value) : kInvalidValue;
}

EXPORTED cuPointerGetAttribute(void* value, int, uint64_t address) {
  const std::lock_guard lock(state.mutex);
  auto found = state.blocks.upper_bound(address);
  if (found == state.blocks.begin()) return kInvalidValue;
  if (--found; address >= found->first + found->second.bytes) return kInvalidValue;
  return *static_cast<int*>(value) = found->second.device, 0;
}

EXPORTED cuMemAllocFromPoolAsync(uint64_t* address, size_t bytes, void* pool, Stream) {
  return pool != nullptr ? allocate(address, bytes) : kInvalidValue;
}
EXPORTED cuMemFreeAsync(uint64_t address, Stream stream) { return free_on(stream, address); }
EXPORTED cuMemAlloc_v2(uint64_t* address, size_t bytes) { return allocate(address, bytes); }
EXPORTED cuMemFree_v2(uint64_t address) { return free_on(/*an idle stream*/ 999, address); }

EXPORTED cuMemHostAlloc(void** block, size_t bytes, unsigned) {
  count("pinnings", 1);
  return outside_capture([&](auto&) { return *block = std::malloc(bytes), 0; });
}

EXPORTED cuMemFreeHost(void* block) {
  return outside_capture([&](auto&) { return std::free(block), 0; });
}

EXPORTED cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, Stream stream) {
  count("bytes uploaded", bytes);
  return enqueue(stream, [=] { std::memcpy(pointer_to<void>(to), from, bytes); });
}

EXPORTED cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, Stream stream) {
  return enqueue(stream, [=] { std::memcpy(to, pointer_to<void>(from), bytes); });
}

EXPORTED cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, Stream stream) {
  return enqueue(stream, [=] { std::memcpy(pointer_to<void>(to), pointer_to<void>(from), bytes); });
}

// Streams, captures and events.

EXPORTED cuStreamCreate(Stream* stream, unsigned flags) {
  return in_context([&](auto&) {
    *stream = state.next_stream++;
    return queue_of(*stream).is_blocking = flags == 0, 0;
  });
}

EXPORTED cuStreamDestroy_v2(Stream stream) {
  return in_context([&](auto&) { return queue_of(stream).is_destroyed = true, 0; });
}

EXPORTED cuStreamSynchronize(Stream stream) {
  return wait_for([&] { return end_of(queue_of(stream)); });
}

EXPORTED cuStreamWaitEvent(Stream stream, Event* event, unsigned) {
  if (event->is_captured) return in_context([](auto&) { return break_capture(); });
  return enqueue(stream, [recorded = *event] { run_until(recorded); });
}

EXPORTED cuThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), 0; }

EXPORTED cuStreamBeginCapture_v2(Stream stream, int) {
  return in_context([&](auto&) { return state.capturing = &queue_of(stream), 0; });
}

EXPORTED cuStreamEndCapture(Stream, void**) {
  return in_context([](auto&) {
    state.capturing = nullptr;
    return std::exchange(state.is_capture_broken, false) ? kCaptureIsBroken : 0;
  });
}

EXPORTED cuStreamIsCapturing(Stream stream, int* status) {
  return in_context([&](auto&) {
    *status = &queue_of(stream) == state.capturing ? 1 : 0;
    return joins_capture(stream) ? kJoinsCapture : 0;
  });
}

EXPORTED cuEventCreate(Event** event, unsigned) {
  return in_context([&](auto&) { return *event = new Event, 0; });
}

EXPORTED cuEventRecord(Event* event, Stream stream) {
  return in_context([&](auto&) {
    *event = end_of(queue_of(stream));
    return joins_capture(stream) ? break_capture() : 0;
  });
}

EXPORTED cuEventSynchronize(Event* event) {
  return wait_for([&] { return *event; });
}

EXPORTED cuEventDestroy_v2(Event* event) {
  return in_context([&](auto&) { return delete event, 0; });
}

// Kernels.

EXPORTED cuModuleLoadData(Kernel** module, const char* image) {
  *module = load_kernel(image, kArchitectures[contexts.back()]);
  return *module == nullptr ? kInvalidValue : 0;
}

EXPORTED cuModuleGetFunction(Kernel** function, Kernel* module, const char*) {
  return *function = module, 0;
}

EXPORTED cuLaunchKernel(Kernel* kernel, unsigned x, unsigned y, unsigned z, unsigned threads,
                        unsigned, unsigned, unsigned, Stream stream, void** arguments, void**) {
  if (x == 0 || y == 0 || z == 0 || y > 65535 || z > 65535 || kernel->argument_bytes > 4096 ||
      kernel->shared_bytes > size_t{48} << 10)
    return kInvalidValue;
  const auto* first = static_cast<const char*>(arguments[0]);
  return enqueue(stream, [=, copy = std::vector(first, first + kernel->argument_bytes)] {
    require(run_grid(*kernel, {x, y, z}, threads, copy.data()), "all threads meet each barrier");
  });
}

}  // namespace stand_in
