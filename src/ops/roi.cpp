#include "pyflame_vision/ops/roi.h"

#include <cmath>
#include <utility>

#include "backends/backend.h"
#include "ops/box_table.h"
#include "ops/region_pooling.h"
#include "pyflame_vision/core/limits.h"
#include "pyflame_vision/cuda/cuda.h"

namespace pyflame_vision::ops {
namespace {

// A region has a tap for each row and column that it covers: gigabytes, for many long ones.
constexpr size_t kMostTapsAtOnce = size_t{1} << 21;

Dims pooled_shape(const char* op, const Dims& input, const Dims& rois, Size output, double scale) {
  check_features(op, input);
  if (!std::isfinite(scale)) fail(op, "spatial_scale is ", scale, "; it must be finite");
  if (rois != Dims{0} && (rois.size() != 2 || rois[0] < 0 || rois[1] != 5))
    fail(op, "boxes must be [K, 5], each a batch index and four corners, or a list of [L, 4]; got ",
         rois);
  limits().max_rois.check(op, "the number of boxes", rois[0]);
  if (output.height < 1 || output.width < 1) fail(op, "output_size must be positive, got ", output);
  limits().max_roi_output_size.check(op, "a side of output_size",
                                     std::max(output.height, output.width));
  return {rois[0], input[1], output.height, output.width};
}

void check_sampling_ratio(int ratio) {
  limits().max_roi_output_size.check("roi_align", "sampling_ratio", ratio);
}

// The positions are computed in torchvision's order and precision: the last bit decides whether a
// sample on the edge counts.
template <class T>
AxisBins<T> aligned_bins(const ROIAlign& rule, T low, T high, int bins, int side) {
  const T shift = rule.aligned ? 0.5 : 0;
  const T start = low - shift;
  const T length = rule.aligned ? (high - shift) - start : std::max<T>(high - start, 1);
  const T bin = length / static_cast<T>(bins);
  const int samples =
      rule.sampling_ratio > 0 ? rule.sampling_ratio : static_cast<int>(std::ceil(bin));
  AxisBins<T> axis;
  for (int b = 0; b < bins; ++b) {
    const T from = start + static_cast<T>(b) * bin;
    int first = 0, last = samples;
    if (samples > 2 * side + 64 && bin > 0) {  // Most of a huge bin lies outside the image.
      const auto sample_at = [&](double position) {
        return static_cast<int>(std::clamp<double>((position - from) / bin * samples, 0, samples));
      };
      first = sample_at(-64);
      last = sample_at(side + 64 + bin / samples);
    }
    for (int i = first; i < last; ++i) {
      const T position = from + static_cast<T>(i + 0.5) * bin / static_cast<T>(samples);
      if (position < -1 || position > static_cast<T>(side)) continue;
      const T inside = std::clamp<T>(position, 0, static_cast<T>(side - 1));
      const int pixel = static_cast<int>(inside);
      const T fraction = inside - static_cast<T>(pixel);
      axis.add(pixel, (1 - fraction) / static_cast<T>(samples));
      if (pixel + 1 < side) axis.add(pixel + 1, fraction / static_cast<T>(samples));
    }
    axis.close_bin();
  }
  return axis;
}

template <class T>
AxisBins<T> whole_pixel_bins(T low, T high, int bins, int side) {
  const auto start = static_cast<int>(std::round(low));
  const int length = std::max(static_cast<int>(std::round(high)) - start + 1, 1);
  const T bin = static_cast<T>(length) / static_cast<T>(bins);
  AxisBins<T> axis;
  for (int b = 0; b < bins; ++b) {
    const int first = start + static_cast<int>(std::floor(static_cast<T>(b) * bin));
    const int end = start + static_cast<int>(std::ceil(static_cast<T>(b + 1) * bin));
    for (int pixel = std::max(first, 0); pixel < std::min(end, side); ++pixel)
      axis.taps.push_back({pixel, 1});
    axis.close_bin();
  }
  return axis;
}

int64_t image_of(const char* op, int64_t box, double index, int64_t images) {
  if (index != std::floor(index))
    fail(op, "box ", box, " has the batch index ", index, "; it must be a whole number");
  if (index < 0 || index >= static_cast<double>(images))
    fail(op, "box ", box, " has the batch index ", index, ", but there are ", images, " images");
  return static_cast<int64_t>(index);
}

template <class T>
std::array<T, 4> scaled_corners(const char* op, int64_t box, const double* given, double scale) {
  const Limit& limit = limits().max_grid_coordinate;
  std::array<T, 4> corners;
  for (int k = 0; k < 4; ++k) {
    corners[k] = static_cast<T>(given[k]) * static_cast<T>(scale);
    if (!(std::abs(corners[k]) <= static_cast<T>(limit.get())))
      fail(op, "box ", box, " has the coordinate ", given[k],
           "; times spatial_scale, it must be finite and within limits.", limit.name(), " = ",
           limit.get());
  }
  return corners;
}

/// Box `i` of float64 `rows`. `bins_of(low, high, bins, side)` lays out one axis.
template <class T, class BinsOf>
Region<T> region_at(const char* op, const Tensor& rows, int64_t i, const Dims& input, Size output,
                    double scale, const BinsOf& bins_of) {
  const double* row = rows.data<double>() + 5 * i;
  const int64_t image = image_of(op, i, row[0], input[0]);
  const std::array<T, 4> corner = scaled_corners<T>(op, i, row + 1, scale);
  return {image, bins_of(corner[1], corner[3], output.height, static_cast<int>(input[2])),
          bins_of(corner[0], corner[2], output.width, static_cast<int>(input[3]))};
}

template <class BinsOf>
Tensor pooled(const char* op, const Tensor& input, const Tensor& rois, Size output, double scale,
              bool largest, BinsOf bins_of) {
  const Dims shape = pooled_shape(op, input.shape(), rois.shape(), output, scale);
  check_features(op, input.shape(), input.dtype());
  const Tensor rows = dense_as(rois, DType::float64);
  return in_precision(input.dtype() == DType::float64, [&]<class T>() {
    const Tensor out = empty_on(input.device(), shape, kDTypeOf<T>);
    const Tensor features = planes_as(input, kDTypeOf<T>);
    std::vector<Region<T>> regions;
    const auto pool = backends::backend_for(out.device()).ops().pool_regions;
    size_t taps = 0;
    for (int64_t i = 0; i < shape[0]; ++i) {
      regions.push_back(region_at<T>(op, rows, i, input.shape(), output, scale, bins_of));
      taps += regions.back().down.taps.size() + regions.back().across.taps.size();
      if (taps < kMostTapsAtOnce && i + 1 < shape[0]) continue;
      const Tensor part = out.narrow(0, i + 1 - std::ssize(regions), std::ssize(regions));
      if (part.numel() != 0) pool(features, std::move(regions), largest, part);
      regions = {};
      taps = 0;
    }
    return planes_as(out, input.dtype());
  });
}

Tensor as_rows(const std::vector<double>& values) {
  const Tensor flat = tensor_of(values);
  return {flat.bytes(), flat.dtype(), {std::ssize(values) / 5, 5}, {5, 1}, flat.owner()};
}

}  // namespace

std::vector<Region<float>> regions_of(const ROIAlign& rule, const Dims& input, const Tensor& rois) {
  const Tensor rows = dense_as(rois, DType::float64);
  std::vector<Region<float>> regions;
  for (int64_t i = 0; i < rois.shape()[0]; ++i)
    regions.push_back(region_at<float>("roi_align", rows, i, input, rule.output_size,
                                       rule.spatial_scale,
                                       [&](auto... axis) { return aligned_bins(rule, axis...); }));
  return regions;
}

Tensor rois_from(std::span<const ROI> rois) {
  std::vector<double> values;
  for (const auto& [image, x1, y1, x2, y2] : rois)
    values.insert(values.end(), {static_cast<double>(image), x1, y1, x2, y2});
  return as_rows(values);
}

Tensor rois_from(std::span<const Tensor> boxes_by_image) {
  std::vector<ROI> rois;
  for (int64_t image = 0; image < std::ssize(boxes_by_image); ++image) {
    const Dims& shape = boxes_by_image[image].shape();
    if (shape == Dims{0}) continue;
    if (shape.size() != 2 || shape[1] != 4)
      fail("boxes", "those of image ", image, " must be [L, 4], got ", shape);
    limits().max_rois.check("boxes", "their number", std::ssize(rois) + shape[0]);
    const Tensor dense = dense_as(boxes_by_image[image], DType::float64);
    for (const auto& [x1, y1, x2, y2] : boxes_in<double>(dense))
      rois.push_back({image, x1, y1, x2, y2});
  }
  return rois_from(rois);
}

Dims ROIAlign::get_output_shape(const Dims& input, const Dims& rois) const {
  check_sampling_ratio(sampling_ratio);
  return pooled_shape("roi_align", input, rois, output_size, spatial_scale);
}

Tensor ROIAlign::operator()(const Tensor& input, const Tensor& rois) const {
  check_sampling_ratio(sampling_ratio);
  return pooled("roi_align", input, rois, output_size, spatial_scale, /*largest=*/false,
                [this](auto... axis) { return aligned_bins(*this, axis...); });
}

Dims ROIPool::get_output_shape(const Dims& input, const Dims& rois) const {
  return pooled_shape("roi_pool", input, rois, output_size, spatial_scale);
}

Tensor ROIPool::operator()(const Tensor& input, const Tensor& rois) const {
  return pooled("roi_pool", input, rois, output_size, spatial_scale, /*largest=*/true,
                [](auto... axis) { return whole_pixel_bins(axis...); });
}

}  // namespace pyflame_vision::ops
