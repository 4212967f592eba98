#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "pyflame_vision/graph/axis_map.h"
#include "pyflame_vision/graph/image_spec.h"

namespace pyflame_vision::graph {

/// How a weighted sum is rounded. Every back end follows it to the bit.
enum class Summation : uint8_t {
  /// uint8 pixels, 16-bit weights: clamp((half + sum) >> shift).
  fixed16,
  /// The same with 32-bit weights, as Pillow has them.
  fixed32,
  /// float32, fused, in order.
  float_fused,
  /// float32. Whole groups of four terms after the first are multiplied, rounded and added; the
  /// rest use a fused multiply-add. This is torch's antialiased resize on x86.
  float_in_fours,
  /// float32, fused, starting from the second term. This is torch's plain resize on x86.
  float_second_first,
  /// float64, unfused, in order, starting from zero.
  doubles,
};

/// The order of one float sum: start from term `start`, then take the others in rising order,
/// unfused up to term `last_unfused` and fused after it.
struct SumOrder {
  int start;
  int last_unfused;

  static SumOrder of(Summation summation, int count) {
    if (summation == Summation::float_in_fours) return {0, (count - 1) / 4 * 4};
    return {summation == Summation::float_second_first && count > 1 ? 1 : 0, -1};
  }
};

/// The weights of one axis. Output i is the sum over j < count[i] of weight[i * stride + j] times
/// input[first[i] + j]. Neither end of that window ever moves backwards.
struct TapTable {
  std::string name;
  Summation summation = Summation::fixed16;
  /// The largest count. Shorter rows of weights end in zeros.
  int stride = 0;
  std::vector<int> first;
  std::vector<int> count;
  std::vector<float> weights;
  std::vector<int32_t> fixed_weights;
  /// For `doubles`. `weights` then holds them rounded, for a back end that has no float64.
  std::vector<double> double_weights;
  int shift = 0;
  /// A convolution: there is one row of weights, and each window starts one after the last.
  bool uniform = false;

  static std::shared_ptr<const TapTable> convolution(std::string name, std::vector<double> kernel,
                                                     int outputs, DType dtype = DType::float32);

  bool is_fixed() const {
    return summation == Summation::fixed16 || summation == Summation::fixed32;
  }
  DType dtype() const {
    return is_fixed()                        ? DType::uint8
           : summation == Summation::doubles ? DType::float64
                                             : DType::float32;
  }
  int size() const { return static_cast<int>(first.size()); }
  size_t bytes() const {
    return 4 * (first.size() + count.size() + weights.size() + fixed_weights.size() +
                2 * double_weights.size());
  }
};

enum class Axis : uint8_t { x, y };

/// A weighted sum along one axis. A separable filter is two of these, so the order of the passes,
/// and the rounding between them, stand in the graph.
struct Filter {
  Filter(Axis along, std::shared_ptr<const TapTable> taps)
      : axis(along), table(std::move(taps)), entries(AxisMap::identity(table->size())) {}

  Axis axis;
  std::shared_ptr<const TapTable> table;
  /// The table's entry for each output: a range or a mirrored range.
  AxisMap entries;
  /// The position, in the table's terms, of the input's first pixel.
  int origin = 0;

  int first(int i) const { return table->first[entries[i]] - origin; }
  int count(int i) const { return table->count[entries[i]]; }
  const float* weights(int i) const { return table->weights.data() + offset(i); }
  const double* double_weights(int i) const { return table->double_weights.data() + offset(i); }
  const int32_t* fixed_weights(int i) const { return table->fixed_weights.data() + offset(i); }

  ImageSpec output(const ImageSpec& input) const;
  Rect required(Rect output) const;
  Filter narrowed(Rect output) const;

 private:
  ptrdiff_t offset(int i) const {
    return table->uniform ? 0 : ptrdiff_t{entries[i]} * table->stride;
  }
  Interval along(Rect rect) const;
  Interval window(Interval outputs) const;
};

std::ostream& operator<<(std::ostream& out, const Filter& filter);

}  // namespace pyflame_vision::graph
