#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <string>

#include "pyflame_vision/core/dtype.h"

namespace pyflame_vision {

/// A shape or strides, held without allocating.
class Dims {
 public:
  static constexpr int kMaxRank = 8;

  Dims() = default;
  Dims(std::initializer_list<int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Negative axes count from the end.
  int64_t& operator[](int axis) { return values_[axis < 0 ? axis + size_ : axis]; }
  int64_t operator[](int axis) const { return values_[axis < 0 ? axis + size_ : axis]; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }

  void push_back(int64_t value);
  /// The axes [first, last).
  Dims slice(int first, int last) const;
  Dims operator+(const Dims& tail) const;
  /// The product of the values, or INT64_MAX where that overflows.
  int64_t product() const;

  bool operator==(const Dims& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  std::array<int64_t, kMaxRank> values_{};
  int size_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Dims& dims);

/// The CPU, or a CUDA device by its index.
using Device = int;
inline constexpr Device kCpu = -1;

/// "cpu" or "cuda:0".
std::string name_of_device(Device device);

/// A strided view of memory that it keeps alive. Copies and views share that memory.
class Tensor {
 public:
  /// Wraps memory that `owner` keeps alive. Strides are in elements and may be zero or negative.
  Tensor(void* data, DType dtype, const Dims& shape, const Dims& strides,
         std::shared_ptr<void> owner, bool read_only = false);

  /// Uninitialised, contiguous memory.
  static Tensor empty(const Dims& shape, DType dtype);
  /// The size of such a tensor. Refuses a negative side, and a size over the limit.
  static int64_t checked_bytes(const Dims& shape, DType dtype);
  static Dims contiguous_strides(const Dims& shape);

  /// These are for the CPU to read, so they refuse a tensor on a GPU.
  std::byte* bytes() const {
    if (device_ != kCpu) [[unlikely]]
      refuse_device();
    return data_;
  }
  /// Throws a TypeError unless the elements are Ts; see `is_readable_as`.
  template <class T>
  T* data() const {
    if (!is_readable_as<std::remove_cv_t<T>>(dtype_)) [[unlikely]]
      refuse_element_type();
    return reinterpret_cast<T*>(bytes());
  }
  /// On whichever device it is.
  std::byte* address() const { return data_; }
  Device device() const { return device_; }
  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  const std::shared_ptr<void>& owner() const { return owner_; }
  bool read_only() const { return read_only_; }

  /// Whether the unused fourth byte of three-channel pixels may be overwritten, as in Pillow's
  /// memory. That lets a store write whole vectors.
  bool has_spare_channel() const { return has_spare_channel_; }
  void declare_spare_channel() { has_spare_channel_ = true; }

  int ndim() const { return shape_.size(); }
  int64_t numel() const { return shape_.product(); }
  int64_t byte_stride(int axis) const { return strides_[axis] * size_of(dtype_); }
  bool is_contiguous() const;
  /// The lowest byte of any element, and one past the highest.
  const std::byte* begin() const;
  const std::byte* end() const;

  /// Views. Negative axes count from the end.
  Tensor select(int axis, int64_t index) const;
  Tensor narrow(int axis, int64_t start, int64_t length) const;
  Tensor move_axis(int from, int to) const;
  Tensor unsqueeze(int axis) const;
  /// Other axes over the same memory, from the same first element.
  Tensor restrided(const Dims& shape, const Dims& strides) const;
  /// The same shape and strides, in elements of another dtype.
  Tensor reinterpreted(DType dtype) const;
  /// Entry `index` of the first `axes` axes taken as one, in row-major order.
  Tensor select_flat(int axes, int64_t index) const;

  /// A contiguous copy, of a tensor on the CPU.
  Tensor clone() const;

  /// One element, for tests and examples.
  double at(const Dims& index) const;

 private:
  friend struct DeviceTensors;

  int checked_axis(int axis) const;
  [[noreturn]] void refuse_device() const;
  [[noreturn]] void refuse_element_type() const;

  std::byte* data_;
  Device device_ = kCpu;
  DType dtype_;
  bool read_only_;
  bool has_spare_channel_ = false;
  Dims shape_;
  Dims strides_;
  std::shared_ptr<void> owner_;
};

}  // namespace pyflame_vision
