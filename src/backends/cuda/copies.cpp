#include "pyflame_vision/backends/copies.h"

#include "backends/cuda/submission.h"

namespace pyflame_vision {
namespace {

/// The same memory as bytes, or as pairs of them: [..., 1 to 4 parts of an element].
Tensor in_small_parts(const Tensor& tensor) {
  const int parts = std::max(size_of(tensor.dtype()) / 2, 1);
  Dims strides = tensor.strides();
  for (int axis = 0; axis < strides.size(); ++axis) strides[axis] *= parts;
  return tensor.reinterpreted(size_of(tensor.dtype()) == 1 ? DType::uint8 : DType::uint16)
      .restrided(tensor.shape() + Dims{parts}, strides + Dims{1});
}

}  // namespace

// As images whose channels are the parts of an element, which keeps every bit.
Tensor copy_of(const Tensor& tensor) {
  if (tensor.device() == kCpu) return tensor.clone();
  Tensor copy = empty_on(tensor.device(), tensor.shape(), tensor.dtype());
  if (copy.numel() == 0) return copy;
  const auto as_images = [](Tensor view) {
    while (view.ndim() < 2) view = view.unsqueeze(0);
    return in_small_parts(view).move_axis(-1, -3);
  };
  backends::cuda::Submission submission(tensor.device());
  submission.add_copy(as_images(tensor), as_images(copy));
  submission.launch();
  return copy;
}

Tensor moved_to(Device device, const Tensor& tensor) {
  if (tensor.device() == device) return tensor;
  if (device != kCpu && tensor.device() != kCpu) return moved_to(device, moved_to(kCpu, tensor));
  const Tensor dense = tensor.is_contiguous() ? tensor : copy_of(tensor);
  Tensor moved = empty_on(device, tensor.shape(), tensor.dtype());
  if (moved.numel() == 0) return moved;
  cuda::Work work(device == kCpu ? tensor.device() : device);
  if (device == kCpu) {
    work.download(work.use(dense),
                  {moved.bytes(), static_cast<size_t>(moved.end() - moved.begin())});
  } else {
    cuda::Staging staging(device);
    staging.append(std::span(dense.begin(), dense.end()));
    work.upload(staging, work.use(moved));
  }
  return moved;
}

}  // namespace pyflame_vision
