#include "cuda/streams.h"

#include <utility>

namespace pyflame_vision::cuda {
namespace {

constexpr Stream kLegacyStream = 1;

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

Event::Event(Stream stream) : stream_(stream) {
  constexpr unsigned kBlockingWithoutTiming = 1 | 2;
  check(driver().cuEventCreate(&handle_, kBlockingWithoutTiming), "make an event");
  if (const int status = driver().cuEventRecord(handle_, stream); status != 0) {
    driver().cuEventDestroy_v2(handle_);
    check(status, "record an event");
  }
}

Event::~Event() {
  if (!is_forked()) driver().cuEventDestroy_v2(handle_);
}

// Only the legacy stream is known to be the same one as before: handles are reused, and 2 means
// another stream on each thread.
void Event::hold_back(Stream stream) const {
  if (stream != kLegacyStream || stream_ != kLegacyStream)
    check(driver().cuStreamWaitEvent(stream, handle_, 0), "order two streams");
}

void Event::wait() const { driver().cuEventSynchronize(handle_); }

}  // namespace pyflame_vision::cuda
