#include "cuda/memory.h"

#include <algorithm>

namespace pyflame_vision {

struct DeviceTensors {
  static Tensor placed(Tensor tensor, Device device) {
    tensor.device_ = device;
    return tensor;
  }
};

Tensor empty_on(Device device, const Dims& shape, DType dtype) {
  if (device == kCpu) return Tensor::empty(shape, dtype);
  const auto memory = std::make_shared<cuda::Memory>(device, Tensor::checked_bytes(shape, dtype));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers.
  void* address = reinterpret_cast<void*>(memory->address());
  return DeviceTensors::placed({address, dtype, shape, Tensor::contiguous_strides(shape), memory},
                               device);
}

namespace cuda {
namespace {

template <class T>
void add_once(std::vector<T>& values, const T& value) {
  if (std::count(values.begin(), values.end(), value) == 0) values.push_back(value);
}

void hand_over(const Tensor& tensor, Stream consumer) {
  const OnDevice context(tensor.device());
  refuse_capture(consumer);
  Memory::of(tensor).begin_use(consumer);
}

}  // namespace

void Memory::begin_use(Stream stream) {
  if (producer_ && *producer_ != stream) {
    refuse_capture(*producer_);
    Event(block_.device, *producer_).hold_back(stream);
  }
  const std::lock_guard lock(mutex_);
  if (block_.last_use) block_.last_use->hold_back(stream);
}

void Memory::end_use(Stream stream, const EventPtr& done) {
  if (producer_ && *producer_ != stream) done->hold_back(*producer_);
  const std::lock_guard lock(mutex_);
  block_.last_use = done;
}

// A borrower may go on to use it on the default stream, unseen. That one also waits for every
// thread's own stream, which no other thread can name.
void Memory::add_borrower(Stream stream) {
  const std::lock_guard lock(mutex_);
  add_once(block_.borrowers, kLegacyStream);
  if (stream != kPerThreadStream) add_once(block_.borrowers, stream);
}

void Memory::keep(const std::shared_ptr<void>& object) {
  const std::lock_guard lock(mutex_);
  add_once(block_.kept, object);
}

Tensor adopt(const Tensor& view, Device device, std::optional<Stream> producer) {
  const auto memory = std::make_shared<Memory>(device, view.owner(), producer);
  return DeviceTensors::placed(
      {view.address(), view.dtype(), view.shape(), view.strides(), memory, view.read_only()},
      device);
}

void lend(const Tensor& tensor, Stream consumer) {
  hand_over(tensor, consumer);
  Memory::of(tensor).add_borrower(consumer);
}

std::shared_ptr<void> start_loan(const Tensor& tensor, std::optional<Stream> consumer) {
  if (consumer) hand_over(tensor, *consumer);
  const Stream stream = consumer ? *consumer : current_stream(tensor.device());
  Memory::of(tensor).add_borrower(kLegacyStream);
  if (stream == kLegacyStream || stream == kPerThreadStream) return tensor.owner();
  return {nullptr, [tensor, stream](void*) {
            if (!hold_back_freeing(tensor.device(), stream))
              Memory::of(tensor).add_borrower(stream);
          }};
}

void keep_with(const Tensor& tensor, const std::shared_ptr<void>& object) {
  Memory::of(tensor).keep(object);
}

}  // namespace cuda
}  // namespace pyflame_vision
