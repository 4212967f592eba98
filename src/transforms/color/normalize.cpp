#include "pyflame_vision/transforms/normalize.h"

#include <cmath>

#include "pyflame_vision/core/error.h"
#include "transforms/broadcast.h"

namespace pyflame_vision::transforms {
namespace {

using graph::Arithmetic;

std::vector<double> constants_for(const Image& image, const char* what,
                                  std::vector<double> values) {
  if (values.size() != 1 && std::ssize(values) != image.channels())
    fail(Normalize::kName, what, " has ", values.size(), " values, but the image, of shape ",
         image.shape(), ", has ", image.channels(), " channels");
  for (double& value : values) value = represent(value, image.dtype());
  return values;
}

void require_floats(const Image& image) {
  if (image.kind == Kind::picture || !is_floating(image.dtype()))
    fail<TypeError>(Normalize::kName, "it takes floats, got a ", image.dtype(), ' ',
                    name_of(image.kind),
                    "; put ToTensor() or ToDtype(float32, scale=True) before it");
}

std::vector<double> values_in(const Tensor& tensor) {
  const Tensor dense = tensor.clone();
  std::vector<double> values(dense.numel());
  for (int64_t i = 0; i < dense.numel(); ++i)
    values[i] = load_value(dense.bytes() + i * size_of(dense.dtype()), dense.dtype());
  return values;
}

}  // namespace

void Normalize::check() const {
  if (mean.empty() || std.empty()) fail(kName, "mean and std each need at least one value");
  for (const double value : mean)
    if (!std::isfinite(value)) fail(kName, "mean holds ", value, "; it must be finite");
  for (const double value : std)
    if (!std::isfinite(value) || value == 0)
      fail(kName, "std holds ", value, "; it must be finite and not zero");
}

void Normalize::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) {
    require_floats(image);
    std::vector<double> divisors = constants_for(image, "std", std);
    if (std::find(divisors.begin(), divisors.end(), 0.0) != divisors.end())
      fail(kName, "a value of std becomes zero in ", image.dtype());
    image.graph.append_point(
        Arithmetic{Arithmetic::Operator::subtract, constants_for(image, "mean", mean)});
    image.graph.append_point(Arithmetic{Arithmetic::Operator::divide, std::move(divisors)});
  });
}

void NormalizeByPixel::check() const {
  if (!mean || !std) fail(Normalize::kName, "it needs a mean and a std");
  Normalize{values_in(*mean), values_in(*std)}.check();
}

void NormalizeByPixel::apply(Sample& sample, const Call& /*call*/) const {
  using Function = graph::Combine::Function;
  sample.for_each_image([&](Image& image) {
    require_floats(image);
    const DType dtype = image.dtype();
    const Dims shape{image.channels(), image.size().height, image.size().width};
    const auto combine = [&](Function function, const Tensor& values, double sign) {
      // A copy, as a lazy result must not see later edits.
      graph::Graph operand(broadcast(Normalize::kName, values.clone(), "image", shape));
      operand.cast(dtype);
      operand.append_point(Arithmetic{Arithmetic::Operator::multiply, {sign}});
      for (graph::Graph* each : {&operand, &image.graph}) each->cast(graph::working_dtype(dtype));
      image.graph.append_point(graph::Combine{function}, std::move(operand));
      image.graph.cast(dtype);
    };
    combine(Function::add, *mean, -1);
    combine(Function::divide, *std, 1);
  });
}

}  // namespace pyflame_vision::transforms
