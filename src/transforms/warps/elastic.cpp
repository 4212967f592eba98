#include "pyflame_vision/transforms/elastic.h"

#include "pyflame_vision/core/distributions.h"
#include "pyflame_vision/runtime/evaluate.h"
#include "pyflame_vision/transforms/blur.h"
#include "transforms/checks.h"
#include "transforms/warps/warp_image.h"

namespace pyflame_vision::transforms {
namespace {

void displace(Sample& sample, const Tensor& field, InterpolationMode mode, const WarpFill& fill,
              const Call& call) {
  const Size size = sample.size("elastic");
  if (field.shape() != Dims{size.height, size.width, 2})
    fail("elastic", "the displacement is for ", field.shape()[0], 'x', field.shape()[1],
         ", but the image is ", size);
  sample.move(ElasticMotion{field}, call);
  sample.for_each_target([&](Image& image) {
    warp_image("elastic", image, {.input = size, .canvas = size, .displacement = field}, mode, fill,
               call);
  });
}

}  // namespace

void Elastic::check() const {
  check_warp_mode("elastic", interpolation);
  const Dims shape = displacement ? displacement->shape() : Dims{};
  if (shape.size() != 4 || shape[0] != 1 || shape[3] != 2)
    fail("elastic", "the displacement has shape ", shape, "; it must be [1, H, W, 2]");
}

void Elastic::apply(Sample& sample, const Call& call) const {
  if (owns_displacement && displacement->dtype() == DType::float32)
    return displace(sample, displacement->select(0, 0), interpolation, fill, call);
  Image field(displacement->select(0, 0), Kind::array);
  field.graph.cast(DType::float32);
  displace(sample, evaluate(field), interpolation, fill, call);
}

void ElasticTransform::check() const {
  check_warp_mode(kName, interpolation);
  for (const double value : alpha.both()) check_finite(kName, "alpha", value);
  for (const double value : sigma.both()) check_distance(kName, "sigma", value);
}

ElasticTransform::Draws ElasticTransform::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  using enum graph::Arithmetic::Operator;
  Tensor field = Tensor::empty({1, input.height, input.width, 2}, DType::float32);
  const Tensor noise = Tensor::empty({input.height, input.width}, DType::float32);
  for (int axis = 0; axis < 2; ++axis) {
    fill_unit(call.random, {noise.data<float>(), static_cast<size_t>(noise.numel())});
    Image offsets(noise);
    const auto combine = [&](graph::Arithmetic::Operator op, double constant) {
      offsets.graph.append_point(graph::Arithmetic{op, {constant}});
    };
    combine(multiply, 2);
    combine(subtract, 1);
    if (sigma[axis] > 0) {
      const int size = static_cast<int>(8 * sigma[axis] + 1) | 1;
      const Blur blur{{size, size}, sigma};
      blur.check();
      blur.apply_to(offsets);
    }
    combine(multiply, alpha[axis]);
    combine(divide, axis == 0 ? input.width : input.height);
    evaluate_into(offsets, field.select(0, 0).select(2, axis));
  }
  return {field};
}

Elastic ElasticTransform::with(const Draws& draws) const {
  return {draws.displacement, interpolation, fill, /*owns_displacement=*/true};
}

}  // namespace pyflame_vision::transforms
