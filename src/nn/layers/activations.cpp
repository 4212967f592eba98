#include "nn/layers/behaviours.h"

namespace pyflame_vision::nn {
namespace {

template <Activation::Kind Kind>
Value forward_plain(const Module&, const Value& x) {
  return activate(x, {Kind});
}

Value forward_leaky_relu(const Module& self, const Value& x) {
  return activate(
      x, {Activation::Kind::leaky_relu, static_cast<float>(number_of(self, "negative_slope"))});
}

Activation gelu_named(const Setting& approximate) {
  if (approximate == Setting("none")) return {Activation::Kind::gelu};
  if (approximate != Setting("tanh")) fail("GELU", "approximate must be 'none' or 'tanh'");
  return {Activation::Kind::gelu_tanh};
}

Value forward_gelu(const Module& self, const Value& x) {
  return activate(x, gelu_named(self.setting("approximate")));
}
Value forward_softmax(const Module& self, const Value& x) {
  return softmax(x, integer_of(self, "dim"));
}

constexpr Behaviour kReLU{"ReLU", forward_plain<Activation::Kind::relu>};
constexpr Behaviour kReLU6{"ReLU6", forward_plain<Activation::Kind::relu6>};
constexpr Behaviour kLeakyReLU{"LeakyReLU", forward_leaky_relu};
constexpr Behaviour kSigmoid{"Sigmoid", forward_plain<Activation::Kind::sigmoid>};
constexpr Behaviour kTanh{"Tanh", forward_plain<Activation::Kind::tanh>};
constexpr Behaviour kSiLU{"SiLU", forward_plain<Activation::Kind::silu>};
constexpr Behaviour kGELU{"GELU", forward_gelu};
constexpr Behaviour kHardsigmoid{"Hardsigmoid", forward_plain<Activation::Kind::hardsigmoid>};
constexpr Behaviour kHardswish{"Hardswish", forward_plain<Activation::Kind::hardswish>};
constexpr Behaviour kSoftmax{"Softmax", forward_softmax};

}  // namespace

ModulePtr ReLU() { return make_module(kReLU); }
ModulePtr ReLU6() { return make_module(kReLU6); }
ModulePtr LeakyReLU(double negative_slope) {
  return make_module(kLeakyReLU, {{"negative_slope", negative_slope}});
}
ModulePtr Sigmoid() { return make_module(kSigmoid); }
ModulePtr Tanh() { return make_module(kTanh); }
ModulePtr SiLU() { return make_module(kSiLU); }
ModulePtr Hardsigmoid() { return make_module(kHardsigmoid); }
ModulePtr Hardswish() { return make_module(kHardswish); }
ModulePtr Softmax(int axis) { return make_module(kSoftmax, {{"dim", axis}}); }

ModulePtr GELU(const std::string& approximate) {
  gelu_named(approximate);
  return make_module(kGELU, {{"approximate", approximate}});
}

Behaviours activation_behaviours() {
  return {&kReLU, &kReLU6, &kLeakyReLU,   &kSigmoid,   &kTanh,
          &kSiLU, &kGELU,  &kHardsigmoid, &kHardswish, &kSoftmax};
}

}  // namespace pyflame_vision::nn
