// The colour coding of Baker et al., "A Database and Evaluation Methodology for Optical Flow".

#include "pyflame_vision/utils/flow.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "backends/shared/numbers.h"
#include "pyflame_vision/core/error.h"

namespace pyflame_vision::utils {
namespace {

using Hue = std::array<float, 3>;

/// From red through yellow, green, cyan, blue and magenta, in steps that look alike, to red again.
std::vector<Hue> colour_wheel() {
  struct Arc {
    int steps;
    int channel;
  };
  std::vector<Hue> wheel;
  Hue hue{1, 0, 0};
  for (const auto [steps, channel] : {Arc{15, 1}, {6, 0}, {4, 2}, {11, 1}, {13, 0}, {6, 2}}) {
    const bool rises = hue[channel] == 0;
    for (int step = 1; step <= steps; ++step) {
      wheel.push_back(hue);
      const int level = 255 * step / steps;
      hue[channel] = static_cast<float>(rises ? level : 255 - level) / 255;
    }
  }
  wheel.push_back(hue);
  return wheel;
}

float vector_length(float u, float v) { return std::sqrt(u * u + v * v); }

float longest_vector(const float* fields, int64_t count, int64_t area) {
  float longest = 0;
  for (const float* u = fields; u != fields + 2 * count * area; u += 2 * area)
    for (int64_t i = 0; i < area; ++i) {
      const float length = vector_length(u[i], u[area + i]);
      if (!std::isfinite(length))
        fail("flow_to_image", "the flow holds (", u[i], ", ", u[area + i],
             "), whose length is not a finite float32");
      longest = std::max(longest, length);
    }
  return longest;
}

void paint_vector(const std::vector<Hue>& wheel, float u, float v, uint8_t* pixel, int64_t area) {
  const float turn = (std::atan2(-v, -u) / std::numbers::pi_v<float> + 1) / 2;
  const float place = turn * static_cast<float>(wheel.size() - 2);
  const auto before = static_cast<size_t>(place);
  const float past = place - static_cast<float>(before), length = vector_length(u, v);
  for (int c = 0; c < 3; ++c) {
    const float pure = (1 - past) * wheel[before][c] + past * wheel[before + 1][c];
    pixel[c * area] = static_cast<uint8_t>(std::clamp(255 * (1 - length * (1 - pure)), 0.F, 255.F));
  }
}

}  // namespace

Tensor flow_to_image(const Tensor& flow) {
  if (flow.dtype() != DType::float32)
    fail("flow_to_image", "the flow must be float32, got ", flow.dtype());
  if (flow.ndim() < 3 || flow.ndim() > 4 || flow.shape()[-3] != 2)
    fail("flow_to_image", "the flow must be [2, H, W] or [N, 2, H, W], got ", flow.shape());
  const Dims batch = flow.shape().slice(0, flow.ndim() - 3);
  const int64_t height = flow.shape()[-2], width = flow.shape()[-1], area = height * width;
  Tensor out = Tensor::empty(batch + Dims{3, height, width}, DType::uint8);
  const Tensor dense = backends::dense_as(flow, DType::float32);
  const float scale = longest_vector(dense.data<float>(), batch.product(), area) +
                      std::numeric_limits<float>::epsilon();
  const std::vector<Hue> wheel = colour_wheel();
  backends::for_ranges(batch.product() * area, 30, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t earlier = i / area * area;
      const float* u = dense.data<float>() + i + earlier;
      paint_vector(wheel, u[0] / scale, u[area] / scale, out.data<uint8_t>() + i + 2 * earlier,
                   area);
    }
  });
  return out;
}

}  // namespace pyflame_vision::utils
