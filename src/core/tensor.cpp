#include "pyflame_vision/core/tensor.h"

#include <cstring>
#include <ostream>

#include "core/block_pool.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/core/limits.h"

namespace pyflame_vision {
namespace {

// Copies the axes from `axis` on, and returns the end of what it wrote.
std::byte* copy_out(const Tensor& tensor, int axis, const std::byte* from, std::byte* to) {
  const int64_t element = size_of(tensor.dtype());
  const bool one_run = axis == tensor.ndim() - 1 && tensor.strides()[axis] == 1;
  if (axis == tensor.ndim() || one_run) {
    const int64_t bytes = one_run ? element * tensor.shape()[axis] : element;
    std::memcpy(to, from, bytes);
    return to + bytes;
  }
  for (int64_t i = 0; i < tensor.shape()[axis]; ++i)
    to = copy_out(tensor, axis + 1, from + i * tensor.byte_stride(axis), to);
  return to;
}

}  // namespace

void Dims::push_back(int64_t value) {
  if (size_ == kMaxRank) fail("Tensor", "a tensor has at most ", kMaxRank, " dimensions");
  values_[size_++] = value;
}

Dims Dims::slice(int first, int last) const {
  Dims part;
  for (int axis = first; axis < last; ++axis) part.push_back(values_[axis]);
  return part;
}

Dims Dims::operator+(const Dims& tail) const {
  Dims joined = *this;
  for (const int64_t value : tail) joined.push_back(value);
  return joined;
}

int64_t Dims::product() const {
  int64_t total = 1;
  for (const int64_t value : *this)
    if (__builtin_mul_overflow(total, value, &total)) total = INT64_MAX;
  return total;
}

std::ostream& operator<<(std::ostream& out, const Dims& dims) {
  out << '[';
  for (int axis = 0; axis < dims.size(); ++axis) out << (axis == 0 ? "" : ", ") << dims[axis];
  return out << ']';
}

Tensor::Tensor(void* data, DType dtype, const Dims& shape, const Dims& strides,
               std::shared_ptr<void> owner, bool read_only)
    : data_(static_cast<std::byte*>(data)),
      dtype_(dtype),
      read_only_(read_only),
      shape_(shape),
      strides_(strides),
      owner_(std::move(owner)) {
  if (shape.size() != strides.size())
    fail("Tensor", "shape ", shape, " and strides ", strides, " differ in length");
}

int64_t Tensor::checked_bytes(const Dims& shape, DType dtype) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t side) { return side < 0; }))
    fail("Tensor", "shape ", shape, " has a negative size");
  const int64_t bytes = Dims{shape.product(), size_of(dtype)}.product();
  limits().max_tensor_bytes.check("Tensor", "the size in bytes", bytes);
  return bytes;
}

Tensor Tensor::empty(const Dims& shape, DType dtype) {
  std::shared_ptr<void> block = allocate_block(checked_bytes(shape, dtype));
  void* data = block.get();
  return {data, dtype, shape, contiguous_strides(shape), std::move(block)};
}

Dims Tensor::contiguous_strides(const Dims& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride = Dims{stride, std::max<int64_t>(shape[axis], 1)}.product();
  }
  return strides;
}

bool Tensor::is_contiguous() const {
  const Dims expected = contiguous_strides(shape_);
  for (int axis = 0; axis < ndim(); ++axis)
    if (shape_[axis] > 1 && strides_[axis] != expected[axis]) return numel() == 0;
  return true;
}

const std::byte* Tensor::begin() const {
  if (numel() == 0) return data_;
  const std::byte* first = data_;
  for (int axis = 0; axis < ndim(); ++axis)
    first += std::min<int64_t>(byte_stride(axis), 0) * (shape_[axis] - 1);
  return first;
}

const std::byte* Tensor::end() const {
  if (numel() == 0) return data_;
  const std::byte* last = data_;
  for (int axis = 0; axis < ndim(); ++axis)
    last += std::max<int64_t>(byte_stride(axis), 0) * (shape_[axis] - 1);
  return last + size_of(dtype_);
}

int Tensor::checked_axis(int axis) const {
  if (axis < -ndim() || axis >= ndim()) fail("Tensor", "shape ", shape_, " has no axis ", axis);
  return axis < 0 ? axis + ndim() : axis;
}

Tensor Tensor::narrow(int axis, int64_t start, int64_t length) const {
  axis = checked_axis(axis);
  if (start < 0 || length < 0 || length > shape_[axis] - start)
    fail("Tensor", length, " entries from ", start, " leave axis ", axis, " of shape ", shape_);
  Tensor view = *this;
  view.data_ += start * byte_stride(axis);
  view.shape_[axis] = length;
  return view;
}

Tensor Tensor::select(int axis, int64_t index) const {
  Tensor view = narrow(axis, index, 1);
  view.shape_ = view.strides_ = {};
  axis = checked_axis(axis);
  for (int other = 0; other < ndim(); ++other) {
    if (other == axis) continue;
    view.shape_.push_back(shape_[other]);
    view.strides_.push_back(strides_[other]);
  }
  return view;
}

Tensor Tensor::move_axis(int from, int to) const {
  from = checked_axis(from);
  to = checked_axis(to);
  Tensor view = *this;
  for (const int step = from < to ? 1 : -1; from != to; from += step) {
    std::swap(view.shape_[from], view.shape_[from + step]);
    std::swap(view.strides_[from], view.strides_[from + step]);
  }
  return view;
}

Tensor Tensor::unsqueeze(int axis) const {
  Tensor view = *this;
  view.shape_.push_back(1);
  view.strides_.push_back(1);
  return view.move_axis(-1, axis);
}

Tensor Tensor::restrided(const Dims& shape, const Dims& strides) const {
  Tensor view(data_, dtype_, shape, strides, owner_, read_only_);
  view.device_ = device_;
  return view;
}

Tensor Tensor::reinterpreted(DType dtype) const {
  Tensor view = restrided(shape_, strides_);
  view.dtype_ = dtype;
  return view;
}

void Tensor::refuse_device() const {
  fail("Tensor", "this works on the CPU, but a tensor of ", shape_, " is on ",
       name_of_device(device_), "; move it there first");
}

void Tensor::refuse_element_type() const {
  fail<TypeError>("Tensor::data", "a tensor of ", shape_, " holds ", dtype_,
                  ", which is not the type asked for; convert it, or read its bytes()");
}

std::string name_of_device(Device device) {
  return device == kCpu ? "cpu" : concat("cuda:", device);
}

Tensor Tensor::select_flat(int axes, int64_t index) const {
  PYFLAME_VISION_ASSERT(axes <= ndim() && index >= 0 && index < shape_.slice(0, axes).product());
  Tensor view = *this;
  for (int axis = axes - 1; axis >= 0; --axis) {
    view.data_ += index % shape_[axis] * byte_stride(axis);
    index /= shape_[axis];
  }
  view.shape_ = shape_.slice(axes, ndim());
  view.strides_ = strides_.slice(axes, ndim());
  return view;
}

Tensor Tensor::clone() const {
  if (device_ != kCpu) refuse_device();
  Tensor copy = empty(shape_, dtype_);
  if (numel() == 0) return copy;
  if (is_contiguous())
    std::memcpy(copy.data_, data_, numel() * size_of(dtype_));
  else
    copy_out(*this, 0, data_, copy.data_);
  return copy;
}

double Tensor::at(const Dims& index) const {
  if (index.size() != ndim()) fail("Tensor", "index ", index, " does not fit shape ", shape_);
  const std::byte* address = bytes();
  for (int axis = 0; axis < ndim(); ++axis) {
    if (index[axis] < 0 || index[axis] >= shape_[axis])
      fail("Tensor", "index ", index, " is outside shape ", shape_);
    address += index[axis] * byte_stride(axis);
  }
  return load_value(address, dtype_);
}

}  // namespace pyflame_vision
