#include "nn/layers/behaviours.h"

namespace pyflame_vision::nn {
namespace {

Value forward_unchanged(const Module&, const Value& x) { return x; }
Value forward_permute(const Module& self, const Value& x) {
  return x.permute(dims_of(self, "dims"));
}

Value forward_flatten(const Module& self, const Value& x) {
  return x.flatten(integer_of(self, "start_dim"), integer_of(self, "end_dim"));
}

Value forward_sequence(const Module& self, const Value& x) {
  Value y = x;
  for (const auto& [name, child] : self.children()) y = child->forward(y);
  return y;
}

constexpr Behaviour kIdentity{"Identity", forward_unchanged};
constexpr Behaviour kDropout{"Dropout", forward_unchanged};
constexpr Behaviour kFlatten{"Flatten", forward_flatten};
constexpr Behaviour kPermute{"Permute", forward_permute};
constexpr Behaviour kSequential{"Sequential", forward_sequence};

ModulePtr numbered(ModulePtr container, const std::vector<ModulePtr>& children) {
  for (size_t i = 0; i < children.size(); ++i) container->add(std::to_string(i), children[i]);
  return container;
}

}  // namespace

ModulePtr Identity() { return make_module(kIdentity); }
ModulePtr Flatten(int first, int last) {
  return make_module(kFlatten, {{"start_dim", first}, {"end_dim", last}});
}
ModulePtr Permute(const Dims& axes) { return make_module(kPermute, {{"dims", as_setting(axes)}}); }

ModulePtr Dropout(double p) {
  if (!(p >= 0 && p <= 1)) fail("Dropout", "p is ", p, "; it must be between 0 and 1");
  return make_module(kDropout, {{"p", p}});
}

ModulePtr Sequential(const std::vector<ModulePtr>& layers) {
  return numbered(make_module(kSequential), layers);
}

ModulePtr ModuleList(const std::vector<ModulePtr>& modules) {
  return numbered(std::make_shared<Module>("ModuleList"), modules);
}

Behaviours layer_behaviours() {
  Behaviours all{&kIdentity, &kDropout, &kFlatten, &kPermute, &kSequential};
  for (const Behaviours& more :
       {weighted_behaviours(), pooling_behaviours(), activation_behaviours()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

}  // namespace pyflame_vision::nn
