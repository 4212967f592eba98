#pragma once

// The graph behind Values. A node is checked by the function that makes it.

#include <functional>
#include <mutex>
#include <variant>
#include <vector>

#include "pyflame_vision/core/error.h"
#include "pyflame_vision/nn/functional.h"

namespace pyflame_vision::nn {

namespace op {

struct Input {};

class Constant {
 public:
  explicit Constant(std::function<Tensor()> make)
      : state_(std::make_shared<State>(std::move(make))) {}
  const Tensor& tensor() const;

 private:
  struct State {
    explicit State(std::function<Tensor()> maker) : make(std::move(maker)) {}
    std::function<Tensor()> make;
    std::once_flag once;
    std::optional<Tensor> made;
  };
  std::shared_ptr<State> state_;
};

struct Conv {
  Value weight;
  MaybeValue bias;
  Size stride;
  Size dilation;
  /// Zeros above and to the left. The output's size implies those on the other sides.
  Size before;
  int groups;
};

struct Linear {
  Value weight;
  MaybeValue bias;
};

struct BatchNorm {
  Value mean;
  Value variance;
  MaybeValue weight;
  MaybeValue bias;
  double eps;
};

/// Over the last axis.
struct LayerNorm {
  MaybeValue weight;
  MaybeValue bias;
  double eps;
};

/// Over the last axis.
struct Softmax {
  /// Whether a row that is all minus infinity gives zeros, as in attention, or NaN.
  bool allows_masked_rows = false;
};

/// Its inputs have the same leading axes.
struct MatMul {};

/// The pixels from `begin` up to `end` in steps, and what an average of them is divided by.
struct Window {
  int begin;
  int end;
  int step;
  int divisor;
};

struct Pool {
  bool largest;
  std::vector<Window> rows;
  std::vector<Window> columns;
};

/// Its inputs have the output's shape.
enum class Binary : uint8_t { add, subtract, multiply, divide, first };

struct Concat {
  int axis;
};

struct Reshape {};
struct Expand {};

struct Permute {
  Dims axes;
};

struct Narrow {
  int axis;
  int64_t start;
  int64_t step;
};

}  // namespace op

using Op = std::variant<op::Input, op::Constant, op::Conv, op::Linear, op::BatchNorm, op::LayerNorm,
                        op::Softmax, op::MatMul, op::Pool, op::Binary, Activation, op::Concat,
                        op::Reshape, op::Expand, op::Permute, op::Narrow>;

struct Node {
  Op op;
  std::vector<Value> inputs;
  Dims shape;
  /// Unique, and higher than its inputs'.
  uint64_t serial;
};

/// Refuses a shape that is negative or over the limit on bytes.
Value make_value(Op op, std::vector<Value> inputs, const Dims& shape);

/// The shape that two broadcast to.
Dims broadcast_shape(const char* op, const Dims& a, const Dims& b);

}  // namespace pyflame_vision::nn
