#include "cuda/streams.h"

#include <utility>

#include "cuda/reaper.h"

namespace pyflame_vision::cuda {
namespace {

thread_local std::optional<Stream> guarded_stream;
auto& stream_provider = *new std::function<Stream(Device)>;

}  // namespace

void set_stream_provider(std::function<Stream(Device)> provider) {
  stream_provider = std::move(provider);
}

Stream current_stream(Device device) {
  const Stream stream = guarded_stream    ? *guarded_stream
                        : stream_provider ? stream_provider(device)
                                          : 0;
  return stream == 0 ? kLegacyStream : stream;
}

std::optional<Stream> exchange_stream(std::optional<Stream> stream) {
  return std::exchange(guarded_stream, stream);
}

StreamGuard::StreamGuard(Stream stream) : outer_(exchange_stream(stream)) {}
StreamGuard::~StreamGuard() { exchange_stream(outer_); }

Stream side_stream(Device device) { return gpu(device).for_loading; }

bool is_capturing(Stream stream) {
  constexpr int kWouldJoinACapture = 906;
  int capturing = 0;
  const int status = driver().cuStreamIsCapturing(stream, &capturing);
  if (status != kWouldJoinACapture) check(status, "query a stream");
  return status != 0 || capturing != 0;
}

// A replay would read records that are long gone, and waiting for our events would end the capture.
void refuse_capture(Stream stream) {
  if (is_capturing(stream))
    fail<CudaError>("cuda", "this call cannot be part of a CUDA graph; make it before the capture");
}

Stream stream_for_work(Device device) {
  const Stream stream = current_stream(device);
  refuse_capture(stream);
  return stream;
}

Event::Event(Device device, Stream stream) : device_(device), stream_(stream) {
  constexpr unsigned kBlockingWithoutTiming = 1 | 2;
  check(driver().cuEventCreate(&handle_, kBlockingWithoutTiming), "make an event");
  if (const int status = driver().cuEventRecord(handle_, stream); status != 0) {
    driver().cuEventDestroy_v2(handle_);
    check(status, "record an event");
  }
}

Event::~Event() {
  if (has_ended()) return;
  try {
    const OnDevice context(device_);
    driver().cuEventDestroy_v2(handle_);
  } catch (const CudaError&) {
    return;  // The context is lost, and its events with it.
  }
}

// Only the legacy stream is known to be the same one as before: handles are reused, and 2 means
// another stream on each thread.
void Event::hold_back(Stream stream) const {
  if (stream != kLegacyStream || stream_ != kLegacyStream)
    check(driver().cuStreamWaitEvent(stream, handle_, 0), "order two streams");
}

void Event::wait() const {
  const OnDevice context(device_);
  check(driver().cuEventSynchronize(handle_), "finish the GPU's work");
}

}  // namespace pyflame_vision::cuda
