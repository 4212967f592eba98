#pragma once

// As `torch.nn.functional` in evaluation mode. Weights and statistics must be constants.

#include <climits>
#include <optional>

#include "pyflame_vision/core/geometry.h"
#include "pyflame_vision/nn/value.h"

namespace pyflame_vision::nn {

using MaybeValue = std::optional<Value>;

struct Activation {
  enum class Kind : uint8_t {
    identity,
    relu,
    relu6,
    leaky_relu,
    sigmoid,
    tanh,
    silu,
    gelu,
    gelu_tanh,
    hardsigmoid,
    hardswish,
  };

  Kind kind = Kind::identity;
  float negative_slope = 0.01F;
};

/// How a kernel moves over an image.
struct Sliding {
  static constexpr Size kUsualStride{INT_MIN, INT_MIN};

  /// As in torch, it is usually 1 for a convolution, and the kernel's size for a pool.
  Size stride = kUsualStride;
  Size padding = {0, 0};
  Size dilation = {1, 1};
  /// Pads so that the size stays, in place of `padding`. For convolutions.
  bool same = false;
  /// Counts a last window that sticks out. For pooling.
  bool ceil_mode = false;

  Size stride_or(Size usual) const { return stride == kUsualStride ? usual : stride; }
};

Value activate(const Value& x, Activation activation);
Value conv2d(const Value& x, const Value& weight, const MaybeValue& bias = {},
             const Sliding& sliding = {}, int groups = 1);
Value linear(const Value& x, const Value& weight, const MaybeValue& bias = {});
Value batch_norm(const Value& x, const Value& mean, const Value& variance, const MaybeValue& weight,
                 const MaybeValue& bias, double eps = 1e-5);
Value layer_norm(const Value& x, const Dims& normalized_shape, const MaybeValue& weight,
                 const MaybeValue& bias, double eps = 1e-5);

Value max_pool2d(const Value& x, Size kernel, const Sliding& sliding = {});
Value avg_pool2d(const Value& x, Size kernel, const Sliding& sliding = {},
                 bool count_include_pad = true, std::optional<int> divisor_override = {});
/// A side of -1 stays as it is.
Value adaptive_avg_pool2d(const Value& x, Size output);
Value adaptive_max_pool2d(const Value& x, Size output);
Value mean(const Value& x, const Dims& axes, bool keep_axes = false);

Value softmax(const Value& x, int axis);
/// Both have at least two axes; the leading ones broadcast.
Value matmul(const Value& a, const Value& b);

struct Attended {
  Value output;
  /// [..., queries, keys]. Computed only if it is used.
  Value weights;
};

/// Of [..., tokens, features]. `mask` is added to the scores.
Attended scaled_dot_product_attention(const Value& query, const Value& key, const Value& value,
                                      const MaybeValue& mask = {},
                                      std::optional<double> scale = {});

/// Of [N, tokens, features], before the output projection. The weights are [N, heads, ...].
Attended multi_head_attention(const Value& query, const Value& key, const Value& value, int heads,
                              const Value& in_weight, const MaybeValue& in_bias);

}  // namespace pyflame_vision::nn
