#include "pyflame_vision/transforms/blur.h"

#include <cmath>
#include <numeric>

#include "pyflame_vision/transforms/pad.h"
#include "transforms/checks.h"
#include "transforms/color/color_support.h"

namespace pyflame_vision::transforms {
namespace {

// Beyond six sigmas all the taps together weigh less than float32 resolves, and beyond nine
// float64.
int useful_radius(int size, double sigma, DType dtype) {
  return static_cast<int>(
      std::min<double>(size >> 1, (dtype == DType::float64 ? 9 : 6) * sigma + 0.5));
}

std::vector<double> gaussian(int radius, double sigma) {
  std::vector<double> weights;
  for (int x = -radius; x <= radius; ++x)
    weights.push_back(std::exp(-0.5 * (x / sigma) * (x / sigma)));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace

void Blur::check() const {
  for (const int size : kernel_size.both())
    if (size < 1 || size % 2 == 0)
      fail("gaussian_blur", "the kernel size is ", size, "; it must be odd and positive");
  for (const double value : sigma.both())
    if (!(value > 0 && std::isfinite(value)))
      fail("gaussian_blur", "sigma is ", value, "; it must be positive");
}

void Blur::apply_to(Image& image) const {
  require_colours("gaussian_blur", image);
  const auto [height, width] = image.size();
  if (kernel_size[0] / 2 >= width || kernel_size[1] / 2 >= height)
    fail("gaussian_blur", "kernel ", Size{kernel_size[1], kernel_size[0]},
         " is too large for image ", image.size(),
         "; reflect padding needs each radius below the image side");
  const DType dtype = image.dtype();
  const int across = useful_radius(kernel_size[0], sigma[0], dtype);
  const int down = useful_radius(kernel_size[1], sigma[1], dtype);
  Pad{{across, down, across, down}, {}, PaddingMode::reflect}.apply_to(image);
  image.graph.cast(graph::working_dtype(dtype));
  image.graph.append(graph::Filter(
      graph::Axis::x,
      graph::TapTable::convolution("Gaussian", gaussian(across, sigma[0]), width, dtype)));
  image.graph.append(graph::Filter(
      graph::Axis::y,
      graph::TapTable::convolution("Gaussian", gaussian(down, sigma[1]), height, dtype)));
  image.graph.cast(dtype, /*saturate=*/true);
}

void Blur::apply(Sample& sample, const Call& /*call*/) const {
  sample.for_each_image([&](Image& image) { apply_to(image); });
}

void GaussianBlur::check() const {
  check_bounds(kName, "sigma", sigma.both(), 1e-30, kLargestFinite);
  Blur{kernel_size, sigma}.check();
}

GaussianBlur::Draws GaussianBlur::draw(Sample& /*sample*/, const Call& call) const {
  const double drawn = call.random.uniform(sigma[0], sigma[1]);
  return {{drawn, drawn}};
}

Blur GaussianBlur::with(const Draws& draws) const {
  return {kernel_size, {draws.sigma[0], draws.sigma[1]}};
}

}  // namespace pyflame_vision::transforms
