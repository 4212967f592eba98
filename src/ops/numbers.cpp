#include "ops/numbers.h"

#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/core/threads.h"
#include "pyflame_vision/cuda/cuda.h"
#include "pyflame_vision/runtime/evaluate.h"

namespace pyflame_vision::ops {

Tensor dense_as(const Tensor& tensor, DType dtype) {
  if (tensor.device() != kCpu) return dense_as(moved_to(kCpu, tensor), dtype);
  Tensor dense = tensor.is_contiguous() ? tensor : tensor.clone();
  if (dense.dtype() == dtype) return dense;
  Tensor out = Tensor::empty(dense.shape(), dtype);
  const int64_t count = dense.numel();
  if (dense.dtype() == DType::float32 && dtype == DType::float64) {
    std::copy_n(dense.data<float>(), count, out.data<double>());
    return out;
  }
  if (dense.dtype() == DType::float64 && dtype == DType::float32) {
    std::copy_n(dense.data<double>(), count, out.data<float>());
    return out;
  }
  for (int64_t i = 0; i < count; ++i)
    store_value(load_value(dense.bytes() + i * size_of(dense.dtype()), dense.dtype()), dtype,
                out.bytes() + i * size_of(dtype));
  return out;
}

Tensor planes_as(const Tensor& planes, DType dtype) {
  if (planes.dtype() == dtype) return planes;
  if (planes.numel() == 0) return empty_on(planes.device(), planes.shape(), dtype);
  const bool on_gpu = planes.device() != kCpu;  // There an image has few channels.
  Image image(on_gpu ? planes.unsqueeze(-3) : planes);
  image.graph.cast(dtype);
  return on_gpu ? evaluate(image).select(-3, 0) : evaluate(image);
}

void check_same_device(std::string_view op, const Tensor& first, const Tensor& other) {
  if (first.device() != other.device())
    fail(op, "its inputs are on ", name_of_device(first.device()), " and on ",
         name_of_device(other.device()));
}

void check_features(std::string_view op, const Dims& shape, DType dtype) {
  if (shape.size() != 4) fail(op, "the input must be [N, C, H, W], got ", shape);
  if (!is_floating(dtype)) fail<TypeError>(op, "the input must hold floats, got ", dtype);
  if (shape[0] < 0 || shape[1] < 0) fail(op, "the input's shape is ", shape);
  check_image_size(op, shape[2], shape[3]);
}

void for_ranges(int64_t count, double cost, const std::function<void(int64_t, int64_t)>& body) {
  constexpr double kCostOfAPart = 50'000;
  if (count == 0) return;
  const int64_t most =
      available_threads() == 1 ? 1 : std::min<int64_t>(4 * available_threads(), count);
  const auto parts = static_cast<int64_t>(
      std::clamp(cost * static_cast<double>(count) / kCostOfAPart, 1.0, static_cast<double>(most)));
  parallel_for(parts,
               [&](int64_t part) { body(count * part / parts, count * (part + 1) / parts); });
}

}  // namespace pyflame_vision::ops
