#include "pyflame_vision/transforms/normalize.h"

#include <cmath>

#include "pyflame_vision/core/error.h"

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
    if (image.kind == Kind::picture || !is_floating(image.dtype()))
      fail<TypeError>(kName, "it takes floats, got a ", image.dtype(), ' ', name_of(image.kind),
                      "; put ToTensor() or ToDtype(float32, scale=True) before it");
    std::vector<double> divisors = constants_for(image, "std", std);
    if (std::find(divisors.begin(), divisors.end(), 0.0) != divisors.end())
      fail(kName, "a value of std becomes zero in ", image.dtype());
    image.graph.append_point(
        Arithmetic{Arithmetic::Operator::subtract, constants_for(image, "mean", mean)});
    image.graph.append_point(Arithmetic{Arithmetic::Operator::divide, std::move(divisors)});
  });
}

}  // namespace pyflame_vision::transforms
