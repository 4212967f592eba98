#pragma once

#include <memory>
#include <span>

#include "pyflame_vision/core/tensor.h"

namespace pyflame_vision::nn {

struct Node;

/// How a parameter starts out.
struct Init {
  enum class Kind : uint8_t { constant, uniform, normal };

  Kind kind = Kind::constant;
  /// The constant, the bound on either side of zero, or the standard deviation.
  double scale = 0;
};

/// A float32 tensor within a model, known by its shape and by how it is made. Operations on values
/// check shapes and compute nothing; a `Plan` computes. It is immutable and cheap to copy.
class Value {
 public:
  explicit Value(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  /// Stands for a tensor that is given when the plan runs.
  static Value input(const Dims& shape);
  /// Copies the tensor, unless it is read-only and needs no conversion. int64 stays int64.
  static Value constant(const Tensor& tensor);
  static Value constant(double number);
  /// A constant that takes memory only once it is used, so a model that loads weights draws none.
  static Value parameter(const Dims& shape, Init init);

  const Node& node() const { return *node_; }
  const Dims& shape() const;
  int ndim() const { return shape().size(); }
  bool is_constant() const;
  /// A constant's numbers: contiguous and read-only.
  const Tensor& tensor() const;

  // As torch's. Negative axes count from the end.

  /// One side may be -1.
  Value reshape(Dims shape) const;
  Value flatten(int first = 0, int last = -1) const;
  Value permute(const Dims& axes) const;
  Value transpose(int first, int second) const;
  Value expand(Dims shape) const;
  Value narrow(int axis, int64_t start, int64_t length, int64_t step = 1) const;
  Value select(int axis, int64_t index) const;
  Value unsqueeze(int axis) const;

  /// The axis as a non-negative number, or an error.
  int checked_axis(const char* op, int64_t axis) const;

 private:
  std::shared_ptr<const Node> node_;
};

// These broadcast.
Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
Value operator/(const Value& a, const Value& b);

Value cat(std::span<const Value> values, int axis);

}  // namespace pyflame_vision::nn
