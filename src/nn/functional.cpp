#include <algorithm>
#include <cmath>

#include "nn/node.h"
#include "nn/sliding.h"

namespace pyflame_vision::nn {
namespace {

void check_weights(const char* op, const char* name, const MaybeValue& value, const Dims& shape) {
  if (value && value->shape() != shape)
    fail(op, "the ", name, " has the shape ", value->shape(), ", but must have ", shape);
  if (value && !value->is_constant()) fail(op, "the ", name, " must be a parameter, not computed");
}

}  // namespace

Value activate(const Value& x, Activation activation) {
  return activation.kind == Activation::Kind::identity ? x : make_value(activation, {x}, x.shape());
}

Value linear(const Value& x, const Value& weight, const MaybeValue& bias) {
  if (weight.ndim() != 2 || x.ndim() == 0 || x.shape()[-1] != weight.shape()[1])
    fail("linear", "an input of ", x.shape(), " does not fit a weight of ", weight.shape(),
         ": its last axis must be in_features");
  if (!weight.is_constant() || (bias && !bias->is_constant())) {
    const Value product = matmul(x.unsqueeze(0), weight.transpose(0, 1)).select(0, 0);
    return bias ? product + *bias : product;
  }
  check_weights("linear", "bias", bias, {weight.shape()[0]});
  Dims shape = x.shape();
  shape[-1] = weight.shape()[0];
  return make_value(op::Linear{weight, bias}, {x}, shape);
}

Value batch_norm(const Value& x, const Value& mean, const Value& variance, const MaybeValue& weight,
                 const MaybeValue& bias, double eps) {
  if (x.ndim() < 2 || Dims{x.shape()[1]} != mean.shape())
    fail("batch_norm", "an input of ", x.shape(), " does not have ", mean.shape(),
         " channels in axis 1");
  for (const MaybeValue& each : {MaybeValue(mean), MaybeValue(variance), weight, bias})
    check_weights("batch_norm", "weight, bias or statistic", each, mean.shape());
  return make_value(op::BatchNorm{mean, variance, weight, bias, eps}, {x}, x.shape());
}

Value layer_norm(const Value& x, const Dims& normalized_shape, const MaybeValue& weight,
                 const MaybeValue& bias, double eps) {
  const int first = x.ndim() - normalized_shape.size();
  if (first < 0 || normalized_shape.empty() || x.shape().slice(first, x.ndim()) != normalized_shape)
    fail("layer_norm", "an input of ", x.shape(), " does not end in ", normalized_shape);
  check_weights("layer_norm", "weight", weight, normalized_shape);
  check_weights("layer_norm", "bias", bias, normalized_shape);
  const Value rows = x.flatten(first);
  return make_value(op::LayerNorm{weight, bias, eps}, {rows}, rows.shape()).reshape(x.shape());
}

Value conv2d(const Value& x, const Value& weight, const MaybeValue& bias, const Sliding& given,
             int groups) {
  if (x.ndim() == 3) return conv2d(x.unsqueeze(0), weight, bias, given, groups).select(0, 0);
  const Dims& kernel = weight.shape();
  if (kernel.size() != 4 || kernel.product() == 0 || groups < 1 || kernel[0] % groups != 0)
    fail("conv2d", "a weight of ", kernel, " is not [out, in / groups, H, W] for ", groups,
         " groups");
  if (x.ndim() != 4 || x.shape()[1] != kernel[1] * groups)
    fail("conv2d", "the input must be [N, ", kernel[1] * groups, ", H, W], got ", x.shape());
  check_weights("conv2d", "weight", weight, kernel);
  check_weights("conv2d", "bias", bias, {kernel[0]});
  Sliding sliding = given;
  sliding.stride = given.stride_or({1, 1});
  if (sliding.same && sliding.stride != Size{1, 1})
    fail("conv2d", "padding='same' needs a stride of 1, got ", sliding.stride);
  const auto [down, across] = slide("conv2d", x.shape(), kernel[2], kernel[3], sliding);
  return make_value(
      op::Conv{
          weight, bias, sliding.stride, sliding.dilation, {down.before, across.before}, groups},
      {x}, {x.shape()[0], kernel[0], down.count, across.count});
}

Value mean(const Value& x, const Dims& axes, bool keep_axes) {
  Dims kept, reduced, shape;
  for (const int64_t axis : axes) x.checked_axis("mean", axis);
  int64_t count = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const bool goes = std::any_of(axes.begin(), axes.end(), [&](int64_t given) {
      return given == axis || given == axis - x.ndim();
    });
    (goes ? reduced : kept).push_back(axis);
    if (goes) count *= x.shape()[axis];
    if (!goes || keep_axes) shape.push_back(goes ? 1 : x.shape()[axis]);
  }
  const bool over_pixels = x.ndim() == 4 && reduced == Dims{2, 3};
  const Value planes =
      over_pixels ? x : x.permute(kept + reduced).reshape({1, shape.product(), count, 1});
  return adaptive_avg_pool2d(planes, {1, 1}).reshape(shape);
}

Value softmax(const Value& x, int axis) {
  if (x.checked_axis("softmax", axis) != x.ndim() - 1)
    return softmax(x.transpose(axis, -1), -1).transpose(axis, -1);
  return make_value(op::Softmax{}, {x}, x.shape());
}

Value matmul(const Value& a, const Value& b) {
  if (a.ndim() < 2 || b.ndim() < 2 || a.shape()[-1] != b.shape()[-2])
    fail("matmul", a.shape(), " and ", b.shape(), " are not matrices that can be multiplied");
  const Dims batch =
      broadcast_shape("matmul", a.shape().slice(0, a.ndim() - 2), b.shape().slice(0, b.ndim() - 2));
  const int64_t rows = a.shape()[-2], depth = a.shape()[-1], columns = b.shape()[-1];
  return make_value(op::MatMul{},
                    {a.expand(batch + Dims{rows, depth}), b.expand(batch + Dims{depth, columns})},
                    batch + Dims{rows, columns});
}

Attended scaled_dot_product_attention(const Value& query, const Value& key, const Value& value,
                                      const MaybeValue& mask, std::optional<double> scale) {
  const auto features = static_cast<double>(query.shape()[query.checked_axis("attention", -1)]);
  const Value scaled = query * Value::constant(scale.value_or(1 / std::sqrt(features)));
  const Value scores = matmul(scaled, key.transpose(-1, -2));
  const Value masked = mask ? scores + *mask : scores;
  const Value weights =
      make_value(op::Softmax{.allows_masked_rows = true}, {masked}, masked.shape());
  return {matmul(weights, value), weights};
}

Attended multi_head_attention(const Value& query, const Value& key, const Value& value, int heads,
                              const Value& in_weight, const MaybeValue& in_bias) {
  const int64_t features = in_weight.shape()[in_weight.checked_axis("attention", -1)];
  if (heads < 1 || features % heads != 0)
    fail("attention", features, " features do not divide into ", heads, " heads");
  const Value from_query = linear(query, in_weight, in_bias);
  const auto split = [&](const Value& tokens, int part) {
    if (tokens.ndim() != 3)
      fail("attention", "an input must be [N, tokens, features], got ", tokens.shape());
    const Value all =
        &tokens.node() == &query.node() ? from_query : linear(tokens, in_weight, in_bias);
    return all.narrow(2, part * features, features)
        .reshape({tokens.shape()[0], tokens.shape()[1], heads, features / heads})
        .transpose(1, 2);
  };
  const auto [output, weights] =
      scaled_dot_product_attention(split(query, 0), split(key, 1), split(value, 2));
  return {output.transpose(1, 2).flatten(2), weights};
}

}  // namespace pyflame_vision::nn
