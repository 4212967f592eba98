#include "nn/layers/behaviours.h"

namespace pyflame_vision::nn {
namespace {

Sliding sliding_of(const Module& self, Size dilation) {
  return {pair_of(self, "stride"), pair_of(self, "padding"), dilation, false,
          flag_of(self, "ceil_mode")};
}

Value forward_max_pool(const Module& self, const Value& x) {
  return max_pool2d(x, pair_of(self, "kernel_size"), sliding_of(self, pair_of(self, "dilation")));
}

Value forward_avg_pool(const Module& self, const Value& x) {
  std::optional<int> divisor;
  if (!is_none(self, "divisor_override")) divisor = integer_of(self, "divisor_override");
  return avg_pool2d(x, pair_of(self, "kernel_size"), sliding_of(self, {1, 1}),
                    flag_of(self, "count_include_pad"), divisor);
}

constexpr Behaviour kMaxPool{"MaxPool2d", forward_max_pool};
constexpr Behaviour kAvgPool{"AvgPool2d", forward_avg_pool};
constexpr Behaviour kAdaptiveAvgPool{"AdaptiveAvgPool2d", [](const Module& self, const Value& x) {
                                       return adaptive_avg_pool2d(x, pair_of(self, "output_size"));
                                     }};
constexpr Behaviour kAdaptiveMaxPool{"AdaptiveMaxPool2d", [](const Module& self, const Value& x) {
                                       return adaptive_max_pool2d(x, pair_of(self, "output_size"));
                                     }};

ModulePtr make_pool(const Behaviour& behaviour, Size kernel, const Sliding& sliding,
                    Named<Setting> more) {
  more.insert(more.begin(), {{"kernel_size", as_setting(kernel)},
                             {"stride", as_setting(sliding.stride_or(kernel))},
                             {"padding", as_setting(sliding.padding)},
                             {"ceil_mode", sliding.ceil_mode}});
  return make_module(behaviour, std::move(more));
}

}  // namespace

ModulePtr MaxPool2d(Size kernel, const Sliding& sliding) {
  return make_pool(kMaxPool, kernel, sliding, {{"dilation", as_setting(sliding.dilation)}});
}

ModulePtr AvgPool2d(Size kernel, const Sliding& sliding, bool count_include_pad,
                    std::optional<int> divisor_override) {
  return make_pool(
      kAvgPool, kernel, sliding,
      {{"count_include_pad", count_include_pad},
       {"divisor_override", divisor_override ? Setting(*divisor_override) : Setting()}});
}

ModulePtr AdaptiveAvgPool2d(Size output) {
  return make_module(kAdaptiveAvgPool, {{"output_size", as_setting(output)}});
}
ModulePtr AdaptiveMaxPool2d(Size output) {
  return make_module(kAdaptiveMaxPool, {{"output_size", as_setting(output)}});
}

Behaviours pooling_behaviours() {
  return {&kMaxPool, &kAvgPool, &kAdaptiveAvgPool, &kAdaptiveMaxPool};
}

}  // namespace pyflame_vision::nn
