#include <algorithm>
#include <map>
#include <numeric>

#include "backends/cpu/ops/ops.h"
#include "backends/shared/numbers.h"

namespace pyflame_vision::backends::cpu {
namespace {

/// Rows and columns of one image that are repacked together, and the regions that read them.
struct Patch {
  int64_t image;
  std::vector<int> rows;
  std::vector<int> columns;
  std::vector<size_t> regions;
};

/// The pixels that the taps read. The taps then index that list.
template <class T>
std::vector<int> renumbered(AxisBins<T>& bins) {
  std::vector<int> pixels;
  for (const auto& tap : bins.taps) pixels.push_back(tap.index);
  std::sort(pixels.begin(), pixels.end());
  pixels.erase(std::unique(pixels.begin(), pixels.end()), pixels.end());
  for (auto& tap : bins.taps)
    tap.index = static_cast<int>(std::lower_bound(pixels.begin(), pixels.end(), tap.index) -
                                 pixels.begin());
  return pixels;
}

std::vector<int> every_pixel(int64_t side) {
  std::vector<int> pixels(side);
  std::iota(pixels.begin(), pixels.end(), 0);
  return pixels;
}

/// At most how many pixels the taps read.
template <class T>
int64_t footprint(const AxisBins<T>& bins) {
  if (bins.taps.empty()) return 0;
  const int span = std::abs(bins.taps.back().index - bins.taps.front().index) + 1;
  return std::min<int64_t>(span, std::ssize(bins.taps));
}

// An image is repacked whole if its regions would together repack more.
template <class T>
std::vector<Patch> plan_patches(std::vector<Region<T>>& regions, int64_t height, int64_t width) {
  std::map<int64_t, std::vector<size_t>> by_image;
  for (size_t i = 0; i < regions.size(); ++i) by_image[regions[i].image].push_back(i);
  std::vector<Patch> patches;
  for (auto& [image, members] : by_image) {
    int64_t apart = 0;
    for (const size_t i : members)
      apart += footprint(regions[i].down) * footprint(regions[i].across);
    if (2 * apart > height * width) {
      patches.push_back({image, every_pixel(height), every_pixel(width), std::move(members)});
      continue;
    }
    for (const size_t i : members)
      patches.push_back({image, renumbered(regions[i].down), renumbered(regions[i].across), {i}});
  }
  return patches;
}

template <class T>
void pool_patches(const Tensor& features, std::vector<Region<T>>& regions, bool largest,
                  const Tensor& out) {
  const int64_t channels = features.shape()[1];
  const auto bins = static_cast<int>(out.shape()[2] * out.shape()[3]);
  const auto& kernels = pool_kernels<T>(channels);
  const int block = kernels.block;
  const std::vector<Patch> patches =
      plan_patches(regions, features.shape()[2], features.shape()[3]);
  int64_t most_pixels = 0;
  for (const Patch& patch : patches)
    most_pixels = std::max<int64_t>(most_pixels, patch.rows.size() * patch.columns.size());

  const int64_t blocks = (channels + block - 1) / block;
  const int64_t tasks = blocks * std::ssize(patches);
  const Dims& strides = features.strides();
  for_ranges(
      tasks, static_cast<double>(out.numel()) / static_cast<double>(tasks),
      [&](int64_t begin, int64_t end) {
        const Tensor scratch = Tensor::empty({(most_pixels + bins) * block}, kDTypeOf<T>);
        T* const packed = scratch.data<T>();
        T* const pooled = packed + most_pixels * block;
        for (int64_t task = begin; task < end; ++task) {
          const Patch& patch = patches[task % std::ssize(patches)];
          const int64_t first = task / std::ssize(patches) * block;
          const auto count = static_cast<int>(std::min<int64_t>(block, channels - first));
          kernels.pack({features.data<T>() + patch.image * strides[0] + first * strides[1],
                        strides[1], strides[2], strides[3], count, patch.rows, patch.columns},
                       packed);
          for (const size_t i : patch.regions) {
            const auto& [image, down, across] = regions[i];
            (largest ? kernels.largest : kernels.sum)(
                packed, static_cast<int>(patch.columns.size()), {down.ends, down.taps.data()},
                {across.ends, across.taps.data()}, pooled);
            kernels.unpack(pooled, bins, count, out.data<T>() + (i * channels + first) * bins);
          }
        }
      });
}

}  // namespace

void pool_regions(const Tensor& features, Regions regions, bool largest, const Tensor& out) {
  std::visit([&](auto& each) { pool_patches(features, each, largest, out); }, regions);
}

}  // namespace pyflame_vision::backends::cpu
