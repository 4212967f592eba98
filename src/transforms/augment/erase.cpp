#include "pyflame_vision/transforms/erase.h"

#include <cmath>

#include "pyflame_vision/core/distributions.h"
#include "pyflame_vision/transforms/channels.h"
#include "transforms/broadcast.h"
#include "transforms/checks.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

Tensor normal_noise(const Dims& shape, Random& random) {
  Tensor noise = Tensor::empty(shape, DType::float32);
  fill_normal(random, {noise.data<float>(), static_cast<size_t>(noise.numel())});
  return noise;
}

}  // namespace

void Erase::check() const {
  if (!value) fail("erase", "no value is given");
  for (const int side : {rect.top, rect.left, rect.height, rect.width}) {
    check_offset("erase", "the region", side);
    check_at_least("erase", "each of i, j, h and w", side, 0);
  }
}

void Erase::apply(Sample& sample, const Call& /*call*/) const {
  const Tensor kept = value->clone();  // A lazy result must not see later edits.
  sample.for_each_image([&](Image& image) {
    Rect inside = rect;
    inside.height = std::min(rect.bottom(), image.size().height) - rect.top;
    inside.width = std::min(rect.right(), image.size().width) - rect.left;
    if (inside.height <= 0 || inside.width <= 0) return;
    const Dims batch = kept.ndim() > 3 ? image.graph.batch_shape() : Dims{};
    graph::Graph patch(broadcast("erase", kept, "region",
                                 batch + Dims{image.channels(), inside.height, inside.width}));
    patch.cast(image.dtype());
    image.graph.append_point(graph::Paste{inside}, std::move(patch));
  });
}

void RandomErasing::check() const {
  check_probability(kName, p);
  check_bounds(kName, "scale", scale, 0, 1);
  check_bounds(kName, "ratio", ratio, 1e-30, kLargestFinite);
}

std::optional<RandomErasing::Draws> RandomErasing::draw(Sample& sample, const Call& call) const {
  const Size input = sample.size(kName);
  const int channels = shared_channels(kName, sample);
  Random& random = call.random;
  if (value.size() > 1 && std::ssize(value) != channels)
    fail(kName, "value has ", value.size(), " entries, but the image has ", channels, " channels");
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area = 1.0 * input.height * input.width * random.uniform(scale[0], scale[1]);
    const double aspect = random.log_uniform(ratio[0], ratio[1]);
    const double height = std::nearbyint(std::sqrt(area * aspect));
    const double width = std::nearbyint(std::sqrt(area / aspect));
    if (!(height < input.height && width < input.width)) continue;
    Draws draws{0, 0, static_cast<int>(height), static_cast<int>(width)};
    if (value.empty()) {
      draws.v = normal_noise({channels, draws.h, draws.w}, random);
    } else {
      draws.v = Tensor::empty({std::ssize(value), 1, 1}, DType::float32);
      std::copy(value.begin(), value.end(), draws.v->data<float>());
    }
    draws.i = static_cast<int>(random.integer(0, input.height - draws.h + 1));
    draws.j = static_cast<int>(random.integer(0, input.width - draws.w + 1));
    return draws;
  }
  return std::nullopt;
}

Erase RandomErasing::with(const Draws& draws) const {
  return {{draws.i, draws.j, draws.h, draws.w}, draws.v};
}

void GaussianNoise::check() const {
  check_finite("gaussian_noise", "the mean", mean);
  check_at_least("gaussian_noise", "sigma", sigma, 0);
}

void GaussianNoise::apply(Sample& sample, const Call& call) const {
  using enum graph::Arithmetic::Operator;
  sample.for_each_image([&](Image& image) {
    require_colours("gaussian_noise", image);
    const DType dtype = image.dtype();
    graph::Graph noise(normal_noise(image.graph.shape(), call.random));
    noise.cast(graph::working_dtype(dtype));
    noise.append_point(graph::Arithmetic{multiply, {sigma * white_level(dtype)}});
    noise.append_point(graph::Arithmetic{add, {mean * white_level(dtype)}});
    if (!is_floating(dtype)) noise.append_point(graph::Curve{graph::Curve::Function::truncate});
    image.graph.cast(graph::working_dtype(dtype));
    image.graph.append_point(graph::Combine{graph::Combine::Function::add}, std::move(noise));
    clip ? clamp_and_cast(image.graph, dtype) : image.graph.cast(dtype);
  });
}

}  // namespace pyflame_vision::transforms
