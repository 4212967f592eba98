#include <cmath>

#include "nn/layers/behaviours.h"

namespace pyflame_vision::nn {
namespace {

Value forward_conv(const Module& self, const Value& x) {
  const auto* named = std::get_if<std::string>(&self.setting("padding"));
  if (named != nullptr && *named != "same" && *named != "valid")
    fail("Conv2d", "padding '", *named, "' is neither 'same' nor 'valid'");
  const Sliding sliding{pair_of(self, "stride"),
                        named != nullptr ? Size{0, 0} : pair_of(self, "padding"),
                        pair_of(self, "dilation"), named != nullptr && *named == "same"};
  return conv2d(x, self.parameter("weight"), self.find_parameter("bias"), sliding,
                integer_of(self, "groups"));
}

Value forward_linear(const Module& self, const Value& x) {
  return linear(x, self.parameter("weight"), self.find_parameter("bias"));
}

template <int FewestAxes, int MostAxes>
Value forward_batch_norm(const Module& self, const Value& x) {
  if (x.ndim() < FewestAxes || x.ndim() > MostAxes)
    fail(self.kind(), "the input must be ", MostAxes == 4 ? "[N, C, H, W]" : "[N, C] or [N, C, L]",
         ", got ", x.shape());
  return batch_norm(x, self.parameter("running_mean"), self.parameter("running_var"),
                    self.find_parameter("weight"), self.find_parameter("bias"),
                    number_of(self, "eps"));
}

Value forward_layer_norm(const Module& self, const Value& x) {
  return layer_norm(x, dims_of(self, "normalized_shape"), self.find_parameter("weight"),
                    self.find_parameter("bias"), number_of(self, "eps"));
}

Value forward_layer_norm_2d(const Module& self, const Value& x) {
  return forward_layer_norm(self, x.permute({0, 2, 3, 1})).permute({0, 3, 1, 2});
}

Value forward_attention(const Module& self, const Value& x) {
  return self.call("out_proj", multi_head_attention(x, x, x, integer_of(self, "num_heads"),
                                                    self.parameter("in_proj_weight"),
                                                    self.find_parameter("in_proj_bias"))
                                   .output);
}

constexpr Behaviour kConv2d{"Conv2d", forward_conv};
constexpr Behaviour kLinear{"Linear", forward_linear};
constexpr Behaviour kBatchNorm1d{"BatchNorm1d", forward_batch_norm<2, 3>};
constexpr Behaviour kBatchNorm2d{"BatchNorm2d", forward_batch_norm<4, 4>};
constexpr Behaviour kLayerNorm{"LayerNorm", forward_layer_norm};
constexpr Behaviour kLayerNorm2d{"LayerNorm2d", forward_layer_norm_2d};
constexpr Behaviour kAttention{"MultiheadAttention", forward_attention};

Parameter filled_if(bool present, const Dims& shape, double value) {
  return {present ? MaybeValue(Value::parameter(shape, {Init::Kind::constant, value}))
                  : std::nullopt};
}

ModulePtr with_weight_and_bias(ModulePtr layer, const Dims& shape, bool bias) {
  const auto fan_in =
      static_cast<double>(std::max<int64_t>(shape.slice(1, shape.size()).product(), 1));
  const Init init{Init::Kind::uniform, 1 / std::sqrt(fan_in)};
  layer->add("weight", Parameter{Value::parameter(shape, init)});
  layer->add("bias",
             Parameter{bias ? MaybeValue(Value::parameter({shape[0]}, init)) : std::nullopt});
  return layer;
}

ModulePtr make_batch_norm(const Behaviour& behaviour, int64_t features,
                          const BatchNormOptions& options) {
  ModulePtr layer = make_module(
      behaviour, {{"num_features", features},
                  {"eps", options.eps},
                  {"momentum", options.momentum ? Setting(*options.momentum) : Setting()},
                  {"affine", options.affine}});
  layer->add("weight", filled_if(options.affine, {features}, 1));
  layer->add("bias", filled_if(options.affine && options.bias, {features}, 0));
  layer->add("running_mean", Parameter{filled_if(true, {features}, 0).value, true});
  layer->add("running_var", Parameter{filled_if(true, {features}, 1).value, true});
  const Tensor count = Tensor::empty({}, DType::int64);
  *count.data<int64_t>() = 0;
  layer->add("num_batches_tracked", Parameter{Value::constant(count), true});
  return layer;
}

ModulePtr make_layer_norm(const Behaviour& behaviour, const Dims& shape, double eps, bool affine,
                          bool bias) {
  ModulePtr layer = make_module(
      behaviour,
      {{"normalized_shape", as_setting(shape)}, {"eps", eps}, {"elementwise_affine", affine}});
  layer->add("weight", filled_if(affine, shape, 1));
  layer->add("bias", filled_if(affine && bias, shape, 0));
  return layer;
}

}  // namespace

ModulePtr Conv2d(int64_t in_channels, int64_t out_channels, Size kernel, const Sliding& sliding,
                 int groups, bool bias) {
  if (groups < 1 || in_channels < 1 || out_channels < 1 || in_channels % groups != 0 ||
      out_channels % groups != 0)
    fail("Conv2d", in_channels, " and ", out_channels,
         " channels must both be positive multiples of groups = ", groups);
  ModulePtr layer = make_module(
      kConv2d, {{"in_channels", in_channels},
                {"out_channels", out_channels},
                {"kernel_size", as_setting(kernel)},
                {"stride", as_setting(sliding.stride_or({1, 1}))},
                {"padding", sliding.same ? Setting("same") : as_setting(sliding.padding)},
                {"dilation", as_setting(sliding.dilation)},
                {"groups", groups}});
  return with_weight_and_bias(
      layer, {out_channels, in_channels / groups, kernel.height, kernel.width}, bias);
}

ModulePtr Linear(int64_t in_features, int64_t out_features, bool bias) {
  return with_weight_and_bias(
      make_module(kLinear, {{"in_features", in_features}, {"out_features", out_features}}),
      {out_features, in_features}, bias);
}

ModulePtr BatchNorm1d(int64_t num_features, const BatchNormOptions& options) {
  return make_batch_norm(kBatchNorm1d, num_features, options);
}

ModulePtr BatchNorm2d(int64_t num_features, const BatchNormOptions& options) {
  return make_batch_norm(kBatchNorm2d, num_features, options);
}

ModulePtr LayerNorm(const Dims& normalized_shape, double eps, bool affine, bool bias) {
  return make_layer_norm(kLayerNorm, normalized_shape, eps, affine, bias);
}

ModulePtr LayerNorm2d(const Dims& normalized_shape, double eps, bool affine, bool bias) {
  return make_layer_norm(kLayerNorm2d, normalized_shape, eps, affine, bias);
}

ModulePtr MultiheadAttention(int64_t embed_dim, int num_heads, bool bias) {
  if (num_heads < 1 || embed_dim < 1 || embed_dim % num_heads != 0)
    fail("MultiheadAttention", "embed_dim = ", embed_dim,
         " must be a positive multiple of num_heads = ", num_heads);
  ModulePtr layer = make_module(
      kAttention, {{"embed_dim", embed_dim}, {"num_heads", num_heads}, {"batch_first", true}});
  const ModulePtr projection = Linear(embed_dim, embed_dim, bias);
  const Init xavier{Init::Kind::uniform, std::sqrt(1.5 / static_cast<double>(embed_dim))};
  layer->add("in_proj_weight", Parameter{Value::parameter({3 * embed_dim, embed_dim}, xavier)});
  layer->add("in_proj_bias", filled_if(bias, {3 * embed_dim}, 0));
  projection->add("bias", filled_if(bias, {embed_dim}, 0));
  layer->add("out_proj", projection);
  return layer;
}

Behaviours weighted_behaviours() {
  return {&kConv2d,    &kLinear,      &kBatchNorm1d, &kBatchNorm2d,
          &kLayerNorm, &kLayerNorm2d, &kAttention};
}

}  // namespace pyflame_vision::nn
