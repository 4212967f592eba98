#include "nn/plan/packing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "core/fork_safe_mutex.h"
#include "nn/kernels/kernels.h"
#include "nn/plan/program.h"
#include "ops/numbers.h"

namespace pyflame_vision::nn {
namespace {

Tensor zeros_with_slack(int64_t count) {
  Tensor tensor = Tensor::empty({count + kSlack}, DType::float32);
  std::fill_n(tensor.data<float>(), count + kSlack, 0.0F);
  return tensor;
}

/// A weight as [outputs][inputs][taps], times its output's scale.
struct Filters {
  Filters(const Value& weight, const Tensor& scales)
      : values(ops::dense_as(weight.tensor(), DType::float32)),
        outputs(weight.shape()[0]),
        inputs(weight.shape()[1]),
        taps(weight.shape().slice(2, weight.ndim()).product()),
        scale(scales.data<float>()) {}

  const float* of(int64_t output) const { return values.data<float>() + output * inputs * taps; }

  Tensor values;
  int64_t outputs;
  int64_t inputs;
  int64_t taps;
  const float* scale;
};

void pack_panels(const Filters& filters, int groups, int64_t width, Packed& result) {
  const int64_t panels = divided_up(filters.outputs, width), per_group = filters.outputs / groups;
  const auto first_input = [&](int64_t output) { return output / per_group * filters.inputs; };
  for (int64_t panel = 0; panel < panels; ++panel) {
    const int64_t last = std::min((panel + 1) * width, filters.outputs) - 1;
    result.depth =
        std::max(result.depth, first_input(last) + filters.inputs - first_input(panel * width));
  }
  const int64_t depth = result.depth, panel_size = filters.taps * depth * width;
  result.weights = Tensor::empty({panels, panel_size}, DType::float32);
  for (int64_t panel = 0; panel < panels; ++panel) {
    const int64_t start = std::min(first_input(panel * width), groups * filters.inputs - depth);
    result.panel_starts.push_back(start);
    float* const to = result.weights.data<float>() + panel * panel_size;
    std::fill_n(to, panel_size, 0.0F);
    // In stretches, so that the lines being filled stay in the first cache.
    const int64_t stretch = std::max<int64_t>(256 / filters.taps, 1);
    for (int64_t begin = 0; begin < filters.inputs; begin += stretch) {
      const int64_t end = std::min(begin + stretch, filters.inputs);
      for (int64_t output = panel * width; output < std::min((panel + 1) * width, filters.outputs);
           ++output) {
        float* column = to + (first_input(output) - start) * width + output % width;
        const float* from = filters.of(output);
        const float scale = filters.scale[output];
        for (int64_t tap = 0; tap < filters.taps; ++tap)
          for (int64_t input = begin; input < end; ++input)
            column[(tap * depth + input) * width] = from[input * filters.taps + tap] * scale;
      }
    }
  }
}

/// G g, for `width` filters side by side. Each stride is from one row of three, or of six, to the
/// next.
void spread_three(const float* in, int64_t in_stride, float* __restrict out, int64_t out_stride,
                  int64_t width) {
  constexpr float kNear2 = kNear * kNear, kFar2 = kFar * kFar;
  constexpr float kNearScale = 1 / (2 * kNear2 * (kNear2 - kFar2)),
                  kFarScale = 1 / (2 * kFar2 * (kFar2 - kNear2));
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int64_t i = 0; i < width; ++i) {
    const float a = in[i], b = in[in_stride + i], c = in[2 * in_stride + i];
    out[i] = a * (1 / (kNear2 * kFar2));
    out[out_stride + i] = (a + kNear2 * c + kNear * b) * kNearScale;
    out[2 * out_stride + i] = (a + kNear2 * c - kNear * b) * kNearScale;
    out[3 * out_stride + i] = (a + kFar2 * c + kFar * b) * kFarScale;
    out[4 * out_stride + i] = (a + kFar2 * c - kFar * b) * kFarScale;
    out[5 * out_stride + i] = c;
  }
}

void pack_winograd(const Filters& filters, int64_t width, Packed& result) {
  pack_panels(filters, 1, width, result);
  const Tensor plain = result.weights;
  const int64_t panels = plain.shape()[0], run = filters.inputs * width;
  result.weights = Tensor::empty({36, panels, run}, DType::float32);
  std::vector<float> half(18 * run);
  for (int64_t panel = 0; panel < panels; ++panel) {
    for (int64_t row = 0; row < 3; ++row)
      spread_three(plain.data<float>() + (9 * panel + 3 * row) * run, run, &half[6 * row * run],
                   run, run);
    for (int64_t column = 0; column < 6; ++column)
      spread_three(&half[column * run], 6 * run,
                   result.weights.data<float>() + (column * panels + panel) * run, 6 * panels * run,
                   run);
  }
}

Packed pack(const PackingRequest& request, int64_t width) {
  const Affine affine = folded(request.weight.shape()[0], request.bias, request.norm);
  Filters filters(request.weight, affine.scale);
  Packed result{affine.scale, affine.shift};
  switch (request.packing) {
    case Packing::as_stored: filters.inputs *= std::exchange(filters.taps, 1); [[fallthrough]];
    case Packing::by_tap: pack_panels(filters, request.groups, width, result); break;
    case Packing::winograd: pack_winograd(filters, width, result); break;
    case Packing::depthwise:
      result.weights = zeros_with_slack(filters.outputs * filters.taps);
      for (int64_t c = 0; c < filters.outputs; ++c)
        for (int64_t tap = 0; tap < filters.taps; ++tap)
          result.weights.data<float>()[tap * filters.outputs + c] =
              filters.of(c)[tap] * filters.scale[c];
  }
  return result;
}

}  // namespace

Tensor with_slack(const MaybeValue& values, int64_t count, float otherwise) {
  Tensor tensor = zeros_with_slack(count);
  if (values)
    std::copy_n(ops::dense_as(values->tensor(), DType::float32).data<float>(), count,
                tensor.data<float>());
  else
    std::fill_n(tensor.data<float>(), count, otherwise);
  return tensor;
}

Affine folded(int64_t channels, const MaybeValue& bias, const op::BatchNorm* norm) {
  if (norm == nullptr) return {with_slack({}, channels, 1), with_slack(bias, channels, 0)};
  Affine affine{with_slack(norm->weight, channels, 1), with_slack(norm->bias, channels, 0)};
  const Tensor earlier = with_slack(bias, channels, 0), mean = with_slack(norm->mean, channels, 0);
  const Tensor variance = with_slack(norm->variance, channels, 1);
  for (int64_t c = 0; c < channels; ++c) {
    const double scale =
        affine.scale.data<float>()[c] / std::sqrt(variance.data<float>()[c] + norm->eps);
    affine.scale.data<float>()[c] = static_cast<float>(scale);
    affine.shift.data<float>()[c] +=
        static_cast<float>((earlier.data<float>()[c] - mean.data<float>()[c]) * scale);
  }
  return affine;
}

std::shared_ptr<const Packed> packed(const PackingRequest& request) {
  static auto& known = *new std::map<std::vector<uint64_t>, std::weak_ptr<const Packed>>;
  const int width = product_kernels().panel_width;
  const auto serial = [](const MaybeValue& value) { return value ? value->node().serial : 0; };
  std::vector<uint64_t> key{serial(request.weight), serial(request.bias),
                            static_cast<uint64_t>(request.packing),
                            static_cast<uint64_t>(request.groups), static_cast<uint64_t>(width)};
  if (const op::BatchNorm* norm = request.norm)
    key.insert(key.end(), {serial(norm->mean), serial(norm->variance), serial(norm->weight),
                           serial(norm->bias), std::bit_cast<uint64_t>(norm->eps)});
  std::shared_ptr<const Packed> result;
  {
    const auto lock = ForkSafeMutex<Packed>::lock();
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    if (const auto found = known.find(key); found != known.end()) result = found->second.lock();
  }
  if (result) return result;
  result = std::make_shared<const Packed>(pack(request, width));
  const auto lock = ForkSafeMutex<Packed>::lock();
  known[key] = result;
  return result;
}

}  // namespace pyflame_vision::nn
