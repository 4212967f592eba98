#include "pyflame_vision/transforms/pipe_steps.h"

#include <cmath>

#include "pyflame_vision/core/error.h"
#include "runtime/patches.h"

namespace pyflame_vision::transforms {
namespace {

// A picture's mode describes its values, so it cannot outlive a change of dtype.
void cast_values(Image& image, DType dtype, bool saturate) {
  if (dtype == image.dtype()) return;
  image.graph.cast(dtype, saturate);
  if (image.kind == Kind::picture) image.kind = Kind::array;
  if (image.kind == Kind::file) image.kind = Kind::tensor;
}

}  // namespace

template <graph::Arithmetic::Operator kOperator>
void WithConstant<kOperator>::check() const {
  if (values.empty()) fail(kName, "it needs at least one value");
  for (const double value : values) {
    if (!std::isfinite(value)) fail(kName, "the value ", value, " is not finite");
    if (kOperator == graph::Arithmetic::Operator::divide && value == 0)
      fail(kName, "it cannot divide by zero");
  }
}

template <graph::Arithmetic::Operator kOperator>
void WithConstant<kOperator>::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    if (values.size() != 1 && std::ssize(values) != image.channels())
      fail(kName, "it has ", values.size(), " values, but the image has ", image.channels(),
           " channels");
    if (!is_floating(image.dtype())) cast_values(image, DType::float32, false);
    image.graph.append_point(graph::Arithmetic{kOperator, values});
  });
}

template struct WithConstant<graph::Arithmetic::Operator::add>;
template struct WithConstant<graph::Arithmetic::Operator::subtract>;
template struct WithConstant<graph::Arithmetic::Operator::multiply>;
template struct WithConstant<graph::Arithmetic::Operator::divide>;

void CastTo::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) { cast_values(image, dtype, saturate); });
}

void ToPlanar::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([](Image& image) {
    image.kind = Kind::tensor;
    image.has_channel_axis = true;
  });
}

void Patchify::check() const {
  if (patch_size < 1) fail(kName, "patch_size must be positive, got ", patch_size);
}

void Patchify::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    if (image.kind == Kind::picture && image.mode == "1") image.graph.cast(DType::boolean);
    store_as_patches(image, patch_size, kName);
    if (image.kind != Kind::array) image.kind = Kind::tensor;
  });
}

}  // namespace pyflame_vision::transforms
