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

/// Joins the last axes where they are one run, as a cropped image's columns and channels are, since
/// short rows would leave most lanes idle.
Tensor with_long_rows(Tensor tensor) {
  constexpr int64_t kLongEnough = 1 << 20;
  while (tensor.ndim() > 2 && tensor.strides()[-2] == tensor.strides()[-1] * tensor.shape()[-1] &&
         tensor.shape()[-2] * tensor.shape()[-1] < kLongEnough) {
    const int outer = tensor.ndim() - 2;
    tensor = tensor.restrided(
        tensor.shape().slice(0, outer) + Dims{tensor.shape()[-2] * tensor.shape()[-1]},
        tensor.strides().slice(0, outer) + Dims{tensor.strides()[-1]});
  }
  return tensor;
}

}  // namespace

// As images whose channels are the parts of an element, which keeps every bit.
Tensor copy_of(const Tensor& tensor) {
  if (tensor.device() == kCpu) return tensor.clone();
  Tensor copy = empty_on(tensor.device(), tensor.shape(), tensor.dtype());
  if (copy.numel() == 0) return copy;
  if (tensor.is_contiguous()) {
    cuda::Work work(tensor.device());
    work.copy(work.use(tensor), work.use(copy), tensor.numel() * size_of(tensor.dtype()));
    return copy;
  }
  const Tensor from = with_long_rows(tensor);
  const auto as_images = [](Tensor view) {
    while (view.ndim() < 2) view = view.unsqueeze(0);
    return in_small_parts(view).move_axis(-1, -3);
  };
  backends::cuda::Submission submission(tensor.device());
  submission.add_copy(
      as_images(from),
      as_images(copy.restrided(from.shape(), Tensor::contiguous_strides(from.shape()))));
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
