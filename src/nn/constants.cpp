#include <algorithm>

#include "nn/node.h"
#include "ops/numbers.h"
#include "pyflame_vision/core/distributions.h"

namespace pyflame_vision::nn {
namespace {

Tensor frozen(const Tensor& tensor) {
  return {tensor.bytes(), tensor.dtype(), tensor.shape(), tensor.strides(), tensor.owner(), true};
}

Tensor drawn(const Dims& shape, Init init, uint64_t seed) {
  const Tensor tensor = Tensor::empty(shape, DType::float32);
  const std::span values(tensor.data<float>(), tensor.numel());
  const auto scale = static_cast<float>(init.scale);
  SampleStream random(seed, 0, 0);
  if (init.kind == Init::Kind::constant) {
    std::fill(values.begin(), values.end(), scale);
  } else if (init.kind == Init::Kind::uniform) {
    fill_unit(random, values);
    for (float& value : values) value = (2 * value - 1) * scale;
  } else {
    fill_normal(random, values);
    for (float& value : values) value *= scale;
  }
  return frozen(tensor);
}

}  // namespace

const Tensor& op::Constant::tensor() const {
  std::call_once(state_->once, [this] { state_->made = state_->make(); });
  return *state_->made;
}

Value Value::constant(const Tensor& tensor) {
  Tensor own =
      ops::dense_as(tensor, tensor.dtype() == DType::int64 ? DType::int64 : DType::float32);
  if (own.bytes() == tensor.bytes() && !tensor.read_only()) own = own.clone();
  return make_value(op::Constant([kept = frozen(own)] { return kept; }), {}, tensor.shape());
}

Value Value::constant(double number) { return parameter({}, {Init::Kind::constant, number}); }

Value Value::parameter(const Dims& shape, Init init) {
  const uint64_t seed = init.kind == Init::Kind::constant ? 0 : default_generator().next_pair();
  return make_value(op::Constant([=] { return drawn(shape, init, seed); }), {}, shape);
}

bool Value::is_constant() const { return std::holds_alternative<op::Constant>(node_->op); }

const Tensor& Value::tensor() const {
  if (!is_constant())
    fail("nn", "a value of shape ", shape(), " is computed, but must be a constant");
  return std::get<op::Constant>(node_->op).tensor();
}

}  // namespace pyflame_vision::nn
